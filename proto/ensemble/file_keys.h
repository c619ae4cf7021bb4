/* The keys that say how to read or write a gauge file, and what is told of one. */
#ifndef HMCD_PROTO_ENSEMBLE_FILE_KEYS_H
#define HMCD_PROTO_ENSEMBLE_FILE_KEYS_H

#include "core/formats/gauge_info.h"
#include "core/model/ensemble_keys.h"

/* In the order of their enum. */
extern const char *const FORMAT_NAMES[];

/* FORMAT_TYPE has the formats that can be written. */
extern const struct type FORMAT_TYPE, PRECISION_TYPE, LFN_TYPE;

/* clang-format off */
#define IGNORE_PLAQUETTE_KEY {"ignore_plaquette", &BOOL_TYPE, "false", "accept a header that states a wrong plaquette"}
/* clang-format on */

/* The flags of hmcctl convert. */
extern const struct type CONVERSION_TYPE;

/* The format that a path's ending names, or NULL. */
const char *format_of_ending(const char *path);

/* From the keys `tile` and `ignore_plaquette`, where present. */
struct gauge_read_options file_read_options(const struct json *object);

/* From the checked keys `format` and, where present, `precision`, `ensemble` and `lfn`. */
enum status file_write_options(const struct json *object, struct gauge_write_options *options,
                               struct error *error);

struct json *result_gauge_file(const struct gauge_file_info *info);

#endif
