#include "cli/exposition.h"

#include "cli/show.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#define PREFIX "hmcd_"

/* No line break is left to escape in a printable text. */
static void put_label(const char *name, const char *value) {
  const struct printable printable = printable_of(value);
  printf("%s=\"", name);
  for (const char *at = printable.text; *at; at++) {
    if (*at == '\\' || *at == '"')
      putchar('\\');
    putchar(*at);
  }
  putchar('"');
}

void exposition_print(struct family *family, const char *const *labels, double value) {
  if (!isfinite(value))
    return;
  if (!family->begun)
    printf("# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", family->name, family->help,
           family->name, fnmatch("*_total", family->name, 0) == 0 ? "counter" : "gauge");
  family->begun = true;
  printf(PREFIX "%s{", family->name);
  for (const char *const *label = labels; *label; label += 2) {
    if (label != labels)
      putchar(',');
    put_label(label[0], label[1]);
  }
  if (value == trunc(value) && fabs(value) < 0x1p53)
    printf("} %.0f\n", value);
  else
    printf("} %s\n", numeral_of(value).text);
}
