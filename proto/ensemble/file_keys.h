/* Checks the keys that say how to write a gauge file, and makes the answer that describes one. */
#pragma once

#include "core/formats/gauge_info.h"
#include "core/model/ensemble_keys.h"
#include "proto/json/schema.h"

extern const struct type LFN_TYPE;

/* Returns the format that a path's ending names, or NULL. */
const char *format_of_ending(const char *path);

/* Refuses a precision or a logical file name that the format cannot hold. */
enum status file_check_options(const struct gauge_write_options *options, struct error *error);

struct json *result_gauge_file(const struct gauge_file_info *info);
