#include "proto/rpc/method_readers.h"

#include "proto/ensemble/ensemble_file.h"
#include "proto/ensemble/file_keys.h"
#include "proto/rpc/field_keys.h"

#include <stdlib.h>
#include <string.h>

enum status read_range(const struct reading *in) {
  const struct json *to = json_get(in->params, "to");
  in->request->to = to && json_number(to) < MAX_TRAJECTORY ? json_int(to) : MAX_TRAJECTORY;
  return STATUS_OK;
}

enum status read_topics(const struct reading *in) {
  EACH_JSON (topic, json_get(in->params, "topics"))
    in->request->topics |= 1U << schema_word_index(TOPIC_NAMES, json_string(topic));
  return STATUS_OK;
}

enum status read_job_id(const struct reading *in) {
  in->request->job = (int64_t)json_number(json_get(in->params, "job"));
  return STATUS_OK;
}

/* No table has checked the keys of `settings`, and looking them up takes quadratic time. */
static enum status read_settings(const struct reading *in) {
  in->request->settings = json_get(in->params, "settings");
  char *text = json_print(in->request->settings);
  const bool too_large = text && strlen(text) > MAX_SETTINGS_BYTES;
  free(text);
  if (too_large)
    return error_set(in->error, STATUS_INPUT, "settings: larger than %d bytes", MAX_SETTINGS_BYTES);
  return STATUS_OK;
}

/* The settings are tried now, so that a mistake is reported before the job's turn has come. */
enum status read_configure(const struct reading *in) {
  TRY(read_settings(in));
  return ensemble_amend(in->ensemble, in->request->settings, 0, &(struct ensemble){0}, in->error);
}

enum status check_new_settings(const struct reading *in) {
  struct ensemble amended;
  TRY(ensemble_amend(in->ensemble, in->request->settings, 0, &amended, in->error));
  return error_prefix(in->error, ensemble_check_tolerances(&amended, in->ensemble, in->error),
                      "settings");
}

enum status read_replay(const struct reading *in) {
  TRY(read_settings(in));
  if (!in->request->kick && in->request->summary.needs.writes)
    return error_set(in->error, STATUS_INPUT,
                     "kick: it is missing, and says which fields to leave");
  return STATUS_OK;
}

enum status read_begin(const struct reading *in) {
  if (json_number(json_get(in->params, "trajectory")) == 0)
    return error_set(in->error, STATUS_INPUT, "trajectory: the first that can be opened is 1");
  return STATUS_OK;
}

enum status read_kick(const struct reading *in) {
  return error_prefix(in->error,
                      request_read_terms(json_get(in->params, "terms"), in->ensemble,
                                         &in->request->terms, in->error),
                      "terms");
}

enum status read_end(const struct reading *in) {
  const struct json *extra = json_get(in->params, "extra_dh");
  if (!in->request->summary.discards)
    in->request->judgement = judgement_read(in->params);
  else if (extra)
    return error_set(in->error, STATUS_INPUT, "extra_dh: a discarded trajectory has no dH");
  return STATUS_OK;
}

enum status check_gauge_save(const struct reading *in) {
  return save_complete(&in->request->write, in->error);
}

enum status read_measurement(const struct reading *in) {
  struct request *request = in->request;
  const struct measurement_kind *row = METHODS[request->method].measurement;
  request->measurement = row - MEASUREMENT_KINDS;
  TRY(schema_read(&row->params, in->params, "", &request->measure, in->error));
  TRY(measurement_place_source(request->measurement, &request->measure, in->ensemble, in->error));
  return error_prefix(in->error,
                      measurement_check_quark(request->measurement, &request->quark, in->error),
                      "quark");
}

enum status check_clover_term(const struct reading *in) {
  return error_prefix(
      in->error,
      quark_require(&in->request->quark, FEATURE_CLOVER_TERM, "the clover term", in->error),
      "quark");
}

