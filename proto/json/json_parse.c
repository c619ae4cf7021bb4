/* cJSON reads the structure. It lets bad tokens through and silently cuts strings at a bad escape,
 * so the tokens are checked here first. */
#include "base/utf8.h"
#include "proto/json/json.h"
#include "proto/json/limits.h"

#include <cJSON.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scanner {
  const char *at, *end;
  const char *problem; /* what is wrong at `at`, or NULL */
  int depth;
};

static char peek(const struct scanner *scanner, int ahead) {
  return (char)(scanner->end - scanner->at > ahead ? scanner->at[ahead] : '\0');
}

static bool next_is(const struct scanner *scanner, const char *characters) {
  /* Unlike a call of strchr(), this loop is unrolled for each short list. */
  for (const char next = peek(scanner, 0); *characters; characters++)
    if (*characters == next)
      return true;
  return false;
}

static bool skip_any(struct scanner *scanner, const char *characters) {
  const char *start = scanner->at;
  while (next_is(scanner, characters))
    scanner->at++;
  return scanner->at > start;
}

static bool skip_text(struct scanner *scanner, const char *text) {
  const size_t length = strlen(text);
  if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
    return false;
  scanner->at += length;
  return true;
}

static bool at_digit(const struct scanner *scanner) {
  return peek(scanner, 0) >= '0' && peek(scanner, 0) <= '9';
}

static bool skip_digits(struct scanner *scanner) {
  const char *start = scanner->at;
  while (at_digit(scanner))
    scanner->at++;
  return scanner->at > start;
}

static const char BLANKS[] = " \t\r\n";

static const char *skip_escape(struct scanner *scanner) {
  if (peek(scanner, 1) && strchr("\"\\/bfnrt", peek(scanner, 1))) {
    scanner->at += 2;
    return NULL;
  }
  bool valid = peek(scanner, 1) == 'u';
  for (int i = 2; i < 6; i++)
    valid = valid && isxdigit((unsigned char)peek(scanner, i));
  if (!valid)
    return "invalid escape (a backslash is written \\\\)";
  if (memcmp(scanner->at + 2, "0000", 4) == 0)
    return "a string may not hold NUL";
  scanner->at += 6;
  return NULL;
}

static const char *skip_string(struct scanner *scanner) {
  for (scanner->at++; !skip_text(scanner, "\"");) {
    if (scanner->at == scanner->end || next_is(scanner, "\r\n"))
      return "the string is not closed";
    if ((unsigned char)*scanner->at < ' ')
      return "control character in a string";
    if (*scanner->at == '\\') {
      const char *problem = skip_escape(scanner);
      if (problem)
        return problem;
      continue;
    }
    const bool is_ascii = (unsigned char)*scanner->at < 0x80;
    const int length = is_ascii ? 1 : utf8_length(scanner->at, scanner->end);
    if (length == 0)
      return "invalid UTF-8";
    scanner->at += length;
  }
  return NULL;
}

static const char *skip_number(struct scanner *scanner) {
  skip_text(scanner, "-");
  bool valid = skip_text(scanner, "0") || skip_digits(scanner);
  if (valid && skip_text(scanner, "."))
    valid = skip_digits(scanner);
  if (valid && (skip_text(scanner, "e") || skip_text(scanner, "E"))) {
    scanner->at += next_is(scanner, "+-");
    valid = skip_digits(scanner);
  }
  return valid && !isalnum((unsigned char)peek(scanner, 0)) ? NULL : "malformed number";
}

static bool at_number(const struct scanner *scanner) {
  return next_is(scanner, "-") || at_digit(scanner);
}

