#include "proto/rpc/multigrid_keys.h"

#include "proto/json/limits.h"

static const struct type EXTENT = {TYPE_INTEGER, .min = 1, .max = MAX_EXTENT};

const struct type VECTORS_TYPE = {TYPE_INTEGER, .min = MIN_VECTORS, .max = MAX_VECTORS};
const struct type BLOCK_TYPE = {TYPE_EITHER, .plain = &EXTENT,
                                .other = TYPE(TYPE_LIST, .min = 4, .max = 4, .item = &EXTENT)};
const struct type LEVELS_TYPE = {TYPE_INTEGER, .min = MIN_MULTIGRID_LEVELS,
                                 .max = MAX_MULTIGRID_LEVELS};
const struct type LEVEL_TYPE = {TYPE_INTEGER, .min = 1, .max = MAX_MULTIGRID_LEVELS - 1};

enum status multigrid_plan_read(const struct json *params, const int lattice[4],
                                struct multigrid_plan *plan, struct error *error) {
  *plan = (struct multigrid_plan){.level_count = json_int(json_get(params, "levels"))};
  for (int i = 0; i < MAX_MULTIGRID_LEVELS - 1; i++) {
    plan->levels[i].vectors = json_int(json_get(params, PLAN_KEYS[i].vectors));
    const struct json *block = json_get(params, PLAN_KEYS[i].block), *extent = json_first(block);
    for (int mu = 0; mu < 4; mu++, extent = json_next(extent))
      plan->levels[i].block[mu] = json_int(extent ? extent : block);
  }
  return plan_complete(plan, lattice, error);
}

struct json *result_multigrid_setup(const struct multigrid_plan *plan, size_t bytes,
                                    double seconds) {
  struct json *result = json_object();
  json_put_integer(result, "levels", plan->level_count);
  for (int i = 0; i < plan->level_count - 1; i++) {
    json_put_integer(result, PLAN_KEYS[i].vectors, plan->levels[i].vectors);
    json_put_ints(result, PLAN_KEYS[i].block, plan->levels[i].block, 4);
  }
  struct json *lattices = json_put(result, "lattices", json_array());
  for (int i = 0; i < plan->level_count; i++)
    json_put_ints(lattices, NULL, plan->levels[i].lattice, 4);
  json_put_integer(result, "bytes", (int64_t)bytes);
  json_put_number(result, "seconds", seconds);
  return result;
}

struct json *result_multigrid(const struct multigrid_record *record) {
  struct json *result = json_object();
  json_put_integer(result, "solves", record->solves);
  json_put_integer(result, "iterations", record->iterations);
  json_put_integer(result, "coarse_iterations", record->coarse_iterations);
  json_put_integer(result, "setups", record->setups);
  json_put_integer(result, "refreshes", record->refreshes);
  json_put_integer(result, "rescues", record->rescues);
  json_put_integer(result, "rebuilds", record->rebuilds);
  json_put_integer(result, "fallbacks", record->fallbacks);
  json_put_number(result, "seconds", record->seconds);
  return result;
}
