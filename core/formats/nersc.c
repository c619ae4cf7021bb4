/* A NERSC file has lines of KEY = value between BEGIN_HEADER and END_HEADER, then the links. */
#include "base/text.h"
#include "core/formats/header.h"
#include "core/model/label.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* The keys from ENSEMBLE_LABEL on are only passed on, so nothing in them is an error. */
#define HEADER_KEYS(AS)                                                                            \
  AS(DIMENSION_1), AS(DIMENSION_2), AS(DIMENSION_3), AS(DIMENSION_4), AS(DATATYPE),                \
      AS(FLOATING_POINT), AS(CHECKSUM), AS(PLAQUETTE), AS(LINK_TRACE), AS(ENSEMBLE_LABEL),         \
      AS(ENSEMBLE_ID), AS(SEQUENCE_NUMBER), AS(CREATOR), AS(SEED), AS(WARMUP_LEFT),                \
      AS(HMCD_CHECKSUM)
#define AS_KEY(name) KEY_##name
#define AS_TEXT(name) #name
enum key { HEADER_KEYS(AS_KEY), KEY_COUNT };
static const char *const KEY_NAMES[KEY_COUNT] = {HEADER_KEYS(AS_TEXT)};

#define ACTION_PREFIX "ACTION."
#define TWO_ROWS "4D_SU3_GAUGE"
#define THREE_ROWS "4D_SU3_GAUGE_3x3"

/* The text of an absent key is empty. */
struct values {
  char text[KEY_COUNT][LABEL_SIZE];
};

static bool begins(const struct file_prefix *prefix, struct span *rest) {
  static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
  const char *text = (const char *)prefix->bytes;
  *rest =
      (struct span){text + (memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0), text + prefix->count};
  for (struct span line; span_next_line(rest, &line);)
    if (line.start != line.end)
      return span_spells(line, "BEGIN_HEADER");
  return false;
}

static bool recognise(const struct file_prefix *prefix) {
  return begins(prefix, &(struct span){0});
}

static enum status take_line(struct span line, struct values *values, struct error *error) {
  const char *equals = memchr(line.start, '=', (size_t)(line.end - line.start));
  for (enum key key = 0; key < KEY_COUNT && equals; key++) {
    if (!span_spells(span_trimmed(line.start, equals), KEY_NAMES[key]))
      continue;
    char value[LABEL_SIZE] = "";
    span_copy(value, sizeof value, span_trimmed(equals + 1, line.end));
    if (key < KEY_ENSEMBLE_LABEL && values->text[key][0] &&
        strcasecmp(values->text[key], value) != 0)
      return error_set(error, STATUS_INPUT, "its header gives %s twice, as \"%s\" and as \"%s\"",
                       KEY_NAMES[key], values->text[key], value);
    memcpy(values->text[key], value, sizeof value);
  }
  return STATUS_OK;
}

static enum status split_header(const struct file_prefix *prefix, struct values *values,
                                int64_t *length, struct error *error) {
  struct span rest;
  begins(prefix, &rest);
  for (struct span line; span_next_line(&rest, &line);) {
    *length = rest.start - (const char *)prefix->bytes;
    if (span_spells(line, "END_HEADER"))
      return STATUS_OK;
    TRY(take_line(line, values, error));
  }
  return error_set(error, STATUS_INPUT,
                   "its header is truncated or damaged: no END_HEADER in the first %zu bytes",
                   prefix->count);
}

static enum status bad_value(const struct values *values, enum key key, const char *expected,
                             struct error *error) {
  if (!values->text[key][0])
    return error_set(error, STATUS_INPUT, "its header lacks %s", KEY_NAMES[key]);
  return error_set(error, STATUS_INPUT, "its header gives %s as \"%s\", which is not %s",
                   KEY_NAMES[key], values->text[key], expected);
}

/* Writers that do not know a value put 0. */
static void read_stated(const struct values *values, enum key key, double *value,
                        struct gauge_header *header) {
  if (values->text[key][0] && !text_finite(values->text[key], value))
    bad_value(values, key, "a number", &header->stated_fault);
  if (*value == 0) {
    *value = NAN;
    header->has_placeholders = true;
  }
}

