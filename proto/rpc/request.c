#include "proto/rpc/request.h"

#include "proto/ensemble/ensemble_file.h"
#include "proto/ensemble/ensemble_keys.h"
#include "proto/ensemble/file_keys.h"
#include "proto/ensemble/measure_keys.h"
#include "proto/rpc/multigrid_keys.h"
#include "proto/ensemble/quark_object.h"

#include <stdlib.h>
#include <string.h>

/* Of eofa_action, whose key has no default in the table since other operators refuse it. */
static const double ACTION_TOLERANCE = 1e-12;

enum status request_read_terms(const struct json *names, const struct ensemble *ensemble,
                               uint64_t *mask, struct error *error) {
  if (!names) {
    struct term_info terms[MAX_TERMS];
    *mask = UINT64_MAX >> (64 - ensemble_terms(ensemble, terms));
    return STATUS_OK;
  }
  int indices[MAX_TERMS], count;
  return ensemble_read_terms(ensemble, names, indices, &count, mask, error);
}

static enum status read_term(const struct json *name, const struct ensemble *ensemble,
                             uint64_t *mask, struct error *error) {
  struct json *list = json_array();
  json_put(list, NULL, json_copy(name));
  *mask = 0;
  const enum status status = request_read_terms(list, ensemble, mask, error);
  json_free(list);
  return status;
}

static enum status read_solver(const struct json *params, struct quark_params *quark,
                               struct error *error) {
  const struct json *solver = json_get(params, "solver");
  if (schema_word_index(SOLVER_NAMES, json_string(solver)) <= SOLVER_AUTO)
    return STATUS_OK;
  TRY(quark_set_solver(quark, solver, error));
  if (quark->solver == SOLVER_BICGSTAB && json_get(params, "shifts"))
    return error_set(error, STATUS_INPUT,
                     "solver: shifts are solved by multi-shift CG, not by \"bicgstab\"");
  return STATUS_OK;
}

static void read_job_keys(struct json *params, struct request *request) {
  struct json *async = json_take(params, "async"), *key = json_take(params, "key");
  request->async = json_true(async);
  snprintf(request->key, sizeof request->key, "%s", json_string(key));
  json_free(async);
  json_free(key);
  if (json_get(params, "job"))
    request->job = (int64_t)json_number(json_get(params, "job"));
  for (const struct json *topic = json_first(json_get(params, "topics")); topic;
       topic = json_next(topic))
    request->topics |= 1U << schema_word_index(TOPIC_NAMES, json_string(topic));
}

static enum status read_settings(const struct json *settings, const struct ensemble *ensemble,
                                 struct request *request, struct error *error) {
  request->settings = settings;
  /* No table has checked its keys, and looking them up takes quadratic time. */
  char *text = json_print(settings);
  const bool too_large = text && strlen(text) > MAX_SETTINGS_BYTES;
  free(text);
  if (too_large)
    return error_set(error, STATUS_INPUT, "settings: larger than %d bytes", MAX_SETTINGS_BYTES);
  if (request->method != METHOD_HMC_CONFIGURE)
    return STATUS_OK;
  /* Only so that a slip is told at once, and not when the job's turn has come. */
  return ensemble_amend(ensemble, settings, 0, &(struct ensemble){0}, error);
}

enum status request_check_new(const struct request *request, const struct ensemble *ensemble,
                              struct error *error) {
  if (request->method != METHOD_HMC_CONFIGURE)
    return STATUS_OK;
  struct ensemble amended;
  TRY(ensemble_amend(ensemble, request->settings, 0, &amended, error));
  return error_prefix(error, ensemble_check_tolerances(&amended, ensemble, error), "settings");
}

/* A guard that nothing is checked against would give false comfort. */
static enum status check_guard(const struct request *request, const struct json *params,
                               struct error *error) {
  struct position wanted;
  if (!job_guard(request->method, params, &wanted))
    return STATUS_OK;
  if (!request->needs.links)
    return error_set(error, STATUS_INPUT,
                     "%s: it guards the chain's own links, and this job uses only named fields",
                     json_get(params, "trajectory") ? "trajectory" : "open");
  if (request->method == METHOD_MD_BEGIN && request->trajectory == 0)
    return error_set(error, STATUS_INPUT, "trajectory: the first that can be opened is 1");
  return STATUS_OK;
}

