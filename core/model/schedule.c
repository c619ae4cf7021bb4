/* Decides which quarks the scheduled measurements take, and when each is due. */
#include "core/model/boundary.h"
#include "core/model/quark_keys.h"

#include <stdio.h>

enum status site_check(const int site[4], const int lattice[4], struct error *error) {
  for (int axis = 0; axis < 4; axis++)
    if (site[axis] >= lattice[axis])
      return error_set(error, STATUS_INPUT, "site[%d]: %d is outside the lattice, where %c < %d",
                       axis, site[axis], "xyzt"[axis], lattice[axis]);
  return STATUS_OK;
}

enum status measurement_place_source(enum measurement kind, struct measurement_params *params,
                                     const struct ensemble *ensemble, struct error *error) {
  if (!key_find(&MEASUREMENT_KINDS[kind].params, NO_VARIANT, "site") ||
      params->sources != KEY_ABSENT)
    return STATUS_OK;
  if (params->site_omitted)
    params->site[3] = ensemble_is_open(ensemble);
  params->site_omitted = false;
  TRY(site_check(params->site, ensemble->lattice, error));
  const int t = params->site[3], last = ensemble->lattice[3] - 1;
  if (ensemble_is_open(ensemble) && (t == 0 || t == last))
    return error_set(error, STATUS_INPUT,
                     "site[3]: %d is on the open boundary, and quarks live on the slices 1 to %d",
                     t, last - 1);
  return STATUS_OK;
}

enum status measurement_check_quark(enum measurement kind, const struct quark_params *quark,
                                    struct error *error) {
  const struct measurement_kind *row = &MEASUREMENT_KINDS[kind];
  char what[NAME_SIZE];
  snprintf(what, sizeof what, "the %s", row->needed_for ? row->needed_for : row->name);
  TRY(quark_require(quark, row->needs, what, error));
  return row->check_quark ? row->check_quark(quark, error) : STATUS_OK;
}

static enum status complete_listed(const struct ensemble *ensemble, enum measurement kind,
                                   struct quark_params *quarks, int index, struct error *error) {
  TRY(quark_resolve(&quarks[index], ensemble, error));
  TRY(quark_check_name(quarks, index + 1, error));
  return measurement_check_quark(kind, &quarks[index], error);
}

/* Adds a sea quark under its own name, whatever else is listed. */
static enum status add_sea_quark(const struct quark_params *quark, struct schedule *schedule,
                                 struct error *error) {
  for (int q = 0; q < schedule->quark_count; q++)
    if (strcmp(schedule->quarks[q].name, quark->name) == 0)
      return schedule->quarks[q].by_name
                 ? STATUS_OK
                 : error_set(error, STATUS_INPUT,
                             "quarks[%d]: the name \"%s\" belongs to a sea quark", q, quark->name);
  if (schedule->quark_count == MAX_QUARKS)
    return error_set(error, STATUS_INPUT, "with the ensemble's own, there are over %d quarks",
                     MAX_QUARKS);
  schedule->quarks[schedule->quark_count] = *quark;
  schedule->quarks[schedule->quark_count++].by_name = true;
  return STATUS_OK;
}

static enum status complete_schedule(struct ensemble *ensemble, enum measurement kind,
                                     struct error *error) {
  const struct measurement_kind *row = &MEASUREMENT_KINDS[kind];
  struct schedule *schedule = &ensemble->measure.schedules[kind];
  if (schedule->given && row->params.check)
    TRY(row->params.check(&schedule->params, error));
  if (schedule->given)
    TRY(measurement_place_source(kind, &schedule->params, ensemble, error));
  else if (row->unasked)
    schedule->params = *row->unasked;
  if (row->subject == SUBJECT_LINKS)
    return STATUS_OK;
  const bool takes_all = schedule->given && schedule->quark_count == 0 && !row->weighs;
  for (int q = 0; q < ensemble->quark_count && takes_all; q++)
    if (!(row->needs & ~quark_family(&ensemble->quarks[q])->features))
      TRY(add_sea_quark(&ensemble->quarks[q], schedule, error));
  for (int q = 0; q < schedule->quark_count; q++)
    TRY(error_prefix(error, complete_listed(ensemble, kind, schedule->quarks, q, error),
                     "quarks[%d]", q));
  for (int q = 0; q < ensemble->quark_count && row->weighs; q++)
    if (row->weighs(&ensemble->quarks[q]))
      TRY(add_sea_quark(&ensemble->quarks[q], schedule, error));
  if (schedule->given && schedule->quark_count == 0)
    return error_set(error, STATUS_INPUT, "the ensemble has no %s, so \"quarks\" must list some",
                     row->weighs                 ? "quark that needs this weight"
                     : ensemble->quark_count > 0 ? "quark of a kind that has it"
                                                 : "quarks");
  return STATUS_OK;
}

enum status measure_complete(struct ensemble *ensemble, struct error *error) {
  char names[MEASUREMENT_COUNT * NAME_SIZE] = "";
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const char *name = MEASUREMENT_KINDS[kind].name;
    TRY(error_prefix(error, complete_schedule(ensemble, kind, error), "measure.%s", name));
    const size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s\"%s\"",
             kind == 0                      ? ""
             : kind + 1 < MEASUREMENT_COUNT ? ", "
                                            : " or ",
             name);
  }
  if (!measure_is_given(&ensemble->measure) && ensemble->measure.every > 0)
    return error_set(error, STATUS_INPUT, "measure: nothing is to be measured; add %s", names);
  return STATUS_OK;
}

bool measure_is_given(const struct measure_params *measure) {
  bool given = false;
  for (int kind = 0; kind < MEASUREMENT_COUNT; kind++)
    given |= measure->schedules[kind].given;
  return given;
}

int measurement_every(const struct measure_params *measure, enum measurement kind) {
  const int own = measure->schedules[kind].every;
  return own == KEY_ABSENT ? measure->every : own;
}

static bool is_on_schedule(const struct measure_params *measure, enum measurement kind,
                           int trajectory) {
  const int every = measurement_every(measure, kind);
  return every > 0 && trajectory % every == 0;
}

/* Users switch a weight off with "every": 0. */
static bool is_active_weight(const struct measure_params *measure, enum measurement kind) {
  const struct schedule *schedule = &measure->schedules[kind];
  return MEASUREMENT_KINDS[kind].weighs && schedule->quark_count > 0 &&
         (!schedule->given || schedule->every != 0);
}

bool measurement_is_due(const struct ensemble *ensemble, enum measurement kind, int trajectory) {
  if (!is_active_weight(&ensemble->measure, kind))
    return is_on_schedule(&ensemble->measure, kind, trajectory);
  bool due = ensemble_saves(ensemble, trajectory);
  for (enum measurement any = 0; any < MEASUREMENT_COUNT; any++)
    due |= is_on_schedule(&ensemble->measure, any, trajectory);
  return due;
}

bool measurement_is_scheduled(const struct ensemble *ensemble, enum measurement kind) {
  /* Every interval divides 0. */
  return measurement_is_due(ensemble, kind, 0) ||
         (is_active_weight(&ensemble->measure, kind) && ensemble->save.every > 0);
}

bool ensemble_measures(const struct ensemble *ensemble) {
  bool measures = measure_is_given(&ensemble->measure);
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++)
    measures |= measurement_is_scheduled(ensemble, kind);
  return measures;
}
