#include "core/formats/lime.h"

#include "base/text.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const unsigned char MAGIC[4] = {0x45, 0x67, 0x89, 0xab};

/* The numbers in a record's header are big-endian. */
struct record_header {
  unsigned char magic[sizeof MAGIC];
  uint16_t version, flags;
  uint64_t bytes;
  char type[128];
};
_Static_assert(sizeof(struct record_header) == LIME_HEADER_BYTES, "it has no padding");

static int64_t padded(int64_t bytes) {
  return (bytes + 7) / 8 * 8;
}

bool lime_has_magic(const unsigned char *bytes) {
  return memcmp(bytes, MAGIC, sizeof MAGIC) == 0;
}

static enum status add_record(struct lime_index *index, const struct record_header *header,
                              int64_t offset, int64_t left, struct error *error) {
  if (index->count == LIME_MAX_RECORDS)
    return error_set(error, STATUS_INPUT, "it has more than %d LIME records", LIME_MAX_RECORDS);
  struct lime_record *record = &index->records[index->count++];
  span_copy(record->type, sizeof record->type,
            span_trimmed(header->type, header->type + strnlen(header->type, sizeof header->type)));
  const uint64_t bytes = be64toh(header->bytes);
  if (bytes > (uint64_t)left)
    return error_set(error, STATUS_INPUT,
                     "it is truncated: its LIME record \"%s\" should have %" PRIu64
                     " bytes, and only %" PRId64 " follow",
                     record->type, bytes, left);
  record->offset = offset;
  record->bytes = (int64_t)bytes;
  return STATUS_OK;
}

enum status lime_index(const struct file *file, struct lime_index *index, struct error *error) {
  index->count = 0;
  index->stray_offset = 0;
  for (int64_t offset = 0; offset < file->bytes;) {
    struct record_header header = {0};
    const int64_t left = file->bytes - offset;
    const size_t count = left < LIME_HEADER_BYTES ? (size_t)left : sizeof header;
    TRY(file_read(file, &header, count, offset, error));
    if (memcmp(header.magic, MAGIC, count < sizeof MAGIC ? count : sizeof MAGIC) != 0) {
      index->stray_offset = offset;
      break;
    }
    if (count < sizeof header)
      return error_set(error, STATUS_INPUT, "it is truncated within the header of a LIME record");
    offset += LIME_HEADER_BYTES;
    TRY(add_record(index, &header, offset, file->bytes - offset, error));
    offset += padded(index->records[index->count - 1].bytes);
  }
  return STATUS_OK;
}

size_t lime_put_header(char *to, const char *type, enum lime_flags flags, int64_t bytes) {
  struct record_header header = {
      .version = htobe16(1), .flags = htobe16(flags), .bytes = htobe64((uint64_t)bytes)};
  memcpy(header.magic, MAGIC, sizeof MAGIC);
  snprintf(header.type, sizeof header.type, "%s", type);
  memcpy(to, &header, sizeof header);
  return sizeof header;
}

size_t lime_put_text(char *to, size_t size, const char *type, enum lime_flags flags,
                     const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int bytes = vsnprintf(to + LIME_HEADER_BYTES, size - LIME_HEADER_BYTES, format, arguments);
  va_end(arguments);
  return lime_put_header(to, type, flags, bytes) + (size_t)padded(bytes);
}
