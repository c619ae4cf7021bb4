/* Turns a finished trajectory into its line of history.jsonl. */
#include "core/model/tolerances.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/stored.h"

#include <math.h>
#include <time.h>

const char *const PHASE_NAMES[PHASE_COUNT] = {
    [PHASE_REFRESH] = "refresh",         [PHASE_ACTION] = "action",
    [PHASE_SOLVER] = "solver",           [PHASE_GAUGE_FORCE] = "gauge_force",
    [PHASE_QUARK_FORCE] = "quark_force", [PHASE_DRIFT] = "drift",
    [PHASE_DECISION] = "decision"};

void stored_put_origin(struct json *record, const struct setup *setup,
                       const struct ensemble *ensemble) {
  json_put_string(record, "build", setup->build);
  json_put_string(record, "backend", backend_name(setup->placements[0].device.backend));
  json_put_string(record, "device", setup->placements[0].device.name);
  json_put(record, "settings", ensemble_settings(ensemble));
}

static void put_solver(struct json *object, const struct ensemble *ensemble,
                       const struct term_info *term) {
  const struct quark_params *quark = &ensemble->quarks[term->quark];
  const bool multigrid = term_takes_multigrid(ensemble, term);
  json_put_string(object, "solver",
                  SOLVER_NAMES[multigrid ? SOLVER_MULTIGRID : quark_solver(quark, SYSTEM_NORMAL)]);
  const struct term_tolerances tolerances = term_tolerances(ensemble, term);
  json_put_number(object, "force_tolerance", tolerances.force);
  json_put_number(object, "heatbath_tolerance", tolerances.heatbath);
}

static void put_terms(struct json *line, const struct snapshot *snapshot,
                      const struct trajectory_record *record) {
  struct force_info forces[MAX_OWN_FORCES];
  const int count = ensemble_forces(&snapshot->ensemble, forces);
  struct term_info terms[MAX_TERMS];
  const int term_count = ensemble_terms(&snapshot->ensemble, terms);
  struct json *by_name = json_put(line, "terms", json_object());
  for (int i = 0; i < snapshot->force_count; i++) {
    const struct term_record *own = &record->terms[i];
    if (i >= count && own->forces == 0) /* only other trajectories have used this label */
      continue;
    struct json *term = json_put(by_name, snapshot->forces[i].name, json_object());
    json_put_number(term, "action_change", own->action_change);
    json_put_integer(term, "count", own->forces);
    json_put_number(term, "l1_max", own->l1_max);
    json_put_number(term, "l2_max", own->l2_max);
    json_put_number(term, "rms_max", own->rms_max);
    json_put_number(term, "l1_mean", own->l1_mean);
    json_put_number(term, "l2_mean", own->l2_mean);
    json_put_number(term, "rms_mean", own->rms_mean);
    json_put_integer(term, "iterations", own->iterations);
    json_put_number(term, "seconds", own->seconds);
    if (i < term_count && terms[i].rung != NO_RUNG)
      put_solver(term, &snapshot->ensemble, &terms[i]);
    if (own->action_poles > 0) {
      json_put_integer(term, "force_poles", own->force_poles);
      json_put_integer(term, "action_poles", own->action_poles);
    }
    if (i >= count || !force_is_group(&forces[i]))
      continue;
    struct json *members = json_put(term, "members", json_array());
    for (int member = 0; member < MAX_TERMS; member++)
      if (forces[i].terms >> member & 1)
        json_put_string(members, NULL, forces[member].name);
  }
}

static void put_interval(struct json *object, const char *key, struct interval interval) {
  json_put_numbers(object, key, (double[]){interval.low, interval.high}, 2);
}

static void put_spectra(struct json *line, const struct ensemble *ensemble,
                        const struct trajectory_record *record) {
  struct json *by_name = NULL;
  for (int q = 0; q < ensemble->quark_count; q++) {
    if (!quark_follows_spectrum(&ensemble->quarks[q]))
      continue;
    if (!by_name) {
      json_put_integer(line, "repeats", record->repeats);
      by_name = json_put(line, "spectra", json_object());
    }
    struct json *quark = json_put(by_name, ensemble->quarks[q].name, json_object());
    put_interval(quark, "start", record->spectra[q].start);
    put_interval(quark, "end", record->spectra[q].end);
    put_interval(quark, "range", record->spectra[q].range);
  }
}

static void put_filtered_links(struct json *line, const struct ensemble *ensemble,
                               const struct trajectory_record *record) {
  bool has_filter = false;
  for (int q = 0; q < ensemble->quark_count; q++)
    has_filter |= quark_has_hisq_links(&ensemble->quarks[q]);
  int64_t count = 0;
  for (int i = 0; i < MAX_FORCES; i++)
    count += record->terms[i].filtered_links;
  if (has_filter)
    json_put_integer(line, "filtered_links", count);
}

