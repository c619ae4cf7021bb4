/* LIME is the container of ILDG and SciDAC files: a list of typed records, padded to 8 bytes. */
#pragma once

#include "base/file.h"

enum { LIME_MAX_RECORDS = 4096, LIME_HEADER_BYTES = 144 };
enum lime_flags { LIME_WITHIN = 0, LIME_END = 0x4000, LIME_BEGIN = 0x8000 };

struct lime_record {
  char type[32]; /* longer ones, which hmcd has no use for, are cut */
  int64_t offset, bytes;
};

struct lime_index {
  int count;
  struct lime_record records[LIME_MAX_RECORDS];
  int64_t stray_offset; /* where the file goes on with something that is no record, or 0 */
};

/* Looks at the first four bytes. */
bool lime_has_magic(const unsigned char *bytes);

/* Lists the records without reading them. Fails if one is truncated. */
enum status lime_index(const struct file *file, struct lime_index *index, struct error *error);

/* Writes a record's header into zeroed memory, and returns LIME_HEADER_BYTES. */
size_t lime_put_header(char *to, const char *type, enum lime_flags flags, int64_t bytes);

/* Writes a whole record of text into zeroed memory of `size`, and returns its padded length. */
size_t lime_put_text(char *to, size_t size, const char *type, enum lime_flags flags,
                     const char *format, ...) __attribute__((format(printf, 5, 6)));
