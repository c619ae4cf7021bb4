/* The log's opening lines: what is about to run, and where. */
#pragma once

#include "core/formats/gauge_info.h"
#include "proto/rpc/results.h"

/* The action, the terms by level, the resolved grid and the memory. Needs no MPI or device. */
enum status describe_plan(const struct ensemble *ensemble, const int grid[4], struct error *error);

/* The back end and each rank's device. `why_cpu` says why no GPU was taken, or is NULL. */
void describe_devices(const struct setup *setup, const char *why_cpu);

/* `why_host` may be empty. */
void describe_halos(const char *why_host);

/* One that was read. */
void describe_gauge_file(const char *path, const struct gauge_file_info *info);
