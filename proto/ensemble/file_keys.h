/* Checks the keys that say how to write a gauge file, and makes the answer that describes one. */
#pragma once

#include "core/formats/gauge_info.h"
#include "core/model/ensemble_keys.h"
#include "proto/json/schema.h"

/* Returns the format that a path's ending names, or NULL. */
const char *format_of_ending(const char *path);

struct json *result_gauge_file(const struct gauge_file_info *info);
