/* The keys that say how to read or write a gauge file, and the answer that describes one. */
#pragma once

#include "core/formats/gauge_info.h"
#include "core/model/ensemble_keys.h"
#include "proto/json/schema.h"

extern const struct type LFN_TYPE;

/* clang-format off */
#define IGNORE_PLAQUETTE_KEY {"ignore_plaquette", &BOOL_TYPE, "false", "accept a header that states a wrong plaquette"}
/* clang-format on */

/* The flags of hmcctl convert. */
extern const struct type CONVERSION_TYPE;

/* Returns the format that a path's ending names, or NULL. */
const char *format_of_ending(const char *path);

/* Reads the keys `tile` and `ignore_plaquette`, where present. */
struct gauge_read_options file_read_options(const struct json *object);

/* Reads the checked keys `format` and, where present, `precision`, `ensemble` and `lfn`. */
enum status file_write_options(const struct json *object, struct gauge_write_options *options,
                               struct error *error);

struct json *result_gauge_file(const struct gauge_file_info *info);
