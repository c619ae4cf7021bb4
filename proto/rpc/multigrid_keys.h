/* The keys of multigrid.setup, and what is reported of multigrid. */
#pragma once

#include "core/model/multigrid_plan.h"
#include "core/model/multigrid_record.h"
#include "proto/json/schema.h"

extern const struct type VECTORS_TYPE, BLOCK_TYPE, LEVELS_TYPE, LEVEL_TYPE;

/* Reads parameters that have passed schema_check(). */
enum status multigrid_plan_read(const struct json *params, const int lattice[4],
                                struct multigrid_plan *plan, struct error *error);

struct json *result_multigrid_setup(const struct multigrid_plan *plan, size_t bytes,
                                    double seconds);
struct json *result_multigrid(const struct multigrid_record *record);
