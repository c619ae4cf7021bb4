/* Carries links between the device and the host, one local time slice at a time. */
#ifndef HMCD_CORE_FIELDS_SLICE_H
#define HMCD_CORE_FIELDS_SLICE_H

#include "core/fields/field.h"

enum { SITE_LINK_REALS = 4 * MATRIX_REALS };

/* The host's array is [z][y][x][mu][row][column][re, im]. */
struct slice {
  struct buffer device, host;
};

void slice_init(struct slice *slice, struct arena *arena, const struct lattice *lattice);

double *slice_array(const struct slice *slice);

/* For 64-bit fields of kind FIELD_MATRIX. */
void slice_upload(struct slice *slice, struct field *links, int t);
void slice_download(struct slice *slice, const struct field *links, int t);

#endif
