/* Refuses an unknown word, such as a key or an option, and suggests the nearest known one. */
#pragma once

#include "base/status.h"

#include <stddef.h>

/* Set `word`, zero the rest, and offer every known word in turn. */
struct suggestion {
  const char *word;
  char nearest[128];
  size_t distance;
  char known[512];
};

void suggest_offer(struct suggestion *suggestion, const char *known);

/* Returns STATUS_INPUT with the message: unknown WHAT "word"; did you mean "nearest"? */
enum status suggest_refuse(const struct suggestion *suggestion, const char *what,
                           struct error *error);
