/* This module moves gauge configurations between the disk and the devices. Collective. */
#pragma once

#include "core/formats/gauge_info.h"

struct ensemble;
struct field;

/* Checks that the header and the size suit an ensemble. This works without MPI or a device. */
enum status gauge_file_check(const char *path, const struct ensemble *ensemble, bool tile,
                             struct gauge_header *header, struct error *error);

/* Checks size, checksum, finiteness, unitarity, determinant and the stated plaquette and trace.
 * STATUS_INPUT says that its bytes are bad, on every host. On failure `links` holds nothing of use,
 * so read into a spare field. */
enum status gauge_file_read(struct field *links, const char *path,
                            struct gauge_read_options options, struct gauge_file_info *info,
                            struct error *error);

/* Writes beside `path`, syncs, reads back, and only then renames: `path` is replaced whole or not
 * at all. The bytes depend on nothing but the links and the options. */
enum status gauge_file_write(struct field *links, const char *path,
                             const struct gauge_write_options *options,
                             struct gauge_file_info *info, struct error *error);
