/* A finite double as text, in as few digits as read back exactly. */
#pragma once

struct numeral {
  char text[32];
};
struct numeral numeral_of(double value);
