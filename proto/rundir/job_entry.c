#include "proto/rundir/job_entry.h"

#include "proto/rundir/stored.h"

#include <stdlib.h>
#include <string.h>

static const char *const STATE_NAMES[] = {"queued", "running", "done", "failed", "cancelled", NULL};
static const char *const RISK_NAMES[] = {"none", "resident", "adrift", NULL};
static const char *const KEY_STATE_NAMES[] = {"kept", "released", "lapsed", NULL};

/* A field that was made from the links of a complete trajectory can be made again only there. */
void job_entry_lose_effect(struct job_entry *entry) {
  const bool expires = entry->durable_at == NEVER_DURABLE && job_is_for_complete_links(entry);
  entry->key_state = expires ? JOB_KEY_EXPIRING : JOB_KEY_RELEASED;
  if (expires)
    entry->durable_at = entry->target.trajectory + 1;
}

static struct json *put_status(struct json *object, const struct job_entry *entry,
                               bool with_result) {
  json_put_integer(object, "job", entry->id);
  json_put_string(object, "method", METHODS[entry->method].name);
  if (entry->key && entry->key_state == JOB_KEY_HELD)
    json_put_string(object, "key", entry->key);
  json_put_string(object, "state", STATE_NAMES[entry->state]);
  if (entry->result && with_result)
    json_put_verbatim(object, "result", entry->result);
  if (entry->code != RPC_OK)
    json_put(object, "error", rpc_error_object(entry->code, entry->message ? entry->message : ""));
  return object;
}

struct json *job_entry_status(const struct job_entry *entry, bool with_result) {
  return put_status(json_object(), entry, with_result && entry->state == JOB_DONE);
}

struct json *job_entry_stored(const struct job_entry *entry) {
  struct json *line = put_status(stored_object(), entry, true);
  if (entry->key && entry->key_state != JOB_KEY_HELD) {
    json_put_string(line, "former_key", entry->key);
    json_put_string(line, "hold", KEY_STATE_NAMES[entry->key_state]);
  }
  if (entry->has_target)
    position_put(json_put(line, "meant_for", json_object()), entry->target);
  if (entry->stamp)
    json_put_string(line, "stamp", entry->stamp);
  json_put_bool(line, "async", entry->async);
  json_put_string(line, "frailty", RISK_NAMES[entry->restart_risk]);
  json_put_integer(line, "stands_on", entry->durable_at);
  if (entry->params)
    json_put_verbatim(line, "params", entry->params);
  return line;
}

static char *copy_string(const struct json *value) {
  return value ? strdup(json_string(value)) : NULL;
}

enum status job_entry_read(const struct json *line, struct job_entry *entry, struct error *error) {
  const struct json *failure = json_get(line, "error");
  const int state = schema_word_index(STATE_NAMES, json_string(json_get(line, "state")));
  const int restart_risk = schema_word_index(RISK_NAMES, json_string(json_get(line, "frailty")));
  const struct json *former_key = json_get(line, "former_key"),
                    *target = json_get(line, "meant_for");
  const struct json *key = former_key ? former_key : json_get(line, "key");
  const int key_state =
      former_key ? schema_word_index(KEY_STATE_NAMES, json_string(json_get(line, "hold")))
                 : JOB_KEY_HELD;
  *entry = (struct job_entry){
      .state = state,
      .key_state = key_state,
      .has_target = target != NULL,
      .target = {json_int(json_get(target, "trajectory")), json_true(json_get(target, "open"))},
      .restart_risk = restart_risk,
      .async = json_true(json_get(line, "async")),
      .durable_at = json_int(json_get(line, "stands_on")),
      .code = json_int(json_get(failure, "code"))};
  TRY(stored_check_version(line, error));
  TRY(stored_read_count(line, "job", 0x1p53, &entry->id, error));
  TRY(method_find(json_string(json_get(line, "method")), &entry->method, error));
  const bool needs_params = !job_has_ended(entry) || key;
  if (state < 0 || restart_risk < 0 || key_state < 0 || METHODS[entry->method].kind != JOB ||
      (needs_params && !json_get(line, "params")) ||
      (state == JOB_DONE && !json_get(line, "result")))
    return error_set(error, STATUS_INPUT, "a key is missing or damaged");
  entry->key = copy_string(key);
  entry->stamp = copy_string(json_get(line, "stamp"));
  entry->message = copy_string(json_get(failure, "message"));
  entry->params = json_print(json_get(line, "params"));
  entry->result = json_print(json_get(line, "result"));
  return STATUS_OK;
}

struct json *job_entry_params(const struct job_entry *entry) {
  return entry->params ? json_of(entry->params, strlen(entry->params)) : NULL;
}

size_t job_entry_bytes(const struct job_entry *entry) {
  const char *const texts[] = {entry->key, entry->message, entry->params, entry->result};
  size_t bytes = 0;
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    bytes += texts[i] ? strlen(texts[i]) : 0;
  return bytes;
}

void job_entry_clear(struct job_entry *entry) {
  free(entry->key);
  free(entry->message);
  free(entry->stamp);
  free(entry->params);
  free(entry->result);
}
