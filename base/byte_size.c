#include "base/byte_size.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct unit {
  const char *name;
  double bytes;
} UNITS[] = {{"", 1e9},    {"M", 1e6},     {"MB", 1e6},    {"Mi", 0x1p20},  {"MiB", 0x1p20},
             {"G", 1e9},   {"GB", 1e9},    {"Gi", 0x1p30}, {"GiB", 0x1p30}, {"T", 1e12},
             {"TB", 1e12}, {"Ti", 0x1p40}, {"TiB", 0x1p40}};

enum status byte_size_read(const char *text, double *bytes, struct error *error) {
  char *end;
  const double number = strtod(text, &end);
  /* strtod() also takes signs, exponents, hexadecimal and "inf". */
  const bool plain = end > text && end == text + strspn(text, "0123456789.");
  for (size_t i = 0; plain && i < sizeof UNITS / sizeof *UNITS; i++)
    if (strcasecmp(end + (*end == ' '), UNITS[i].name) == 0) {
      *bytes = number * UNITS[i].bytes;
      return STATUS_OK;
    }
  return error_set(error, STATUS_INPUT,
                   "expected a size such as 80, 80G, 80GB, 80GiB or 81559MiB, got \"%s\"", text);
}

struct byte_size_name byte_size_name(double bytes) {
  static const char *const NAMES[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB", NULL};
  int unit = 0;
  for (; bytes >= 999.5 && NAMES[unit + 1]; unit++)
    bytes /= 1000;
  struct byte_size_name name;
  snprintf(name.text, sizeof name.text, "%.3g %s", bytes, NAMES[unit]);
  return name;
}
