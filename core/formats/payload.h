/* The links in a file, as one array of sites with x running fastest, each holding U_x, U_y, U_z and
 * U_t row by row. Collective: a rank moves only its own sites, one time slice at a time. */
#ifndef HMCD_CORE_FORMATS_PAYLOAD_H
#define HMCD_CORE_FORMATS_PAYLOAD_H

#include "comm/file.h"
#include "core/fields/field.h"

struct payload {
  int64_t offset;
  int lattice[4]; /* divides the field's; a smaller one is repeated when read */
  int rows;       /* 2 or 3 */
  int precision;  /* 32 or 64 */
  bool big_endian;
};

int64_t payload_bytes(const struct payload *payload);

/* Decodes one link, and rebuilds a missing third row. */
void payload_decode_link(const struct payload *payload, const unsigned char *bytes,
                         double link[MATRIX_REALS]);

enum payload_action {
  PAYLOAD_READ,
  PAYLOAD_WRITE,
  PAYLOAD_SUM, /* reads without keeping */
};

/* `word_sum` is the sum of the stored data as 32-bit words in the file's byte order. */
enum status payload_transfer(const struct shared_file *file, const struct payload *payload,
                             enum payload_action action, struct field *links, uint32_t *word_sum,
                             struct error *error);

#endif
