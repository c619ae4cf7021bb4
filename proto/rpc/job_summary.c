#include "proto/rpc/job_summary.h"

#include "proto/rpc/field_request.h"

#include <stdlib.h>

void position_put(struct json *object, struct position position) {
  json_put_integer(object, "trajectory", position.trajectory);
  json_put_bool(object, "open", position.open);
}

struct position position_seen(enum method method, struct position chain) {
  if (!method_has(method, METHOD_SAVES_LINKS) || !chain.open)
    return chain;
  return (struct position){chain.trajectory - (chain.trajectory != ANY_TRAJECTORY), false};
}

static void add_names(struct name_list *list, const struct json *params,
                      const char *const keys[2]) {
  for (int k = 0; k < 2 && keys[k]; k++) {
    const struct json *value = operand_value(params, keys[k]);
    const struct json *name = json_kind(value) == JSON_ARRAY ? json_first(value) : value;
    for (int i = 0; i < list_length(value) && i < MAX_LIST; i++, name = json_next(name))
      if (json_string(name)[0] && strlen(json_string(name)) < NAME_SIZE)
        argz_add(&list->names, &list->bytes, json_string(name));
  }
}

static struct needs find_needs(enum method method, const struct job_summary *summary) {
  struct needs needs = {.links = method_has(method, METHOD_NEEDS_LINKS),
                        .open = method_has(method, METHOD_NEEDS_OPEN),
                        .writes = summary->written.bytes > 0 ||
                                  method_has(method, METHOD_SETS_HIERARCHY)};
  FOR_EACH_NAME(name, summary->read) {
    const bool links = strcmp(name, LINKS_FIELD) == 0;
    needs.links |= links;
    needs.open |= strcmp(name, MOMENTUM_FIELD) == 0;
    needs.reads |= !links;
  }
  needs.links |= needs.open;
  needs.memory =
      needs.reads || needs.open || needs.writes || method_has(method, METHOD_NEEDS_MEMORY);
  return needs;
}

struct job_summary job_summary_read(enum method method, const struct json *params) {
  const struct json *trajectory = json_get(params, "trajectory"), *open = json_get(params, "open");
  const int ending = schema_word_index(ENDING_NAMES, json_string(json_get(params, "decision")));
  struct job_summary summary = {
      .until = json_int(json_get(params, "until")),
      .step = json_int(json_get(params, "step")),
      .completes = method == METHOD_MD_END && ending != END_DISCARD,
      .discards = method == METHOD_MD_END && ending == END_DISCARD,
      .guarded = !method_has(method, METHOD_UNGUARDED) && (trajectory || open),
      /* md.begin names the trajectory that it opens, so it needs the links of the one before. */
      .guard = {trajectory ? json_int(trajectory) - method_has(method, METHOD_OPENS)
                           : ANY_TRAJECTORY,
                json_true(open)}};
  const struct field_roles *roles = &METHODS[method].fields;
  add_names(&summary.read, params, input_keys(roles, params));
  if (roles->in_place)
    add_names(&summary.read, params, roles->outputs);
  if (json_get(params, "gauge"))
    argz_add(&summary.read.names, &summary.read.bytes, json_string(json_get(params, "gauge")));
  add_names(&summary.written, params, roles->outputs);
  summary.needs = find_needs(method, &summary);
  return summary;
}

void job_summary_free(struct job_summary *summary) {
  free(summary->read.names);
  free(summary->written.names);
  summary->read = summary->written = (struct name_list){0};
}
