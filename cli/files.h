/* Defines `hmcctl convert`, and what it shares with `verify` and `fork`: the options for reading a
 * gauge file, its description, and its comparison with a run's history. */
#pragma once

#include "cli/commands.h"
#include "core/formats/gauge_info.h"
#include "core/formats/gauge_stream.h"
#include "proto/json/json.h"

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

/* Compares a file that has passed its own checks with the trajectory's `record`. If they differ,
 * the status is STATUS_INPUT and the message says how, without the file's name. */
enum status audit_links(const struct gauge_file_info *info, const struct json *record,
                        struct error *error);
