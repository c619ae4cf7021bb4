#include "proto/rpc/request.h"

#include "proto/ensemble/ensemble_file.h"

#include <stdlib.h>

/* This is the default for eofa_action and dsdr_action. The table has none, since other operators
 * refuse the key. */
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

static enum status complete_quark(const struct reading *in) {
  struct request *request = in->request;
  TRY(error_prefix(in->error, quark_resolve(&request->quark, in->ensemble, in->error), "quark"));
  request->fields.ls = quark_ls(&request->quark);
  if (request->solver > SOLVER_AUTO)
    request->quark.solver = request->solver;
  return quark_check_solver(&request->quark, in->error);
}

/* Lets the rows fill the request, and completes the keys that several methods share. */
static enum status read_rows(const struct reading *in) {
  struct request *request = in->request;
  const struct json *params = in->params;
  /* A guard that nothing is checked against would give false comfort. */
  if (request->summary.guarded && !request->summary.needs.links)
    return error_set(in->error, STATUS_INPUT,
                     "%s: it guards the chain's own links, and this job uses only named fields",
                     json_get(params, "trajectory") ? "trajectory" : "open");
  TRY(schema_read_given(METHODS[request->method].params, params, request, in->error));
  if (json_get(params, "quark"))
    TRY(complete_quark(in));
  TRY(field_request_complete_type(&request->fields, in->error));
  /* A staggered quark has colour vectors in place of spinors. */
  int *kind = &request->fields.kind;
  if (json_get(params, "quark") && quark_is_staggered(&request->quark) &&
      (*kind == FIELD_SPINOR || *kind == NOT_GIVEN))
    *kind = FIELD_COLOUR;
  return STATUS_OK;
}

enum status request_read(enum method method, struct json *params, const struct ensemble *ensemble,
                         struct request *request, struct error *error) {
  const struct type type = method_params(method);
  *request = (struct request){
      .method = method,
      .recompute = -1,
      .tolerance = ACTION_TOLERANCE,
      .fields = {.kind = NOT_GIVEN, .parity = NOT_GIVEN, .precision = NOT_GIVEN, .ls = NOT_GIVEN}};
  TRY(schema_check(&type, params, error));
  request->fits_table = true;
  request->async = json_true(json_get(params, "async"));
  snprintf(request->key, sizeof request->key, "%s", json_string(json_get(params, "key")));
  json_free(json_take(params, "async"));
  json_free(json_take(params, "key"));
  request->summary = job_summary_read(method, params);
  const struct reading reading = {params, ensemble, request, error};
  TRY(read_rows(&reading));
  if (METHODS[method].read)
    TRY(METHODS[method].read(&reading));
  return field_request_read_lists(&METHODS[method].fields, params, &request->fields, error);
}

void request_free(struct request *request) {
  job_summary_free(&request->summary);
  free(request->fields.lists);
}
