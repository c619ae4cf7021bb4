#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { COMPARED = 80 }; /* the characters that count; no known word is longer */

static bool begin_alike(const char *a, const char *b) {
  return tolower((unsigned char)*a) == tolower((unsigned char)*b);
}

/* Returns the Levenshtein distance, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b) {
  const size_t a_length = strnlen(a, COMPARED), b_length = strnlen(b, COMPARED);
  size_t row[COMPARED + 1];
  for (size_t j = 0; j <= COMPARED; j++)
    row[j] = j;
  for (size_t i = 0; i < a_length; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b_length; j++) {
      const size_t replaced = diagonal + !begin_alike(a + i, b + j);
      diagonal = row[j + 1];
      row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
    }
  }
  return row[b_length];
}

void suggest_offer(struct suggestion *suggestion, const char *known) {
  const size_t distance = edit_distance(suggestion->word, known);
  /* A tie goes to the word with the same first letter: "b5" suggests "b", not "m5". */
  const bool begins_better = distance == suggestion->distance &&
                             begin_alike(suggestion->word, known) &&
                             !begin_alike(suggestion->word, suggestion->nearest);
  if (!suggestion->nearest[0] || distance < suggestion->distance || begins_better) {
    snprintf(suggestion->nearest, sizeof suggestion->nearest, "%s", known);
    suggestion->distance = distance;
  }
  const size_t used = strlen(suggestion->known);
  snprintf(suggestion->known + used, sizeof suggestion->known - used, used ? ", %s" : "%s", known);
}

enum status suggest_refuse(const struct suggestion *suggestion, const char *what,
                           struct error *error) {
  if (!suggestion->nearest[0])
    return error_set(error, STATUS_INPUT, "unknown %s \"%.80s\"; there are none here", what,
                     suggestion->word);
  /* Any two words of two letters are within two edits, so that is no likely typo. */
  if (suggestion->distance <= 2 && suggestion->distance < strlen(suggestion->word))
    return error_set(error, STATUS_INPUT, "unknown %s \"%.80s\"; did you mean \"%s\"?", what,
                     suggestion->word, suggestion->nearest);
  return error_set(error, STATUS_INPUT, "unknown %s \"%.80s\"; the nearest is \"%s\" (of: %s)",
                   what, suggestion->word, suggestion->nearest, suggestion->known);
}
