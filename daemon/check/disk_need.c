#include "daemon/check/disk_need.h"

#include "core/formats/header.h"
#include "core/hmc/integrator.h"
#include "core/model/boundary.h"
#include "core/model/quark_family.h"
#include "daemon/run/monitor.h"
#include "proto/ensemble/ensemble_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A new checkpoint is complete before the older of the last two is removed. */
enum { CHECKPOINTS_AT_PEAK = 3 };

/* The entries of the logs usually have these lengths, rounded up. */
enum {
  NUMBER_BYTES = 22,
  KICK_BYTES = 80,    /* a row of force.tsv */
  RECORD_BYTES = 950, /* a line of history.jsonl, without its settings, forces and quarks */
  FORCE_BYTES = 310,
  QUARK_BYTES = 150,
  RESULT_BYTES = 350, /* a measurement, without its lists of numbers */
};

/* Schedules are averaged over so many trajectories. */
enum { AVERAGED_TRAJECTORIES = 10000 };

static enum status file_bytes(const struct ensemble *ensemble, enum gauge_format format,
                              int precision, double *bytes, struct error *error) {
  struct gauge_write_options options = {format, precision};
  ensemble_label(ensemble, ensemble->start.trajectory, &options.label);
  struct gauge_header header;
  TRY(header_plan(&options, ensemble->lattice, &header, error));
  /* ILDG prints its checksum without leading zeros, so this gives the longest file. */
  header.checksum.word[0] = header.checksum.word[1] = UINT32_MAX;
  struct frame frame;
  header_print(&header, &frame);
  *bytes = (double)payload_end_offset(&header.payload) + (double)frame.tail_bytes;
  return STATUS_OK;
}

static double force_log_bytes(const struct ensemble *ensemble) {
  const struct trajectory_params *params = &ensemble->trajectory;
  double kicks = 0;
  for (int level = 0; level < params->level_count; level++)
    kicks += ensemble_kicks(ensemble, level_terms(&params->levels[level])).count *
             integrator_kicks(params, level);
  return kicks * KICK_BYTES;
}

static double record_bytes(const struct ensemble *ensemble) {
  char *settings = json_print_and_free(ensemble_settings(ensemble));
  const double settings_bytes = settings ? (double)strlen(settings) : 0;
  free(settings);
  struct force_info forces[MAX_OWN_FORCES];
  return RECORD_BYTES + settings_bytes + FORCE_BYTES * ensemble_forces(ensemble, forces) +
         QUARK_BYTES * ensemble->quark_count;
}

/* Counts the numbers in a result's lists. A flow has four, of at most this length, and its slices.
 * A pion has two, or three for domain walls, and its sites. */
static double listed_numbers(const struct ensemble *ensemble, enum measurement kind) {
  const struct measurement_params *params = &ensemble->measure.schedules[kind].params;
  if (kind == MEASURE_FLOW) {
    const double steps = flow_most_steps(&params->flow, ensemble->lattice) + 1,
                 numbers = steps * ensemble->lattice[3];
    const bool all = params->flow.slices || numbers <= FEW_SLICE_NUMBERS;
    return 4 * steps + (all ? 3 : 2 * ensemble_is_open(ensemble)) * numbers;
  }
  return (kind == MEASURE_PION ? 3 * ensemble->lattice[3] : 0) + MAX(params->sources, 0);
}

static double measurement_bytes(const struct ensemble *ensemble, enum measurement kind) {
  return MAX(ensemble->measure.schedules[kind].quark_count, 1) *
         (RESULT_BYTES + listed_numbers(ensemble, kind) * NUMBER_BYTES);
}

static double measurement_log_bytes(const struct ensemble *ensemble) {
  const int first = MIN(ensemble->start.trajectory, MAX_TRAJECTORY - AVERAGED_TRAJECTORIES);
  double bytes = 0;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++)
    for (int n = 1; n <= AVERAGED_TRAJECTORIES; n++)
      if (measurement_is_due(ensemble, kind, first + n))
        bytes += measurement_bytes(ensemble, kind);
  return bytes / AVERAGED_TRAJECTORIES;
}

/* SMD also keeps its momenta, and a spinor on even sites for each pseudofermion. */
static double carried_bytes(const struct ensemble *ensemble) {
  if (!ensemble_is_smd(ensemble))
    return 0;
  struct term_info terms[MAX_TERMS];
  double reals = 4 * ALGEBRA_REALS;
  for (int i = ensemble_terms(ensemble, terms) - 1; i >= 0; i--)
    if (terms[i].rung != NO_RUNG)
      reals += terms[i].part_count * quark_ls(&ensemble->quarks[terms[i].quark]) *
               quark_components(&ensemble->quarks[terms[i].quark]);
  return reals * sizeof(double) * (double)extents_volume(ensemble->lattice);
}

enum status disk_need_of(const struct ensemble *ensemble, struct disk_need *need,
                         struct error *error) {
  double state;
  TRY(file_bytes(ensemble, FORMAT_NERSC, 64, &state, error));
  state += carried_bytes(ensemble);
  *need = (struct disk_need){.checkpoints = CHECKPOINTS_AT_PEAK * state,
                             .spikes = (KEPT_SPIKES + 1) * state,
                             .logs = ceil(force_log_bytes(ensemble) + record_bytes(ensemble) +
                                          measurement_log_bytes(ensemble))};
  need->per_trajectory = need->logs;
  const struct save_params *save = &ensemble->save;
  if (save->every == 0)
    return STATUS_OK;
  TRY(file_bytes(ensemble, save->format, save->precision, &need->configuration, error));
  need->per_trajectory += ceil(need->configuration / save->every);
  return STATUS_OK;
}

struct disk_total disk_total_of(const struct disk_need *need, const struct ensemble *ensemble,
                                int from, int until) {
  until = MAX(from, until);
  const int every = ensemble->save.every, saved = every ? until / every - from / every : 0;
  return (struct disk_total){from, until, saved,
                             need->checkpoints + saved * need->configuration +
                                 (until - from) * need->logs};
}