/* An editor or a script may have added a line end. */
static bool ends_in_line_end(const struct file *file, int64_t end) {
  char rest[3] = "";
  return file->bytes > end && file->bytes - end < (int64_t)sizeof rest &&
         file_read(file, rest, (size_t)(file->bytes - end), end, &(struct error){""}) ==
             STATUS_OK &&
         strcmp(rest, file->bytes - end == 1 ? "\n" : "\r\n") == 0;
}

static bool has_stated_checksum(const struct file *file, const struct gauge_header *header) {
  struct checksum sum = {.kind = CHECKSUM_WORD_SUM};
  unsigned char block[1 << 16];
  for (int64_t at = header->payload.offset; at < file->bytes; at += (int64_t)sizeof block) {
    const size_t count = (size_t)MIN(file->bytes - at, (int64_t)sizeof block);
    if (file_read(file, block, count, at, &(struct error){""}) != STATUS_OK)
      return false;
    checksum_add(&sum, block, count, 0, header->payload.big_endian);
  }
  return checksum_equal(sum, header->checksum);
}

/* Codes for other SU(N) keep the label of SU(3). Returns the N that fits the size and the checksum,
 * or 0. */
static int other_colours(const struct file *file, const struct gauge_header *header) {
  const struct payload *payload = &header->payload;
  const int64_t bytes = file->bytes - payload->offset, links = 4 * extents_volume(payload->lattice);
  for (int colours = 2; colours <= MOST_COLOURS && header->has_checksum; colours++) {
    const int link_bytes = colours * (colours - payload->two_rows) * payload->precision / 4;
    if (bytes % links == 0 && bytes / links == link_bytes && has_stated_checksum(file, header))
      return colours;
  }
  return 0;
}

static enum status check_size(const struct file *file, struct gauge_header *header,
                              struct error *error) {
  header->has_stray_bytes = ends_in_line_end(file, payload_end_offset(&header->payload));
  if (header->has_stray_bytes || payload_check_size(&header->payload, file, error) == STATUS_OK)
    return STATUS_OK;
  const int colours = other_colours(file, header);
  if (colours)
    error_set(error, STATUS_INPUT,
              "its size and checksum fit %d x %d matrices, so it holds an SU(%d) field, and hmcd "
              "reads only SU(3)",
              colours, colours, colours);
  return STATUS_INPUT;
}

static enum status read_number_format(const struct values *values, const struct file *file,
                                      struct payload *payload, struct error *error) {
  /* The oldest files have no such key, and 32 bits. */
  const char *text =
      values->text[KEY_FLOATING_POINT][0] ? values->text[KEY_FLOATING_POINT] : "IEEE32";
  payload->precision = strncasecmp(text, "IEEE32", 6) == 0   ? 32
                       : strncasecmp(text, "IEEE64", 6) == 0 ? 64
                                                             : 0;
  const char *order = payload->precision ? text + 6 : "unknown";
  if (!*order) /* codes disagree on the byte order of a bare IEEE32 or IEEE64 */
    payload_guess_byte_order(payload, file);
  else if (strcasecmp(order, "BIG") == 0 || strcasecmp(order, "BE") == 0)
    payload->big_endian = true;
  else if (strcasecmp(order, "LITTLE") != 0 && strcasecmp(order, "LE") != 0)
    return bad_value(values, KEY_FLOATING_POINT, "IEEE32 or IEEE64, with or without BIG or LITTLE",
                     error);
  return STATUS_OK;
}

