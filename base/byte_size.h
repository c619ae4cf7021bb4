/* Reads and names amounts of memory or disk. */
#pragma once

#include "base/status.h"

/* Reads a number with a unit, in any letter case: M, G and T, with or without a B, are powers of
 * 1000, and Mi, Gi and Ti, likewise, of 1024. A bare number is in GB. */
enum status byte_size_read(const char *text, double *bytes, struct error *error);

/* Gives three digits and a decimal unit, as in "1.25 GB". */
struct byte_size_name {
  char text[32];
};
struct byte_size_name byte_size_name(double bytes);
