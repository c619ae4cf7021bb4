/* Turns the outcome of each method into its JSON result, which the caller frees. */
#pragma once

#include "comm/placement.h"
#include "core/model/observables.h"
#include "core/model/record.h"
#include "proto/rpc/methods.h"

/* The facts about a daemon that stay the same while it runs. */
struct setup {
  const struct ensemble *file; /* the snapshot has the ensemble that is in force */
  const char *build;
  int ranks, grid[4];
  const struct placement *placements; /* of every rank */
  const char *devices;                /* the placements as JSON, printed once */
  bool read_only;
  const char *slurm_job; /* empty outside a Slurm job */
};

/* Where the chain stands after its last complete trajectory. */
struct chain_summary {
  int trajectory;
  double plaquette;
  uint64_t checksum;
  int judged, accepted; /* trajectories that met the accept step, and those that passed it */
  int rejections;       /* rejections in a row, up to this trajectory */
};

struct chain_summary chain_summary_after(const struct chain_summary *before,
                                         const struct trajectory_record *record);

struct norm_stats {
  double sum, max;
};

struct force_stats {
  char name[TERM_NAME_SIZE];
  struct force_event latest;
  int64_t count, iterations;
  double seconds;
  struct norm_stats l1, l2, rms;
};

/* A trajectory that md.begin has opened. The times are those of monotonic_seconds(). */
struct manual_progress {
  bool open;
  int next_step;
  double md_time, begun, stepped;
};

/* The changing state of a run, as the main thread shows it to queries. */
struct snapshot {
  struct ensemble ensemble;
  int settings_edition; /* rises whenever `ensemble` changes */
  struct chain_summary summary;
  struct manual_progress manual;
  int64_t forces_done, forces_per_trajectory;
  double trajectory_seconds; /* the recent mean, or NaN */
  struct device_counters counters;
  size_t spare_bytes; /* among those that are allocated */
  int64_t history_bytes, measurement_bytes;
  int force_count;                       /* the terms, groups and labels used so far */
  struct force_stats forces[MAX_FORCES]; /* last, so that a copy can end with those in use */
};

/* The part of `status` that comes from the queue and the clocks. */
struct activity {
  int64_t job; /* the running job, or 0 */
  enum method method;
  int from, until; /* the bounds of a running hmc.run */
  int queued;
  bool stopping;
  double walltime_left;   /* whole seconds */
  double stalled_seconds; /* whole seconds without progress, or 0 */
  double now;             /* rounded to a tenth of a second; 0 unless a trajectory is open */
  char why_broken[256];   /* why the open trajectory cannot be completed, or empty */
};

char *result_print_devices(const struct setup *setup);
struct json *result_status(const struct setup *setup, const struct snapshot *snapshot,
                           const struct activity *activity);
struct json *result_forces(const struct snapshot *snapshot);

/* Adds the count, the means, the maxima and the cost. */
void result_put_force_stats(struct json *term, const struct force_stats *stats);

struct json *result_chain_summary(const struct chain_summary *summary);
struct json *result_check(const struct ensemble *ensemble, const struct check_report *report);
struct json *result_energy(const struct ensemble *ensemble, const struct energy *energy);

/* Gives the norms of a force. */
struct json *result_force(const struct force_event *force);

/* Gives the norms, the step, the time and the cost of one kick. */
struct json *result_force_event(const char *term, const struct force_event *force);

/* Gives the latest force of each term whose bit is set, or of that term's group. */
struct json *result_kick(const struct snapshot *snapshot, uint64_t kicked);

/* Gives every setting that hmc.configure can change. */
struct json *result_settings(const struct ensemble *ensemble);

struct json *result_multigrid(const struct multigrid_record *record);

/* Adds a checksum as 16 hex digits. */
void result_put_checksum(struct json *parent, const char *key, uint64_t checksum);
