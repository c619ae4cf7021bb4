#include "core/formats/nersc.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum key {
  KEY_DIMENSION_1,
  KEY_DIMENSION_2,
  KEY_DIMENSION_3,
  KEY_DIMENSION_4,
  KEY_DATATYPE,
  KEY_FLOATING_POINT,
  KEY_CHECKSUM,
  KEY_PLAQUETTE,
  KEY_LINK_TRACE,
  KEY_COUNT
};

static const char *const KEY_NAMES[KEY_COUNT] = {"DIMENSION_1", "DIMENSION_2", "DIMENSION_3",
                                                 "DIMENSION_4", "DATATYPE",    "FLOATING_POINT",
                                                 "CHECKSUM",    "PLAQUETTE",   "LINK_TRACE"};

static const char *const DATATYPES[] = {[2] = "4D_SU3_GAUGE", [3] = "4D_SU3_GAUGE_3x3"};

enum { VALUE_SIZE = 64 };

/* Empty where a key is absent. */
struct values {
  char text[KEY_COUNT][VALUE_SIZE];
};

struct span {
  const char *start, *end;
};

static struct span trimmed(const char *start, const char *end) {
  while (start < end && isspace((unsigned char)*start))
    start++;
  while (start < end && isspace((unsigned char)end[-1]))
    end--;
  return (struct span){start, end};
}

static bool spells(struct span span, const char *word) {
  const size_t length = strlen(word);
  return (size_t)(span.end - span.start) == length && strncasecmp(span.start, word, length) == 0;
}

/* Only printable ASCII is kept, so that a value is safe in a header or a message. */
static void copy_printable(char to[VALUE_SIZE], struct span from) {
  size_t length = 0;
  for (const char *c = from.start; c < from.end && length < VALUE_SIZE - 1; c++)
    to[length++] = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
  to[length] = '\0';
}

static enum status take_line(struct span line, struct values *values, struct error *error) {
  const char *equals = memchr(line.start, '=', (size_t)(line.end - line.start));
  for (enum key key = 0; key < KEY_COUNT && equals; key++) {
    if (!spells(trimmed(line.start, equals), KEY_NAMES[key]))
      continue;
    char value[VALUE_SIZE];
    copy_printable(value, trimmed(equals + 1, line.end));
    if (values->text[key][0] && strcasecmp(values->text[key], value) != 0)
      return error_set(error, STATUS_INPUT, "its header gives %s twice, as \"%s\" and as \"%s\"",
                       KEY_NAMES[key], values->text[key], value);
    memcpy(values->text[key], value, sizeof value);
  }
  return STATUS_OK;
}

static enum status split_header(const char *bytes, size_t count, struct values *values,
                                int64_t *length, struct error *error) {
  static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
  const char *end = bytes + count, *next = bytes;
  if (count >= 3 && memcmp(bytes, BYTE_ORDER_MARK, 3) == 0)
    next += 3;
  bool begun = false;
  for (const char *newline; (newline = memchr(next, '\n', (size_t)(end - next)));) {
    const struct span line = trimmed(next, newline);
    next = newline + 1;
    if (begun && spells(line, "END_HEADER")) {
      *length = next - bytes;
      return STATUS_OK;
    }
    if (begun)
      TRY(take_line(line, values, error));
    else if (spells(line, "BEGIN_HEADER"))
      begun = true;
    else if (line.start != line.end)
      break;
  }
  if (!begun)
    return error_set(error, STATUS_INPUT,
                     "its format is unknown: a NERSC file starts with BEGIN_HEADER");
  return error_set(error, STATUS_INPUT,
                   "its header is truncated or damaged: no END_HEADER in the first %zu bytes",
                   count);
}

static enum status bad_value(const struct values *values, enum key key, const char *expected,
                             struct error *error) {
  if (!values->text[key][0])
    return error_set(error, STATUS_INPUT, "its header lacks %s", KEY_NAMES[key]);
  return error_set(error, STATUS_INPUT, "its header gives %s as \"%s\", which is not %s",
                   KEY_NAMES[key], values->text[key], expected);
}

static bool parse_integer(const char *text, int base, long long least, long long most,
                          long long *value) {
  char *end;
  *value = strtoll(text, &end, base);
  return end != text && !*end && *value >= least && *value <= most;
}

static enum status parse_stated(const struct values *values, enum key key, double *value,
                                struct error *error) {
  *value = NAN;
  if (!values->text[key][0])
    return STATUS_OK;
  char *end;
  *value = strtod(values->text[key], &end);
  return !*end && isfinite(*value) ? STATUS_OK : bad_value(values, key, "a number", error);
}

/* Codes disagree on the byte order that a plain IEEE32 or IEEE64 means, so the first link decides:
 * in the right order its first row has norm 1. */
