#pragma once

#include <stdbool.h>
#include <stdlib.h>

/* libFuzzer takes the abort for a finding. Were this inlined, the compiler would merge the aborts,
 * and the stack trace would not tell which promise was broken. */
__attribute__((noinline)) static void require(bool promise) {
  if (!promise)
    abort();
}
