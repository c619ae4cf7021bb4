#include "proto/rpc/job_summary.h"

#include "proto/rpc/field_request.h"

void position_put(struct json *object, struct position position) {
  json_put_integer(object, "trajectory", position.trajectory);
  json_put_bool(object, "open", position.open);
}

struct needs job_needs(enum method method, const struct json *params) {
  struct needs needs = {
      .links = method == METHOD_MD_BEGIN || method == METHOD_HMC_CHECK || method == METHOD_HMC_TUNE,
      .open =
          method != METHOD_MD_BEGIN && (method_is_step(method) || method == METHOD_MOMENTUM_ACTION),
      .writes = fields_written(method, params).count > 0 || method == METHOD_MULTIGRID_SETUP ||
                method == METHOD_MULTIGRID_FREE};
  const struct field_names read = fields_read(method, params);
  for (int i = 0; i < read.count; i++) {
    const bool links = strcmp(read.names[i], LINKS_FIELD) == 0;
    needs.links |= links;
    needs.open |= strcmp(read.names[i], MOMENTUM_FIELD) == 0;
    needs.reads |= !links;
  }
  needs.links |= needs.open;
  needs.resident = needs.reads || needs.open || needs.writes || method == METHOD_MD_BEGIN ||
                   method == METHOD_FIELD_LIST;
  return needs;
}

struct position position_seen(enum method method, struct position chain) {
  if (method != METHOD_GAUGE_SAVE || !chain.open)
    return chain;
  return (struct position){chain.trajectory - (chain.trajectory != ANY_TRAJECTORY), false};
}

bool job_guard(enum method method, const struct json *params, struct position *wanted) {
  const struct json *trajectory = json_get(params, "trajectory"), *open = json_get(params, "open");
  *wanted = (struct position){trajectory ? json_int(trajectory) : ANY_TRAJECTORY, json_true(open)};
  if (method == METHOD_MD_BEGIN && trajectory)
    wanted->trajectory--;
  return method != METHOD_HMC_REPLAY && (trajectory || open);
}
