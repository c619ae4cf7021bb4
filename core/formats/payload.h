/* The payload of a file is its field data. This module moves a box of sites between a payload and
 * an array of doubles [site][part][number][re, im]. It needs no MPI: any process may move any
 * box. */
#pragma once

#include "base/file.h"
#include "core/formats/checksum.h"
#include "core/formats/site_order.h"

enum { MAX_FILE_EXTENT = 8192 };

/* This describes how a file stores a field. */
struct payload {
  int64_t offset;
  int lattice[4];        /* may be smaller than the boxes' lattice; reading then tiles it */
  int parts, part_reals; /* of a site in the array */
  int precision;         /* 32 or 64 */
  bool big_endian;
  enum site_order order;
  enum checksum_kind checksum;
  bool two_rows;   /* links are stored as two rows; reading rebuilds the third */
  bool time_signs; /* the time links of the last slice are stored times -1, which reading undoes */
  bool open;       /* those links are missing: the file has zeros, and the array unit matrices */
};

/* Returns a payload of three-row links with x running fastest. The caller sets the rest. */
struct payload payload_of_links(void);

int64_t payload_bytes(const struct payload *payload);

int64_t payload_end_offset(const struct payload *payload);
size_t payload_record_bytes(const struct payload *payload);

/* Refuses a file that does not end where the payload does. */
enum status payload_check_size(const struct payload *payload, const struct file *file,
                               struct error *error);

/* Changes the byte order if only the other one gives the first link's first row norm 1. */
void payload_guess_byte_order(struct payload *payload, const struct file *file);

/* This is the state of a read or write that is under way. */
struct payload_io {
  const struct file *file;
  const struct payload *payload;
  int64_t from, to;    /* only the bytes from here up to there are written */
  struct checksum sum; /* of the records that begin among those */
  uint64_t digest;     /* of what was written */
  unsigned char *records;
  size_t capacity;
};

/* Begins with `from` and `to` spanning the whole file. payload_end() must follow. */
struct payload_io payload_begin(const struct file *file, const struct payload *payload);
struct checksum payload_end(struct payload_io *io);

/* In these three the array holds `box`, which contains `piece`, and only the piece enters the
 * checksum. payload_read() fills the whole array. */
enum status payload_read(struct payload_io *io, const struct box *piece, const struct box *box,
                         double *array, struct error *error);

/* To read or write the records of a piece, the box must begin order_margin() earlier. */
enum status payload_read_records(struct payload_io *io, const struct box *piece,
                                 const struct box *box, double *array, struct error *error);
enum status payload_write(struct payload_io *io, const struct box *piece, const struct box *box,
                          const double *array, struct error *error);

/* A frame is what a new file has before and after its payload. */
struct frame {
  char head[65536], tail[512];
  size_t head_bytes, tail_bytes;
};

/* Writes the head if `io` has the file's first byte, and the tail if it has the payload's last. */
enum status payload_write_frame(struct payload_io *io, const struct frame *frame,
                                struct error *error);
