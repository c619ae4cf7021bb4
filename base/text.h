/* Parses words and numbers strictly, as in a file's header. A span is a piece of text that need not
 * end with NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
  const char *start, *end;
};

struct span span_of(const char *text);

int span_length(struct span span);

/* Takes the next line off `rest` and trims it, or returns false if no whole line is left. */
bool span_next_line(struct span *rest, struct span *line);

/* Returns the span without the white space at either end. */
struct span span_trimmed(const char *start, const char *end);

/* Says whether the span equals `word`, in any letter case. */
bool span_spells(struct span span, const char *word);

/* Copies a span with '?' for all but printable ASCII, which is safe in a header or a message. */
void span_copy(char *to, size_t size, struct span from);

/* Each of these parses the whole text, and sets the value only if it succeeds. */
bool text_int(const char *text, int least, int most, int *value);
bool text_uint64(const char *text, uint64_t *value);
bool text_hex_word(const char *text, uint32_t *value);
bool text_hex_digits(const char *text, uint64_t *value); /* takes exactly 16 digits */
bool text_finite(const char *text, double *value);
