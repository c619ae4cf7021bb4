#include "proto/rpc/results.h"

#include "proto/ensemble/ensemble_file.h"

#include <inttypes.h>
#include <math.h>

void result_put_checksum(struct json *parent, const char *key, uint64_t checksum) {
  char digits[17];
  snprintf(digits, sizeof digits, "%016" PRIx64, checksum);
  json_put_string(parent, key, digits);
}

struct chain_summary chain_summary_after(const struct chain_summary *before,
                                         const struct trajectory_record *record) {
  const bool forced = record->judgement.decision != DECIDE_METROPOLIS;
  const bool judged = !record->warmup && !forced;
  return (struct chain_summary){.trajectory = record->trajectory,
                                .plaquette = record->plaquette,
                                .checksum = record->checksum,
                                .judged = before->judged + judged,
                                .accepted = before->accepted + (judged && record->accepted),
                                .rejections = record->accepted ? 0 : before->rejections + !forced};
}

struct json *result_chain_summary(const struct chain_summary *summary) {
  struct json *result = json_object();
  json_put_integer(result, "trajectory", summary->trajectory);
  json_put_number(result, "plaquette", summary->plaquette);
  result_put_checksum(result, "checksum", summary->checksum);
  json_put_number(result, "acceptance",
                  summary->judged > 0 ? (double)summary->accepted / summary->judged : 1);
  return result;
}

static void put_progress(struct json *status, const struct snapshot *snapshot,
                         const struct activity *activity) {
  if (!activity->job) {
    json_put_null(status, "progress");
    return;
  }
  struct json *progress = json_put(status, "progress", json_object());
  json_put_integer(progress, "job", activity->job);
  json_put_string(progress, "method", METHODS[activity->method].name);
  if (activity->method != METHOD_HMC_RUN)
    return;
  const double fraction = (double)snapshot->forces_done / (double)snapshot->forces_per_trajectory;
  const double left = fmax(activity->until - snapshot->summary.trajectory - fraction, 0);
  json_put_integer(progress, "from", activity->from);
  json_put_integer(progress, "until", activity->until);
  json_put_number(progress, "fraction", fraction);
  json_put_number(progress, "seconds_left", left * snapshot->trajectory_seconds);
}

static void put_open_trajectory(struct json *status, const struct snapshot *snapshot,
                                const struct activity *activity) {
  const struct manual_progress *manual = &snapshot->manual;
  json_put_bool(status, "open", manual->open);
  if (!manual->open) {
    json_put_null(status, "open_trajectory");
    return;
  }
  struct json *open = json_put(status, "open_trajectory", json_object());
  json_put_integer(open, "trajectory", snapshot->summary.trajectory + 1);
  json_put_integer(open, "next_step", manual->next_step);
  json_put_number(open, "md_time", manual->md_time);
  json_put_number(open, "age_seconds", fmax(round(10 * (activity->now - manual->begun)), 0) / 10);
  json_put_number(open, "idle_seconds",
                  activity->job ? 0 : fmax(round(10 * (activity->now - manual->stepped)), 0) / 10);
  json_put_string(open, "broken", activity->why_broken[0] ? activity->why_broken : NULL);
}

char *result_print_devices(const struct setup *setup) {
  struct json *devices = json_array();
  for (int rank = 0; rank < setup->ranks; rank++) {
    const struct placement *placement = &setup->placements[rank];
    struct json *device = json_put(devices, NULL, json_object());
    json_put_integer(device, "rank", rank);
    json_put_string(device, "host", placement->host);
    json_put_string(device, "name", placement->device.name);
    json_put_string(device, "place", placement->device.place);
    json_put_integer(device, "threads", placement->device.threads);
    json_put_integer(device, "sharers", placement->sharers);
  }
  return json_print_and_free(devices);
}

static void put_setup(struct json *status, const struct setup *setup) {
  json_put_ints(status, "lattice", setup->file->lattice, 4);
  json_put_integer(status, "ranks", setup->ranks);
  json_put_ints(status, "grid", setup->grid, 4);
  json_put_string(status, "backend", backend_name(setup->placements[0].device.backend));
  json_put_verbatim(status, "devices", setup->devices);
  json_put_bool(status, "read_only", setup->read_only);
  json_put_string(status, "version", HMCD_VERSION);
  json_put_string(status, "build", setup->build);
}

struct json *result_status(const struct setup *setup, const struct snapshot *snapshot,
                           const struct activity *activity) {
  struct json *status = result_chain_summary(&snapshot->summary);
  const char *state = activity->job || activity->queued > 0 ? "running" : "idle";
  json_put_string(status, "state", activity->stopping ? "stopping" : state);
  put_open_trajectory(status, snapshot, activity);
  json_put_integer(status, "queue", activity->queued);
  put_progress(status, snapshot, activity);
  json_put_number(status, "walltime_left", activity->walltime_left);
  json_put_number(status, "stalled_seconds", activity->stalled_seconds);
  struct json *memory = json_put(status, "memory", json_object());
  json_put_integer(memory, "allocated_bytes", (int64_t)snapshot->counters.allocated_bytes);
  json_put_integer(memory, "spare_bytes", (int64_t)snapshot->spare_bytes);
  json_put_integer(memory, "allocations", (int64_t)snapshot->counters.allocations);
  json_put_integer(memory, "transferred_bytes", (int64_t)snapshot->counters.transferred_bytes);
  json_put_string(status, "name", snapshot->ensemble.name);
  put_setup(status, setup);
  return status;
}