/* Skips one token. Returns what is wrong with it, or NULL. */
static const char *skip_token(struct scanner *scanner) {
  if (next_is(scanner, "\""))
    return skip_string(scanner);
  if (at_number(scanner))
    return skip_number(scanner);
  if (skip_text(scanner, ",")) {
    skip_any(scanner, BLANKS);
    return next_is(scanner, "]}") ? "a comma may not precede a closing bracket" : NULL;
  }
  if (next_is(scanner, "[]{}:")) {
    scanner->depth += next_is(scanner, "[{") - next_is(scanner, "]}");
    scanner->at++;
    return scanner->depth > MAX_NESTING ? "nested too deeply" : NULL;
  }
  if (skip_any(scanner, BLANKS) || skip_text(scanner, "true") || skip_text(scanner, "false") ||
      skip_text(scanner, "null"))
    return NULL;
  if (next_is(scanner, "/#"))
    return "JSON has no comments";
  if (next_is(scanner, "+."))
    return "malformed number";
  if (*scanner->at == '\0' || utf8_length(scanner->at, scanner->end) == 0)
    return "the text is not UTF-8";
  return "expected a finite number, true, false, null or text in straight double quotes";
}

/* The tree lists its numbers in the order of the text, so one pass pairs them with their tokens. */
static bool keep_spellings(cJSON *value, struct scanner *scanner) {
  if (cJSON_IsNumber(value)) {
    while (!at_number(scanner))
      skip_token(scanner);
    const char *start = scanner->at;
    skip_number(scanner);
    value->type = cJSON_Raw;
    value->valuestring = strndup(start, (size_t)(scanner->at - start));
    return value->valuestring != NULL;
  }
  for (cJSON *member = value->child; member; member = member->next)
    if (!keep_spellings(member, scanner))
      return false;
  return true;
}

static enum status refuse(const char *text, const struct scanner *fault, struct error *error) {
  int line = 1, column = 1;
  for (; text < fault->at; text++) {
    line += *text == '\n';
    column = *text == '\n' ? 1 : column + ((*text & 0xc0) != 0x80);
  }
  return error_set(error, STATUS_INPUT, "invalid JSON at line %d, column %d: %s", line, column,
                   fault->problem);
}

enum status json_parse(const char *text, size_t length, struct json **value, struct error *error) {
  *value = NULL;
  struct scanner start = {.at = text, .end = text + length};
  skip_text(&start, "\xef\xbb\xbf");
  text = start.at;

  struct scanner scanner = start;
  while (scanner.at < scanner.end && !scanner.problem)
    scanner.problem = skip_token(&scanner);
  if (scanner.problem)
    return refuse(text, &scanner, error);

  cJSON *tree = cJSON_ParseWithLengthOpts(text, (size_t)(start.end - text), &scanner.at, false);
  if (!tree) {
    const bool cut_short = scanner.end - scanner.at <= 1 && scanner.depth >= 0;
    scanner.problem = cut_short ? "the text ends too early"
                                : "syntax error (is a comma, colon or bracket missing?)";
    return refuse(text, &scanner, error);
  }
  skip_any(&scanner, BLANKS);
  if (scanner.at < scanner.end) {
    cJSON_Delete(tree);
    scanner.problem = "text after the end of the value";
    return refuse(text, &scanner, error);
  }
  if (!keep_spellings(tree, &start)) {
    cJSON_Delete(tree);
    return error_set(error, STATUS_SYSTEM, "out of memory while reading JSON");
  }
  *value = (struct json *)tree;
  return STATUS_OK;
}

struct json *json_of(const char *text, size_t length) {
  struct json *value;
  json_parse(text, length, &value, &(struct error){""});
  return value;
}

static enum status read_stream(FILE *file, struct json **value, struct error *error) {
  char *text = malloc(MAX_MESSAGE_BYTES + 1);
  if (!text)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  const size_t length = fread(text, 1, MAX_MESSAGE_BYTES + 1, file);
  enum status status;
  if (ferror(file))
    status = error_set(error, status_of_errno(errno), "%s", strerror(errno));
  else if (length > MAX_MESSAGE_BYTES)
    status = error_set(error, STATUS_INPUT, "larger than %d bytes", MAX_MESSAGE_BYTES);
  else
    status = json_parse(text, length, value, error);
  free(text);
  return status;
}

enum status json_read_file(const char *path, struct json **value, struct error *error) {
  *value = NULL;
  FILE *file = fopen(path, "rbe");
  if (!file)
    return error_set(error, status_of_errno(errno), "%s: %s", path, strerror(errno));
  const enum status status = read_stream(file, value, error);
  fclose(file);
  return error_prefix(error, status, "%s", path);
}
