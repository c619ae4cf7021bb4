/* This module reads and escapes the little XML that LIME records need. */
#pragma once

#include "core/model/params.h"

#include <stddef.h>

/* An element is found in any letter case and namespace. Its text ends at the next tag. */
struct xml_element {
  const char *name;
  char text[LABEL_SIZE]; /* trimmed and printable; empty if there is none */
};

/* Fills a list that ends with a zero entry; entries of one name are filled in the text's order.
 * Real headers are often not well-formed, so parsing resumes at the next tag after an error, and
 * every element whose text is whole is found. */
void xml_find(const char *text, size_t length, struct xml_element *wanted);

struct xml_text {
  char text[5 * LABEL_SIZE];
};

/* Escapes a label for use as the content of an element. */
struct xml_text xml_escaped(const char *label);