static bool looks_big_endian(struct payload payload, const char *bytes, size_t count) {
  if ((size_t)payload.offset + MATRIX_REALS * sizeof(double) > count)
    return false;
  double link[MATRIX_REALS], norm2 = 0;
  payload.big_endian = true;
  payload_decode_link(&payload, (const unsigned char *)bytes + payload.offset, link);
  for (int i = 0; i < 6; i++)
    norm2 += link[i] * link[i];
  return fabs(norm2 - 1) < 1e-3;
}

static enum status parse_number_format(const struct values *values, const char *bytes, size_t count,
                                       struct payload *payload, struct error *error) {
  /* The oldest files have no such key, and 32 bits. */
  const char *text =
      values->text[KEY_FLOATING_POINT][0] ? values->text[KEY_FLOATING_POINT] : "IEEE32";
  payload->precision = strncasecmp(text, "IEEE32", 6) == 0   ? 32
                       : strncasecmp(text, "IEEE64", 6) == 0 ? 64
                                                             : 0;
  const char *order = payload->precision ? text + 6 : "unknown";
  if (!*order)
    payload->big_endian = looks_big_endian(*payload, bytes, count);
  else if (strcasecmp(order, "BIG") == 0)
    payload->big_endian = true;
  else if (strcasecmp(order, "LITTLE") != 0)
    return bad_value(values, KEY_FLOATING_POINT, "IEEE32 or IEEE64, with or without BIG or LITTLE",
                     error);
  return STATUS_OK;
}

enum status nersc_parse(const char *bytes, size_t count, struct nersc_header *header,
                        struct error *error) {
  *header = (struct nersc_header){0};
  struct payload *payload = &header->payload;
  struct values values = {0};
  TRY(split_header(bytes, count, &values, &payload->offset, error));

  long long number;
  for (enum key key = KEY_DIMENSION_1; key <= KEY_DIMENSION_4; key++) {
    if (!parse_integer(values.text[key], 10, 1, NERSC_MAX_EXTENT, &number))
      return bad_value(&values, key, "a lattice extent", error);
    payload->lattice[key - KEY_DIMENSION_1] = (int)number;
  }
  for (int rows = 2; rows <= 3; rows++)
    if (strcasecmp(values.text[KEY_DATATYPE], DATATYPES[rows]) == 0)
      payload->rows = rows;
  if (!payload->rows)
    return bad_value(&values, KEY_DATATYPE, "4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3", error);
  TRY(parse_number_format(&values, bytes, count, payload, error));

  header->has_checksum = values.text[KEY_CHECKSUM][0] != '\0';
  if (header->has_checksum) {
    if (!parse_integer(values.text[KEY_CHECKSUM], 16, 0, UINT32_MAX, &number))
      return bad_value(&values, KEY_CHECKSUM, "a 32-bit hexadecimal number", error);
    header->checksum = (uint32_t)number;
  }
  TRY(parse_stated(&values, KEY_PLAQUETTE, &header->plaquette, error));
  return parse_stated(&values, KEY_LINK_TRACE, &header->link_trace, error);
}

size_t nersc_print(char *text, const struct nersc_header *header, const char *ensemble,
                   int trajectory) {
  const struct payload *payload = &header->payload;
  const int *extents = payload->lattice;
  /* The mean of rounded links is itself good to about their precision only. */
  const int digits = payload->precision == 64 ? 15 : 7;
  char label[VALUE_SIZE];
  copy_printable(label, (struct span){ensemble, ensemble + strlen(ensemble)});
  return (size_t)snprintf(
      text, NERSC_MAX_HEADER_BYTES,
      "BEGIN_HEADER\n"
      "HDR_VERSION = 1.0\n"
      "DATATYPE = %s\n"
      "STORAGE_FORMAT = 1.0\n"
      "DIMENSION_1 = %d\nDIMENSION_2 = %d\nDIMENSION_3 = %d\nDIMENSION_4 = %d\n"
      "LINK_TRACE = %.*f\n"
      "PLAQUETTE = %.*f\n"
      "BOUNDARY_1 = PERIODIC\nBOUNDARY_2 = PERIODIC\nBOUNDARY_3 = PERIODIC\nBOUNDARY_4 = PERIODIC\n"
      "CHECKSUM = %8" PRIx32 "\n"
      "ENSEMBLE_ID = %s\n"
      "ENSEMBLE_LABEL = %s\n"
      "SEQUENCE_NUMBER = %d\n"
      "CREATOR = hmcd\n"
      "FLOATING_POINT = IEEE%d%s\n"
      "END_HEADER\n",
      DATATYPES[payload->rows], extents[0], extents[1], extents[2], extents[3], digits,
      header->link_trace, digits, header->plaquette, header->checksum, label, label, trajectory,
      payload->precision, payload->big_endian ? "BIG" : "LITTLE");
}
