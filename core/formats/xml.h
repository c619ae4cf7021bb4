/* This module reads and escapes the little XML that LIME records need. */
#pragma once

#include "core/model/params.h"

#include <stddef.h>

/* An element is found in any letter case and namespace. Its text ends at the next tag. */
struct xml_element {
  const char *name;
  char text[LABEL_SIZE]; /* trimmed and printable; empty if there is none */
  char *lines; /* if not NULL, also gets the text with its line breaks, or "" if that is too long */
  size_t lines_size;
};

/* Fills a list that ends with a zero entry; entries of one name are filled in the text's order.
 * Real headers are often not well-formed, so parsing resumes at the next tag after an error, and
 * every element whose text is whole is found. */
void xml_find(const char *text, size_t length, struct xml_element *wanted);

/* Escaping makes a text up to this many times as long. */
enum { XML_GROWTH = 5 };

/* Escapes a text for use as the content of an element. `to` must have room. */
void xml_escape(char *to, const char *text);
