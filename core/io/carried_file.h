/* The files in which a checkpoint of SMD keeps its momenta and pseudofermions, bit for bit. Each
 * has a line that names its kind, little-endian doubles with x running fastest, and a line with
 * their SciDAC checksum. Moving one is collective. */
#pragma once

#include "core/fields/field.h"

/* The files of a state are numbered from 0. */
struct carried_path {
  char text[PATH_SIZE + NAME_SIZE];
};
struct carried_path carried_file_path(const char *links_path, int number);

/* Says whether `path` is that of the links, or of a file beside them. */
bool carried_file_belongs(const char *path, const char *links_path);

/* `halves` are a momentum, or one or both parities of a spinor. Reading gives STATUS_INPUT for bad
 * bytes and for a file that is absent, since the links beside it are there. */
typedef enum status carried_file_move(struct field *halves, int half_count, const char *path,
                                      struct error *error);
carried_file_move carried_file_write, carried_file_read;

/* Checks only that the file is there and has its size. This needs neither MPI nor a device. */
carried_file_move carried_file_check;
