/* Whether a gauge file holds the links that a run's history gives for a trajectory. */
#ifndef HMCD_CLI_AUDIT_H
#define HMCD_CLI_AUDIT_H

#include "core/formats/gauge_info.h"
#include "proto/json/json.h"

/* `info` is of a file that passed its own checks, and `record` is the trajectory's. STATUS_INPUT
 * says how they differ, without the file's name. */
enum status audit_links(const struct gauge_file_info *info, const struct json *record,
                        struct error *error);

#endif
