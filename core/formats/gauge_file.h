/* Gauge configurations on disk. Collective: each rank reads and writes only its own sites. */
#ifndef HMCD_CORE_FORMATS_GAUGE_FILE_H
#define HMCD_CORE_FORMATS_GAUGE_FILE_H

#include "core/params.h"
#include "kernels/status.h"

#include <stdbool.h>
#include <stdint.h>

struct field;

struct gauge_file_info {
  enum gauge_format format;
  int lattice[4];
  int precision;                /* 64 or 32; 32-bit links are projected onto SU(3) on reading */
  bool verified;                /* the file has a checksum, and it matches */
  uint32_t checksum;            /* the format's own */
  double plaquette, link_trace; /* measured */
  double su3_distance;          /* of the worst link, before any projection */
};

/* Whether the header and the size suit a lattice. Needs neither MPI nor a device. */
enum status gauge_file_check(const char *path, const int lattice[4], bool tile,
                             struct error *error);

/* Checks size, checksum, finiteness, unitarity, determinant and the stated plaquette and trace.
 * With `tile`, a file whose extents divide the lattice's is repeated periodically.
 * On failure `links` holds nothing of use, so read into a spare field. */
enum status gauge_file_read(struct field *links, const char *path, bool tile,
                            struct gauge_file_info *info, struct error *error);

struct gauge_file_options {
  enum gauge_format format;
  int precision;
  const char *ensemble; /* for the header */
  int trajectory;
};

/* Writes beside `path`, syncs, reads back, and only then renames: `path` is replaced whole or not
 * at all. The bytes depend on nothing but the links and the options. */
enum status gauge_file_write(struct field *links, const char *path,
                             const struct gauge_file_options *options, struct gauge_file_info *info,
                             struct error *error);

#endif