enum status read_multigrid_setup(const struct reading *in) {
  TRY(error_prefix(
      in->error, quark_require(&in->request->quark, FEATURE_WILSON_SOLVERS, "multigrid", in->error),
      "quark"));
  struct multigrid_plan *plan = &in->request->plan;
  for (int i = 0; i < MAX_MULTIGRID_LEVELS - 1; i++) {
    const struct json *block = json_get(in->params, PLAN_KEYS[i].block),
                      *extent = json_first(block);
    for (int mu = 0; mu < 4; mu++, extent = json_next(extent))
      plan->levels[i].block[mu] = json_int(extent ? extent : block);
  }
  /* Only the job completes the plan, since the ensemble's blocks may change before it runs. */
  struct multigrid_plan trial = *plan;
  return plan_complete_for(&trial, in->ensemble, in->error);
}

enum status read_force_term(const struct reading *in) {
  struct json *list = json_array();
  json_put(list, NULL, json_copy(json_get(in->params, "term")));
  const enum status status = request_read_terms(list, in->ensemble, &in->request->terms, in->error);
  json_free(list);
  return error_prefix(in->error, status, "term");
}

/* Requires the list of each of the `keys` to be as long as that of `other`. */
static enum status check_lengths(const struct reading *in, const char *const *keys,
                                 const char *other) {
  const int wanted = list_length(json_get(in->params, other));
  for (; *keys; keys++) {
    const int length = list_length(json_get(in->params, *keys));
    if (length != wanted)
      return error_set(in->error, STATUS_INPUT, "%s: its length is %d, but that of %s is %d", *keys,
                       length, other, wanted);
  }
  return STATUS_OK;
}

enum status check_solve(const struct reading *in) {
  if (!json_get(in->params, "shifts"))
    return check_lengths(in, WORDS("out"), "in");
  if (list_length(json_get(in->params, "in")) != 1)
    return error_set(in->error, STATUS_INPUT, "in: with shifts its length must be 1");
  if (in->request->solver == SOLVER_BICGSTAB)
    return error_set(in->error, STATUS_INPUT,
                     "solver: shifts are solved by multi-shift CG, not by \"bicgstab\"");
  if (in->request->fields.dagger)
    return error_set(in->error, STATUS_INPUT, "dagger: it has no meaning with shifts");
  return check_lengths(in, WORDS("shifts"), "out");
}

enum status read_caxpy(const struct reading *in) {
  in->request->fields.triangle =
      1 + schema_word_index(TRIANGLE_TYPE.choices, json_string(json_get(in->params, "triangular")));
  TRY(check_lengths(in, WORDS("a"), "x"));
  const int columns = list_length(json_get(in->params, "y"));
  int j = 0;
  for (const struct json *row = json_first(json_get(in->params, "a")); row;
       row = json_next(row), j++)
    if (json_count(row) != columns)
      return error_set(in->error, STATUS_INPUT,
                       "a[%d]: its length is %d, but that of y is %d; a is indexed [j][i], for x_j "
                       "and y_i",
                       j, json_count(row), columns);
  return STATUS_OK;
}

enum status read_caxpyz(const struct reading *in) {
  TRY(check_lengths(in, WORDS("w"), "y"));
  return read_caxpy(in);
}

enum status check_axpy_bzpcx(const struct reading *in) {
  return check_lengths(in, WORDS("w", "a", "b", "c"), "y");
}

enum status check_caxpy_bxpz(const struct reading *in) {
  return check_lengths(in, WORDS("a", "b"), "x");
}

enum status check_blas_dot(const struct reading *in) {
  const bool x = json_get(in->params, "x"), y = json_get(in->params, "y"),
             a = json_get(in->params, "a"), b = json_get(in->params, "b");
  if (x != y || a != b || x == a)
    return error_set(in->error, STATUS_INPUT, "give the two lists as x and y, or as a and b");
  return STATUS_OK;
}