static enum status read_ending(const struct json *params, struct request *request,
                               struct error *error) {
  const struct json *decision = json_get(params, "decision"), *extra = json_get(params, "extra_dh");
  const int ending = decision ? schema_word_index(ENDING_NAMES, json_string(decision)) : 0;
  request->discards = ending == END_DISCARD;
  if (request->discards && extra)
    return error_set(error, STATUS_INPUT, "extra_dh: a discarded trajectory has no dH");
  if (!request->discards)
    request->judgement = (struct judgement){ending, extra ? json_number(extra) : 0};
  return STATUS_OK;
}

enum status request_read(enum method method, struct json *params, const struct ensemble *ensemble,
                         struct request *request, struct error *error) {
  const struct type type = method_params(method);
  TRY(schema_check(&type, params, error));

  memset(request, 0, sizeof *request);
  request->method = method;
  request->suits_table = true;
  read_job_keys(params, request);
  request->needs = job_needs(method, params);
  TRY(read_ending(params, request, error));
  TRY(read_settings(json_get(params, "settings"), ensemble, request, error));
  request->trajectory = json_int(json_get(params, "trajectory"));
  TRY(check_guard(request, params, error));
  request->last = json_int(json_get(params, "last"));
  request->kick = json_int(json_get(params, "kick"));
  request->from = json_int(json_get(params, "from"));
  const struct json *to = json_get(params, "to");
  request->to = to && json_number(to) < MAX_TRAJECTORY ? json_int(to) : MAX_TRAJECTORY;
  request->until = json_int(json_get(params, "until"));
  request->step = json_int(json_get(params, "step"));
  request->dt = json_number(json_get(params, "dt"));
  const struct json *tolerance = json_get(params, "tolerance");
  request->tolerance = tolerance ? json_number(tolerance) : ACTION_TOLERANCE;
  snprintf(request->file, sizeof request->file, "%s", json_string(json_get(params, "file")));
  snprintf(request->gauge, sizeof request->gauge, "%s", json_string(json_get(params, "gauge")));

  TRY(error_prefix(error,
                   request_read_terms(json_get(params, "terms"), ensemble, &request->terms, error),
                   "terms"));
  if (json_get(params, "term"))
    TRY(error_prefix(error, read_term(json_get(params, "term"), ensemble, &request->terms, error),
                     "term"));
  TRY(site_read(json_get(params, "site"), ensemble->lattice, request->site, error));
  const struct json *point = json_get(json_get(params, "fill"), "point");
  TRY(error_prefix(
      error,
      site_read(json_get(point, "site"), ensemble->lattice, request->fields.fill.site, error),
      "fill.point"));
  if (json_get(params, "format"))
    TRY(file_write_options(params, &request->write, error));
  request->flow = flow_params_read(params);
  request->trials = json_int(json_get(params, "trials"));
  request->recompute = json_get(params, "recompute") ? json_int(json_get(params, "recompute")) : -1;
  request->read = file_read_options(params);
  if (json_get(params, "quark"))
    TRY(error_prefix(error,
                     quark_read_any(json_get(params, "quark"), ensemble, &request->quark, error),
                     "quark"));
  TRY(read_solver(params, &request->quark, error));
  TRY(stout_read(json_get(params, "stout"), &request->stout, error));
  if (request->quark.kind != QUARK_CLOVER &&
      (method == METHOD_MEASURE_LOGDET || method == METHOD_SIGMA_TRACE))
    return error_set(error, STATUS_INPUT, "quark: the kind \"mobius\" has no clover term");
  if (request->quark.kind != QUARK_CLOVER && method == METHOD_MULTIGRID_SETUP)
    return error_set(error, STATUS_INPUT, "quark: multigrid needs the kind \"clover\"");
  if (method == METHOD_MEASURE_SIGN)
    TRY(error_prefix(error, sign_check_quark(&request->quark, error), "quark"));
  if (method == METHOD_MULTIGRID_SETUP)
    TRY(multigrid_plan_read(params, ensemble->lattice, &request->plan, error));
  if (method == METHOD_OPERATOR_APPLY)
    TRY(operator_request_read(params, &request->quark, &request->op, error));
  request->fields.ls = json_get(params, "quark") ? quark_ls(&request->quark) : NOT_GIVEN;
  return field_request_read(method, params, &request->fields, error);
}
