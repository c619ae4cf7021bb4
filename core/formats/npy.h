/* This module reads and prints the header of NumPy's .npy format, for complex arrays in C order. */
#pragma once

#include "core/formats/payload.h"

enum { NPY_MAX_AXES = 8, NPY_MAX_HEADER_BYTES = 16384 };

struct npy_shape {
  int axes;
  int extent[NPY_MAX_AXES];
};

struct npy_shape_text {
  char text[128];
};

/* Prints a shape as Python does: "(8, 4, 4, 4, 4, 3)". */
struct npy_shape_text npy_shape_text(struct npy_shape shape);

struct npy_header {
  struct npy_shape shape;
  int64_t offset; /* of the numbers */
  int precision;
  bool big_endian;
};

enum status npy_read(const struct file *file, struct npy_header *header, struct error *error);

/* Prints the header for little-endian complex128. */
void npy_print(const struct npy_shape *shape, struct frame *frame);
