/* Defines `hmcctl convert`, and what it shares with `verify`: the options for reading a gauge file,
 * and the description of one. */
#pragma once

#include "cli/commands.h"
#include "core/formats/gauge_stream.h"

/* clang-format off */
#define FILE_SOURCE_OPTIONS \
  {"ignore-plaquette", NULL, INTO(ignore_plaquette), \
   .help = "accept a header that states a wrong plaquette"}, \
  {"lattice", "X,Y,Z,T", INTO(lattice), .max = MAX_FILE_EXTENT, \
   .help = "the lattice of a file that states none"}
/* clang-format on */

/* Returns the first argument as a file to be read as those options say. */
struct gauge_source file_source(const struct invocation *invocation);

struct json *file_describe(const struct gauge_file_info *info);

/* These print a description that file_describe() has made. */
void file_print(const struct json *result);
void file_print_notes(const char *label, const struct json *result);