struct json *result_force(const struct force_event *force) {
  struct json *object = json_object();
  json_put_number(object, "l1", force->l1);
  json_put_number(object, "l2", force->l2);
  json_put_number(object, "rms", force->rms);
  json_put_number(object, "norm2", force->norm2);
  return object;
}

static struct json *force_to_json(const struct force_event *force) {
  struct json *object = result_force(force);
  json_put_number(object, "dt", force->dt);
  return object;
}

struct json *result_force_event(const char *term, const struct force_event *force) {
  struct json *object = force_to_json(force);
  json_put_string(object, "term", term);
  json_put_number(object, "md_time", force->md_time);
  json_put_integer(object, "iterations", force->iterations);
  json_put_number(object, "seconds", force->seconds);
  return object;
}

void result_put_force_stats(struct json *term, const struct force_stats *stats) {
  const double kicks = fmax((double)stats->count, 1);
  json_put_integer(term, "count", stats->count);
  json_put_number(term, "l1_mean", stats->l1.sum / kicks);
  json_put_number(term, "l1_max", stats->l1.max);
  json_put_number(term, "l2_mean", stats->l2.sum / kicks);
  json_put_number(term, "l2_max", stats->l2.max);
  json_put_number(term, "rms_mean", stats->rms.sum / kicks);
  json_put_number(term, "rms_max", stats->rms.max);
  json_put_integer(term, "iterations", stats->iterations);
  json_put_number(term, "seconds", stats->seconds);
}

struct json *result_forces(const struct snapshot *snapshot) {
  struct json *result = json_object(), *by_name = json_put(result, "terms", json_object());
  for (const struct force_stats *stats = snapshot->forces;
       stats < snapshot->forces + snapshot->force_count; stats++)
    result_put_force_stats(json_put(by_name, stats->name, force_to_json(&stats->latest)), stats);
  return result;
}

struct json *result_kick(const struct snapshot *snapshot, uint64_t kicked) {
  struct json *result = json_object(), *by_name = json_put(result, "terms", json_object());
  const struct kick_order order = ensemble_kicks(&snapshot->ensemble, kicked);
  for (int i = 0; i < order.count; i++) {
    const struct force_stats *force = &snapshot->forces[order.kicks[i].force];
    json_put_integer(json_put(by_name, force->name, force_to_json(&force->latest)), "iterations",
                     force->latest.iterations);
  }
  return result;
}

static struct json *round_trip_to_json(const struct round_trip *trip) {
  struct json *object = json_object();
  json_put_number(object, "dh", trip->dh);
  json_put_integer(object, "iterations", trip->iterations);
  struct json *reversibility = json_put(object, "reversibility", json_object());
  json_put_number(reversibility, "h_error", trip->h_error);
  json_put_number(reversibility, "link_error", trip->link_error);
  json_put_number(reversibility, "momentum_error", trip->momentum_error);
  return object;
}

struct json *result_check(const struct ensemble *ensemble, const struct check_report *report) {
  struct json *result = round_trip_to_json(&report->trip);
  if (report->guesses)
    json_put(result, "without_guesses", round_trip_to_json(&report->without_guesses));
  struct term_info terms[MAX_TERMS];
  const int count = ensemble_terms(ensemble, terms);
  struct json *by_name = json_put(result, "terms", json_object());
  for (int i = 0; i < count; i++) {
    struct json *term = json_put(by_name, terms[i].name, json_object());
    json_put_number(term, "analytic", report->terms[i].analytic);
    json_put_number(term, "numeric", report->terms[i].numeric);
    json_put_number(term, "relative_error", report->terms[i].relative_error);
  }
  return result;
}

struct json *result_energy(const struct ensemble *ensemble, const struct energy *energy) {
  struct json *result = json_object();
  json_put_number(result, "h", energy->h);
  json_put_number(result, "kinetic", energy->kinetic);
  struct term_info terms[MAX_TERMS];
  const int count = ensemble_terms(ensemble, terms);
  struct json *by_name = json_put(result, "terms", json_object());
  for (int i = 0; i < count; i++)
    json_put_number(by_name, terms[i].name, energy->terms[i]);
  return result;
}

struct json *result_settings(const struct ensemble *ensemble) {
  struct json *settings = ensemble_settings(ensemble), *file = ensemble_to_json(ensemble);
  for (const char *const *key = WORDS("multigrid", "name", "warmup", "save", "measure"); *key;
       key++)
    if (json_get(file, *key))
      json_set(settings, *key, json_take(file, *key));
  json_free(file);
  return settings;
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
