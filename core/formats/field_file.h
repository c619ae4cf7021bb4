/* Resident fields in NumPy's .npy files, with axes t, z, y, x and then those of a site.
 * Collective. */
#ifndef HMCD_CORE_FORMATS_FIELD_FILE_H
#define HMCD_CORE_FORMATS_FIELD_FILE_H

#include "core/fields/resident.h"

/* Tells the kind and Ls by the shape, which must also suit the lattice. */
enum status field_file_kind(const char *path, const int lattice[4], enum field_kind *kind, int *ls,
                            struct error *error);

/* Reads the sites of `parity`. A value on the others is refused, unless `drop_others`. On failure
 * the field holds nothing of use. */
enum status field_file_read(struct resident *resident, const char *path, int parity,
                            bool drop_others, struct error *error);

/* Replaces the file whole or not at all. */
enum status field_file_write(const struct resident *resident, const char *path,
                             struct error *error);

#endif
