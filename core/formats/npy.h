/* The header of NumPy's .npy format, for arrays of complex numbers in C order. */
#ifndef HMCD_CORE_FORMATS_NPY_H
#define HMCD_CORE_FORMATS_NPY_H

#include "core/formats/payload.h"

enum { NPY_MAX_AXES = 8, NPY_MAX_HEADER_BYTES = 16384 };

struct npy_shape {
  int axes;
  int extent[NPY_MAX_AXES];
};

struct npy_shape_text {
  char text[128];
};

/* "(8, 4, 4, 4, 4, 3)" */
struct npy_shape_text npy_shape_text(const struct npy_shape *shape);

/* Sets the payload's offset, precision and byte order. */
enum status npy_read(const struct file *file, struct npy_shape *shape, struct payload *payload,
                     struct error *error);

/* For little-endian complex128. */
void npy_print(const struct npy_shape *shape, struct frame *frame);

#endif
