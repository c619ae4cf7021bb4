#include "base/numeral.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct numeral numeral_of(double value) {
  struct numeral numeral;
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(numeral.text, sizeof numeral.text, "%.*g", digits, value);
    if (strtod(numeral.text, NULL) == value)
      break;
  }
  /* Without a point, readers take it for an integer and lose the sign of zero. */
  if (!strpbrk(numeral.text, ".e"))
    snprintf(numeral.text, sizeof numeral.text, "%.1f", value);
  return numeral;
}
