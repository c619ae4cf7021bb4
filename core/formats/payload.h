/* The one reader and writer of sites: it moves a box of them between a file and an array of
 * doubles [site][part][number][re, im]. Any process may move any box, so this needs no MPI. */
#ifndef HMCD_CORE_FORMATS_PAYLOAD_H
#define HMCD_CORE_FORMATS_PAYLOAD_H

#include "comm/file.h"
#include "core/formats/checksum.h"
#include "core/formats/site_order.h"

enum { MAX_FILE_EXTENT = 8192 };

/* How a file stores a field. */
struct payload {
  int64_t offset;
  int lattice[4];        /* divides that of the boxes; a smaller one is repeated when read */
  int parts, part_reals; /* of a site in the array */
  int precision;         /* 32 or 64 */
  bool big_endian;
  enum site_order order;
  enum checksum_kind checksum;
  bool two_rows;   /* of each link; the third is rebuilt when read */
  bool time_signs; /* the time links of the last slice are stored times -1, which reading undoes */
};

/* Three-row links with x running fastest; the rest is the caller's to set. */
struct payload payload_of_links(void);

int64_t payload_bytes(const struct payload *payload);

/* Refuses a file that does not end where the payload does. */
enum status payload_check_size(const struct payload *payload, const struct file *file,
                               struct error *error);

/* Changes the byte order if only the other one gives the first link's first row norm 1. */
void payload_guess_byte_order(struct payload *payload, const struct file *file);

/* Reading or writing under way. */
struct payload_io {
  const struct file *file;
  const struct payload *payload;
  struct checksum sum; /* of the pieces so far */
  uint32_t written;    /* the sum of their words, which is quicker to confirm than a CRC */
  unsigned char *records;
  size_t capacity;
};

struct payload_io payload_begin(const struct file *file, const struct payload *payload);
struct checksum payload_end(struct payload_io *io);

/* In both, the array holds `box`, which contains `piece`, and only the piece is summed. */
enum status payload_read(struct payload_io *io, const struct box *piece, const struct box *box,
                         double *array, struct error *error);

/* Writes the piece, for which the box must begin order_margin() earlier. */
enum status payload_write(struct payload_io *io, const struct box *piece, const struct box *box,
                          const double *array, struct error *error);

/* What a new file has before and after its payload. */
struct frame {
  char head[16384], tail[512];
  size_t head_bytes, tail_bytes;
};

enum status payload_write_frame(const struct file *file, const struct payload *payload,
                                const struct frame *frame, struct error *error);

/* Syncs the file, reads a region back, and fails unless its words have the sum `written`. */
enum status payload_confirm(const struct file *file, const struct payload *payload,
                            const struct box *region, uint32_t written, struct error *error);

#endif