static enum status read_header(const struct file_prefix *prefix, struct gauge_header *header,
                               struct error *error) {
  struct payload *payload = &header->payload;
  struct values values = {0};
  header->format = FORMAT_NERSC;
  payload->checksum = CHECKSUM_WORD_SUM;
  TRY(split_header(prefix, &values, &payload->offset, error));
  for (enum key key = KEY_DIMENSION_1; key <= KEY_DIMENSION_4; key++)
    if (!text_int(values.text[key], 1, MAX_FILE_EXTENT, &payload->lattice[key - KEY_DIMENSION_1]))
      return bad_value(&values, key, "a lattice extent", error);
  payload->two_rows = strcasecmp(values.text[KEY_DATATYPE], TWO_ROWS) == 0;
  if (!payload->two_rows && strcasecmp(values.text[KEY_DATATYPE], THREE_ROWS) != 0)
    return bad_value(&values, KEY_DATATYPE, TWO_ROWS " or " THREE_ROWS, error);
  TRY(read_number_format(&values, prefix->file, payload, error));

  header->has_checksum = values.text[KEY_CHECKSUM][0] != '\0';
  if (header->has_checksum && !text_hex_word(values.text[KEY_CHECKSUM], header->checksum.word))
    return bad_value(&values, KEY_CHECKSUM, "a 32-bit hexadecimal number", error);
  header->checksum_may_be_placeholder = header->has_checksum && header->checksum.word[0] == 0;
  read_stated(&values, KEY_PLAQUETTE, &header->plaquette, header);
  read_stated(&values, KEY_LINK_TRACE, &header->link_trace, header);

  const enum key name = values.text[KEY_ENSEMBLE_LABEL][0] ? KEY_ENSEMBLE_LABEL : KEY_ENSEMBLE_ID;
  memcpy(header->label.ensemble, values.text[name], LABEL_SIZE);
  text_int(values.text[KEY_SEQUENCE_NUMBER], 0, INT32_MAX, &header->label.trajectory);
  if (strcmp(values.text[KEY_CREATOR], "hmcd") == 0) {
    header_read_own(header, values.text[KEY_SEED], values.text[KEY_WARMUP_LEFT],
                    values.text[KEY_HMCD_CHECKSUM]);
    header_read_action(header, (const char *)prefix->bytes, (size_t)payload->offset, ACTION_PREFIX);
  }
  return check_size(prefix->file, header, error);
}

#define PUT(...)                                                                                   \
  (frame->head_bytes += (size_t)snprintf(frame->head + frame->head_bytes,                          \
                                         sizeof frame->head - frame->head_bytes, __VA_ARGS__))

/* Grid ends a header at the first line that contains END_HEADER, so no name may spell that. */
static void hide_end_marks(char *text) {
  while ((text = strstr(text, "END_HEADER")))
    text[strlen("END")] = '-';
}

static void print(const struct gauge_header *header, struct frame *frame) {
  const int *extents = header->payload.lattice;
  char label[LABEL_SIZE];
  span_copy(label, sizeof label, span_of(header->label.ensemble));
  char seed[32] = "", warmup[48] = "", links[40] = "";
  if (header->has_links_checksum)
    snprintf(links, sizeof links, "HMCD_CHECKSUM = %016" PRIx64 "\n", header->links_checksum);
  if (header->label.warmup)
    snprintf(warmup, sizeof warmup, "WARMUP = true\nWARMUP_LEFT = %d\n", header->label.warmup_left);
  if (header->label.has_seed)
    snprintf(seed, sizeof seed, "SEED = %" PRIu64 "\n", header->label.seed);
  PUT("BEGIN_HEADER\n"
      "HDR_VERSION = 1.0\n"
      "DATATYPE = " THREE_ROWS "\n"
      "STORAGE_FORMAT = 1.0\n"
      "DIMENSION_1 = %d\nDIMENSION_2 = %d\nDIMENSION_3 = %d\nDIMENSION_4 = %d\n"
      "LINK_TRACE = %.*f\n"
      "PLAQUETTE = %.*f\n"
      "BOUNDARY_1 = PERIODIC\nBOUNDARY_2 = PERIODIC\nBOUNDARY_3 = PERIODIC\nBOUNDARY_4 = PERIODIC\n"
      "CHECKSUM = %8" PRIx32 "\n"
      "ENSEMBLE_ID = %s\n"
      "ENSEMBLE_LABEL = %s\n"
      "SEQUENCE_NUMBER = %d\n"
      "CREATOR = hmcd\n%s%s%s",
      extents[0], extents[1], extents[2], extents[3], header_digits(header->link_trace),
      header->link_trace, header_digits(header->plaquette), header->plaquette,
      header->checksum.word[0], label, label, header->label.trajectory, seed, warmup, links);
  for (struct span rest = span_of(header->label.action), line; span_next_line(&rest, &line);)
    PUT(ACTION_PREFIX "%.*s\n", span_length(line), line.start);
  hide_end_marks(frame->head);
  PUT("FLOATING_POINT = IEEE%dBIG\nEND_HEADER\n", header->payload.precision);
}

const struct format_module NERSC_MODULE = {recognise, read_header, print, .big_endian = true,
                                           .checksum = CHECKSUM_WORD_SUM};
