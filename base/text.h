/* Values in the text of a header. */
#ifndef HMCD_BASE_TEXT_H
#define HMCD_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
  const char *start, *end;
};

struct span span_of(const char *text);

/* Without the blanks at either end. */
struct span span_trimmed(const char *start, const char *end);

/* In any letter case. */
bool span_spells(struct span span, const char *word);

/* Keeps only printable ASCII, so that the copy is safe in a header or a message. */
void span_copy(char *to, size_t size, struct span from);

/* Each takes the whole text, and sets the value only if it succeeds. */
bool text_int(const char *text, int least, int most, int *value);
bool text_uint64(const char *text, uint64_t *value);
bool text_hex_word(const char *text, uint32_t *value);
bool text_hex_digits(const char *text, uint64_t *value); /* exactly 16 */
bool text_finite(const char *text, double *value);

#endif
