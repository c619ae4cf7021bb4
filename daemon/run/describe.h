/* Writes the log's opening lines, which say what is about to run, and where. */
#pragma once

#include "comm/arrangement.h"
#include "core/formats/gauge_info.h"
#include "proto/rpc/results.h"

/* Logs the action, the terms by level, the grid and the memory. It needs neither MPI nor a device.
 */
enum status describe_plan(const struct ensemble *ensemble, const int grid[4], struct error *error);

/* Logs how much of the halo leaves the nodes, if there are several. */
void describe_nodes(struct halo_sites halo);

/* Logs the back end and each rank's device. `why_cpu` says why no GPU was taken, or is NULL. */
void describe_devices(const struct setup *setup, const char *why_cpu);

/* Logs the memory from which halos are sent. `why_slower` says why the device's is not used, or is
 * empty. */
void describe_halos(const char *why_slower);

/* Logs the format and the notes of a gauge file that has been read. */
void describe_gauge_file(const char *path, const struct gauge_file_info *info);
