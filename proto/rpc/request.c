#include "proto/rpc/request.h"

#include "core/model/ensemble_keys.h"
#include "proto/ensemble/ensemble_file.h"

#include <stdlib.h>

/* This is the default for eofa_action. The table has none, since other operators refuse the key. */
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

struct judgement judgement_read(const struct json *object) {
  const int decision = schema_word_index(ENDING_NAMES, json_string(json_get(object, "decision")));
  const struct json *extra = json_get(object, "extra_dh");
  return (struct judgement){decision < 0 ? DECIDE_METROPOLIS : decision,
                            extra ? json_number(extra) : 0};
}

static enum status read_quark(const struct reading *in) {
  struct request *request = in->request;
  const struct json *quark = json_get(in->params, "quark"),
                    *solver = json_get(in->params, "solver");
  request->fields.ls = NOT_GIVEN;
  if (!quark)
    return STATUS_OK;
  TRY(schema_read(&ANY_QUARK_TYPE, quark, "quark", &request->quark, in->error));
  TRY(error_prefix(in->error, quark_resolve(&request->quark, in->ensemble, in->error), "quark"));
  request->fields.ls = quark_ls(&request->quark);
  const int chosen = schema_word_index(SOLVER_NAMES, json_string(solver));
  if (chosen > SOLVER_AUTO)
    request->quark.solver = chosen;
  return quark_check_solver(&request->quark, in->error);
}

/* Reads the keys that mean the same for every method that has them. */
static enum status read_shared_keys(const struct reading *in) {
  struct request *request = in->request;
  const struct json *params = in->params, *tolerance = json_get(params, "tolerance");
  /* A guard that nothing is checked against would give false comfort. */
  if (request->summary.guarded && !request->summary.needs.links)
    return error_set(in->error, STATUS_INPUT,
                     "%s: it guards the chain's own links, and this job uses only named fields",
                     json_get(params, "trajectory") ? "trajectory" : "open");
  request->dt = json_number(json_get(params, "dt"));
  request->tolerance = tolerance ? json_number(tolerance) : ACTION_TOLERANCE;
  request->fields.coeff = json_number(json_get(params, "coeff"));
  request->fields.dagger = json_true(json_get(params, "dagger"));
  snprintf(request->file, sizeof request->file, "%s", json_string(json_get(params, "file")));
  snprintf(request->gauge, sizeof request->gauge, "%s", json_string(json_get(params, "gauge")));
  TRY(read_quark(in));
  return field_request_read_type(params, &request->fields, in->error);
}

enum status request_read(enum method method, struct json *params, const struct ensemble *ensemble,
                         struct request *request, struct error *error) {
  const struct type type = method_params(method);
  *request = (struct request){.method = method};
  TRY(schema_check(&type, params, error));
  request->fits_table = true;
  request->async = json_true(json_get(params, "async"));
  snprintf(request->key, sizeof request->key, "%s", json_string(json_get(params, "key")));
  json_free(json_take(params, "async"));
  json_free(json_take(params, "key"));
  request->summary = job_summary_read(method, params);
  const struct reading reading = {params, ensemble, request, error};
  TRY(read_shared_keys(&reading));
  if (METHODS[method].read)
    TRY(METHODS[method].read(&reading));
  return field_request_read_lists(&METHODS[method].fields, params, &request->fields, error);
}

void request_free(struct request *request) {
  job_summary_free(&request->summary);
  free(request->fields.lists);
}
