/* This module keeps named fields in NumPy's .npy files, with the axes t, z, y, x and then those of
 * a site. Collective. */
#pragma once

#include "core/fields/resident.h"

enum { MAX_COARSE_SHAPES = 2 };

/* A file may hold any field on the lattice, or one of these coarse ones. */
struct field_shapes {
  const int *lattice;
  int coarse_count;
  struct resident_type coarse[MAX_COARSE_SHAPES];
};

/* Infers a file's type from its shape, as a 64-bit field of both parities. */
enum status field_file_type(const char *path, const struct field_shapes *shapes,
                            struct resident_type *type, struct error *error);

/* Reads the sites of `parity`. A value on the others is refused, unless `drop_others`. On failure
 * the field holds nothing of use. */
enum status field_file_read(struct resident *resident, const char *path, int parity,
                            bool drop_others, struct error *error);

/* Replaces the file whole or not at all. */
enum status field_file_write(const struct resident *resident, const char *path,
                             struct error *error);