static void put_multigrid(struct json *line, const struct ensemble *ensemble,
                          const struct trajectory_record *record) {
  struct json *by_name = NULL;
  for (int q = 0; q < ensemble->quark_count; q++) {
    if (!quark_wants_multigrid(&ensemble->quarks[q], ensemble->lattice))
      continue;
    by_name = by_name ? by_name : json_put(line, "multigrid", json_object());
    json_put(by_name, ensemble->quarks[q].name, result_multigrid(&record->multigrid[q]));
  }
}

static void put_phase(struct json *phases, const char *name, double seconds) {
  json_put_number(json_put(phases, name, json_object()), "seconds", seconds);
}

static void put_provenance(struct json *line, const struct setup *setup) {
  struct json *provenance = json_put(line, "provenance", json_object());
  char stamp[32];
  strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
  json_put_string(provenance, "time", stamp);
  json_put_integer(provenance, "ranks", setup->ranks);
  json_put_ints(provenance, "grid", setup->grid, 4);
  double gpus = 0;
  int64_t cores = 0;
  for (const struct placement *p = setup->placements; p < setup->placements + setup->ranks; p++) {
    const bool on_gpu = p->device.backend == BACKEND_CUDA;
    gpus += on_gpu ? 1.0 / p->sharers : 0;
    cores += on_gpu ? 1 : p->device.threads;
  }
  json_put_integer(provenance, "devices", llround(gpus));
  json_put_integer(provenance, "cores", cores);
  json_put_string(provenance, "slurm_job", setup->slurm_job[0] ? setup->slurm_job : NULL);
}

/* A manual trajectory uses only the order and grouping of the terms, so its record drops the rest
 * of the integrator. */
static void put_manual(struct json *line, const struct ensemble *ensemble,
                       const struct trajectory_record *record, const struct md_steps *steps) {
  struct json *trajectory = json_get(json_get(line, "settings"), "trajectory");
  if (!ensemble_is_smd(ensemble)) /* SMD mixes its fields by the length. */
    json_free(json_take(trajectory, "length"));
  EACH_JSON (level, json_get(trajectory, "levels")) {
    json_free(json_take(level, "integrator"));
    json_free(json_take(level, "steps"));
  }
  json_put_string(line, "decision", ENDING_NAMES[record->judgement.decision]);
  if (record->judgement.extra_dh != 0)
    json_put_number(line, "extra_dh", record->judgement.extra_dh);
  json_put_number(line, "md_time", record->md_time);
  md_steps_put(line, steps, ensemble);
}

struct json *stored_record(const struct setup *setup, const struct snapshot *snapshot,
                           const struct trajectory_record *record, struct overhead overhead,
                           const struct md_steps *steps) {
  struct json *line = stored_object();
  json_put_integer(line, "trajectory", record->trajectory);
  json_put_number(line, "dh", record->dh);
  json_put_bool(line, "accepted", record->accepted);
  json_put_bool(line, "warmup", record->warmup);
  if (record->warmup_judged)
    json_put_integer(line, "step_factor", record->step_factor);
  json_put_bool(line, "manual", steps != NULL);
  json_put_number(line, "plaquette", record->plaquette);
  result_put_checksum(line, "checksum", record->checksum);
  if (record->carried)
    result_put_checksum(line, "carried", record->carried);
  json_put_number(line, "seconds", record->seconds + overhead.measure + overhead.io);
  json_put_number(line, "kinetic_change", record->kinetic_change);
  put_terms(line, snapshot, record);
  put_spectra(line, &snapshot->ensemble, record);
  put_filtered_links(line, &snapshot->ensemble, record);
  put_multigrid(line, &snapshot->ensemble, record);
  struct json *phases = json_put(line, "phases", json_object());
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    put_phase(phases, PHASE_NAMES[phase], record->phase_seconds[phase]);
  put_phase(phases, "measure", overhead.measure);
  put_phase(phases, "io", overhead.io);
  put_provenance(line, setup);

  struct ensemble used = snapshot->ensemble;
  used.trajectory = trajectory_refined(used.trajectory, record->step_factor);
  stored_put_origin(line, setup, &used);
  if (steps)
    put_manual(line, &snapshot->ensemble, record, steps);
  return line;
}

double stored_dynamics_seconds(const struct json *record) {
  double seconds = 0;
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    seconds +=
        json_number(json_get(json_get(json_get(record, "phases"), PHASE_NAMES[phase]), "seconds"));
  return seconds;
}
