/* Checks that a gauge file holds the links that a run's history records for a trajectory. */
#pragma once

#include "core/formats/gauge_info.h"
#include "proto/json/json.h"

/* Compares a file that has passed its own checks with the trajectory's `record`. If they differ,
 * the status is STATUS_INPUT and the message says how, without the file's name. */
enum status audit_links(const struct gauge_file_info *info, const struct json *record,
                        struct error *error);
