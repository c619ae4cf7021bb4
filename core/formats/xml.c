#include "core/formats/xml.h"

#include "base/text.h"

#include <ctype.h>
#include <expat.h>
#include <string.h>
#include <strings.h>

/* Resumptions are limited, since each may cost a pass over the rest of the text. */
enum { MAX_RESUMPTIONS = 256 };

struct search {
  XML_Parser parser;
  struct xml_element *wanted;
  struct xml_element *open; /* the one whose text is being read, or NULL */
  size_t length, lines_length;
  char text[LABEL_SIZE];
};

/* Any tag ends the text, since a closing one may be misspelt or lack its slash. */
static void end_text(struct search *search) {
  if (search->open)
    span_copy(search->open->text, sizeof search->open->text,
              span_trimmed(search->text, search->text + search->length));
  if (search->open && search->open->lines)
    search->open
        ->lines[search->lines_length < search->open->lines_size ? search->lines_length : 0] = '\0';
  search->open = NULL;
  search->length = search->lines_length = 0;
}

static void on_start(void *context, const char *name, const char **attributes) {
  (void)attributes;
  struct search *search = context;
  end_text(search);
  const char *colon = strrchr(name, ':');
  for (struct xml_element *element = search->wanted; element->name && !search->open; element++)
    if (!element->text[0] && strcasecmp(colon ? colon + 1 : name, element->name) == 0)
      search->open = element;
}

/* A run of white space counts as one blank. */
static void on_text(void *context, const char *text, int length) {
  struct search *search = context;
  const struct xml_element *open = search->open;
  if (open && search->lines_length + (size_t)length < open->lines_size)
    memcpy(open->lines + search->lines_length, text, (size_t)length);
  search->lines_length += (size_t)length;
  for (int i = 0; i < length && search->length < sizeof search->text; i++)
    if (!isspace((unsigned char)text[i]))
      search->text[search->length++] = text[i];
    else if (search->length > 0 && search->text[search->length - 1] != ' ')
      search->text[search->length++] = ' ';
}

static void on_end(void *context, const char *name) {
  (void)name;
  end_text(context);
}

/* No header needs entities, and their expansion could take long. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset) {
  (void)name, (void)system, (void)public, (void)has_subset;
  XML_StopParser(((struct search *)context)->parser, XML_FALSE);
}

/* Returns how many bytes came before the first error. */
static size_t parse(const char *text, size_t length, struct xml_element *wanted) {
  struct search search = {.parser = XML_ParserCreate(NULL), .wanted = wanted};
  if (!search.parser)
    return length;
  XML_SetUserData(search.parser, &search);
  XML_SetElementHandler(search.parser, on_start, on_end);
  XML_SetCharacterDataHandler(search.parser, on_text);
  XML_SetStartDoctypeDeclHandler(search.parser, on_doctype);
  const bool whole = XML_Parse(search.parser, text, (int)length, XML_TRUE) == XML_STATUS_OK;
  if (XML_GetErrorCode(search.parser) == XML_ERROR_TAG_MISMATCH)
    end_text(&search);
  const XML_Index stop = XML_GetCurrentByteIndex(search.parser);
  XML_ParserFree(search.parser);
  return whole ? length : stop > 0 ? (size_t)stop : 1;
}

void xml_find(const char *text, size_t length, struct xml_element *wanted) {
  const char *end = text + length;
  for (int resumptions = 0; text && text < end && resumptions <= MAX_RESUMPTIONS; resumptions++) {
    text += parse(text, (size_t)(end - text), wanted);
    text = text < end ? memchr(text, '<', (size_t)(end - text)) : NULL;
  }
}

void xml_escape(char *to, const char *text) {
  for (const char *c = text; *c; c++)
    if (strchr("&<>", *c))
      to = stpcpy(to, *c == '&' ? "&amp;" : *c == '<' ? "&lt;" : "&gt;");
    else
      *to++ = *c;
  *to = '\0';
}
