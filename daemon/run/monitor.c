#include "daemon/run/monitor.h"

#include "core/io/carried_file.h"
#include "daemon/log.h"
#include "proto/rundir/history.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REJECTIONS_TO_WARN = 10 };

static void add_norm(struct norm_stats *stats, double norm) {
  stats->sum += norm;
  stats->max = fmax(stats->max, norm);
}

enum status monitor_force_index(struct run *run, const char *label, int *index,
                                struct error *error) {
  struct snapshot *snapshot = &run->snapshot;
  for (*index = 0; *index < snapshot->force_count; ++*index)
    if (strcmp(snapshot->forces[*index].name, label) == 0)
      return STATUS_OK;
  if (*index == MAX_FORCES)
    return error_set(error, STATUS_INPUT,
                     "label: \"%s\" would exceed the limit of %d terms and labels", label,
                     MAX_FORCES);
  /* The label is counted once its first force is reported. */
  snprintf(snapshot->forces[*index].name, TERM_NAME_SIZE, "%s", label);
  return STATUS_OK;
}

static void on_force(void *context, const struct force_event *force) {
  struct run *run = context;
  struct force_stats *stats = &run->snapshot.forces[force->term];
  run->snapshot.force_count += force->term == run->snapshot.force_count;
  stats->latest = *force;
  stats->count++;
  stats->iterations += force->iterations;
  stats->seconds += force->seconds;
  add_norm(&stats->l1, force->l1);
  add_norm(&stats->l2, force->l2);
  add_norm(&stats->rms, force->rms);
  run->snapshot.forces_done++;
  const int trajectory = run->snapshot.summary.trajectory + 1;
  journal_add_force(&run->journal, stats->name, force, trajectory);
  mailbox_publish(&run->mailbox, &run->snapshot);
  if (!mailbox_has_subscribers(&run->mailbox, TOPIC_FORCE))
    return;
  struct json *params = result_force_event(stats->name, force);
  json_put_integer(params, "trajectory", trajectory);
  mailbox_notify(&run->mailbox, TOPIC_FORCE, params);
}

static void on_repeat(void *context, struct repeat repeat) {
  struct run *run = context;
  run->snapshot.forces_done = 0;
  run->snapshot.forces_per_trajectory = chain_forces_per_trajectory(run->chain);
  journal_drop_forces(&run->journal);
  log_line(LOG_INFO, "trajectory %d %s", run->snapshot.summary.trajectory + 1, repeat.account);
}

void monitor_follow(struct run *run, const struct ensemble *before) {
  struct snapshot *snapshot = &run->snapshot;
  chain_observe(run->chain, (struct observer){on_force, run, .on_repeat = on_repeat});
  snapshot->forces_per_trajectory = chain_forces_per_trajectory(run->chain);
  if (before && ensemble_has_same_forces(before, &snapshot->ensemble))
    return;
  struct force_info forces[MAX_OWN_FORCES];
  memset(snapshot->forces, 0, sizeof snapshot->forces);
  snapshot->force_count = ensemble_forces(&snapshot->ensemble, forces);
  for (int i = 0; i < snapshot->force_count; i++)
    memcpy(snapshot->forces[i].name, forces[i].name, TERM_NAME_SIZE);
}

static int is_spike_file(const struct dirent *entry) {
  return fnmatch("before.*.nersc", entry->d_name, 0) == 0;
}

static void remove_state(struct path links) {
  for (int number = 0; unlink(carried_file_path(links.text, number).text) == 0;)
    number++;
  unlink(links.text);
}

static void keep_latest_spikes(struct path folder) {
  struct dirent **entries = NULL;
  const int count = scandir(folder.text, &entries, is_spike_file, versionsort);
  for (int i = 0; i < count; i++) {
    if (i < count - KEPT_SPIKES)
      remove_state(path_of("%s/%s", folder.text, entries[i]->d_name));
    free(entries[i]);
  }
  free(entries);
}

enum status monitor_check_spike(struct run *run, const struct json *line, struct error *error) {
  struct spike spike = {0};
  bool found = comm_rank() == 0 && spikes_find(&run->spikes, line, &spike);
  comm_broadcast(&found, sizeof found);
  if (!found)
    return STATUS_OK;
  const int trajectory = chain_trajectory(run->chain);
  const struct path name = path_of(SPIKES_DIR "/before.%d.nersc", trajectory);
  TRY(ON_RANK_0(run_dir_make(&run->dir, SPIKES_DIR, error), error));
  TRY(run_write_state(run, true, trajectory - 1, name.text, error));
  log_line(
      LOG_WARNING,
      "spike in trajectory %d: %s%s %s %.3g, %.3g times the usual; its starting links are in %s",
      trajectory, spike.term ? "the force of " : "|dH|", spike.term ? spike.term : "",
      spike.term ? "reached" : "is", spike.size, spike.ratio, name.text);
  if (comm_rank() == 0)
    keep_latest_spikes(run_dir_file(&run->dir, SPIKES_DIR));
  return STATUS_OK;
}

void monitor_trajectory(struct run *run, const struct trajectory_record *record,
                        const struct json *line) {
  spikes_add(&run->spikes, line);
  mailbox_notify(&run->mailbox, TOPIC_TRAJECTORY, json_copy(line));
  const char *decision = !record->accepted ? "rejected" : record->warmup ? "warm-up" : "accepted";
  const bool forced = record->judgement.decision != DECIDE_METROPOLIS;
  log_line(LOG_INFO,
           "trajectory %d: dH %+.4e %s%s, plaquette %.8f, checksum %016" PRIx64 ", %.2f s",
           record->trajectory, record->dh, decision, forced ? " by request" : "", record->plaquette,
           record->checksum, record->seconds);
  if (forced)
    return;
  if (record->warmup && !record->accepted)
    log_line(LOG_WARNING, "trajectory %d was rejected: its dH is too large even for the warm-up",
             record->trajectory);
  const int rejections = run->snapshot.summary.rejections;
  if (rejections > 0 && rejections % REJECTIONS_TO_WARN == 0)
    log_line(LOG_WARNING, "%d trajectories in a row were rejected%s", rejections,
             record->warmup ? "" : "; take more steps, or start with \"warmup\"");
}

void monitor_saved(struct run *run, const char *path, const char *format, int precision,
                   const struct chain_summary *summary) {
  struct json *params = json_object();
  json_put_string(params, "file", path);
  json_put_string(params, "format", format);
  json_put_integer(params, "precision", precision);
  if (summary) {
    json_put_integer(params, "trajectory", summary->trajectory);
    result_put_checksum(params, "checksum", summary->checksum);
  }
  mailbox_notify(&run->mailbox, TOPIC_SAVED, params);
}

void monitor_stop(struct run *run, const struct error *failure) {
  struct json *params = json_object();
  json_put_integer(params, "trajectory", run->snapshot.summary.trajectory);
  json_put_string(params, "failure", failure ? failure->message : NULL);
  mailbox_notify(&run->mailbox, TOPIC_STOP, params);
}
