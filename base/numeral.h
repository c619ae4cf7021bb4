/* A finite double as text, in as few digits as read back exactly. */
#ifndef HMCD_BASE_NUMERAL_H
#define HMCD_BASE_NUMERAL_H

struct numeral {
  char text[32];
};
struct numeral numeral_of(double value);

#endif
