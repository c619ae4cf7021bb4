#include "daemon/run/describe.h"

#include "comm/transport.h"
#include "core/hmc/chain.h"
#include "core/model/ensemble_keys.h"
#include "core/model/measurements.h"
#include "core/model/multigrid_plan.h"
#include "core/model/tolerances.h"
#include "daemon/log.h"
#include "proto/ensemble/ensemble_file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

/* Holds a list of names, each after a space. */
struct names {
  char text[MAX_TERMS * (TERM_NAME_SIZE + 1)];
  size_t used;
};

static void add_name(struct names *names, const char *name) {
  names->used +=
      (size_t)snprintf(names->text + names->used, sizeof names->text - names->used, " %s", name);
}

static void describe_levels(const struct ensemble *ensemble) {
  struct force_info forces[MAX_OWN_FORCES];
  const int count = ensemble_forces(ensemble, forces);
  for (int i = 0; i < ensemble->trajectory.level_count; i++) {
    const struct level_params *level = &ensemble->trajectory.levels[i];
    struct names names = {0};
    for (int j = 0; j < level->term_count; j++)
      add_name(&names, forces[level->terms[j]].name);
    log_line(LOG_INFO, "level %d: %s, steps %d, terms%s", i, INTEGRATOR_NAMES[level->integrator],
             level->steps, names.text);
  }
  for (int i = 0; i < count; i++) {
    struct names names = {0};
    for (int term = 0; term < MAX_TERMS; term++)
      if (forces[i].terms >> term & 1)
        add_name(&names, forces[term].name);
    if (force_is_group(&forces[i]))
      log_line(LOG_INFO, "group %s:%s", forces[i].name, names.text);
  }
}

__attribute__((format(printf, 1, 2))) static void log_info(const char *format, ...) {
  char line[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  log_line(LOG_INFO, "%s", line);
}

static void describe_quark(const struct quark_params *quark) {
  quark_family(quark)->describe(quark, log_info);
  if (!theta_is_zero(quark->theta))
    log_line(LOG_INFO, "phases of %s: theta %.12g, %.12g, %.12g, %.12g", quark->name,
             quark->theta[0], quark->theta[1], quark->theta[2], quark->theta[3]);
  if (quark->stout.steps > 0)
    log_line(LOG_INFO, "links of %s: stout steps %d, rho %.12g", quark->name, quark->stout.steps,
             quark->stout.rho);
}

static void describe_multigrid(const struct quark_params *quark, const struct ensemble *ensemble) {
  const struct multigrid_plan plan = plan_for(ensemble);
  for (int i = 1; i < plan.level_count && quark_wants_multigrid(quark, ensemble->lattice); i++) {
    const int *block = plan.levels[i - 1].block, *size = plan.levels[i].lattice;
    log_line(LOG_INFO, "multigrid of %s, level %d: %dx%dx%dx%d blocks of %dx%dx%dx%d, vectors %d",
             quark->name, i, size[0], size[1], size[2], size[3], block[0], block[1], block[2],
             block[3], plan.levels[i - 1].vectors);
  }
}

static void describe_tolerances(const struct ensemble *ensemble) {
  struct term_info terms[MAX_TERMS];
  for (int i = 0, count = ensemble_terms(ensemble, terms); i < count; i++) {
    if (terms[i].rung == NO_RUNG)
      continue;
    const struct term_tolerances tolerances = term_tolerances(ensemble, &terms[i]);
    log_line(LOG_INFO, "tolerances of %s: %.2g in forces, %.2g in the heatbath", terms[i].name,
             tolerances.force, tolerances.heatbath);
  }
}

static void describe_measurements(const struct ensemble *ensemble) {
  const struct measure_params *measure = &ensemble->measure;
  for (enum measurement kind = 0; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = &measure->schedules[kind];
    struct names names = {0};
    for (int q = 0; q < schedule->quark_count; q++)
      add_name(&names, schedule->quarks[q].name);
    if (measurement_every(measure, kind) > 0)
      log_line(LOG_INFO, "measure.%s: every %d%s%s", MEASUREMENT_KINDS[kind].name,
               measurement_every(measure, kind), names.used ? ", quarks" : "", names.text);
    else if (measurement_is_scheduled(ensemble, kind))
      log_line(LOG_INFO, "measure.%s: wherever the chain saves or measures, quarks%s",
               MEASUREMENT_KINDS[kind].name, names.text);
  }
}

static void describe_gauge(const struct gauge_params *gauge) {
  char origin[128] = "";
  if (gauge->given.action == ACTION_TADPOLE)
    snprintf(origin, sizeof origin, ", from tadpole with beta %.12g and u0 %.12g",
             gauge->given.beta, gauge->given.u0);
  if (gauge->given.action == ACTION_ONE_LOOP)
    snprintf(origin, sizeof origin, ", c2 %.12g, from one_loop with beta %.12g, u0 %.12g and nf %d",
             gauge->c2, gauge->given.beta, gauge->given.u0, gauge->given.nf);
  log_line(LOG_INFO, "gauge: beta %.12g, c1 %.12g%s", gauge->beta, gauge->c1, origin);
}

/* Shows as JSON any key that defines the chain and has no line of its own. */
static void describe_further_keys(const struct ensemble *ensemble) {
  struct json *identity = ensemble_write(ensemble, KEY_IDENTITY);
  for (const char *const *key = WORDS("lattice", "seed", "start", "gauge", "quarks", "dsdr"); *key;
       key++)
    json_free(json_take(identity, *key));
  char *text = json_count(identity) > 0 ? json_print(identity) : NULL;
  if (text)
    log_line(LOG_INFO, "further keys: %s", text);
  free(text);
  json_free(identity);
}

enum status describe_plan(const struct ensemble *ensemble, const int grid[4], struct error *error) {
  size_t bytes;
  TRY(chain_memory(ensemble, grid, &bytes, error));
  const int *size = ensemble->lattice;
  char warmup[32] = "";
  if (!ensemble->warmup_omitted)
    snprintf(warmup, sizeof warmup, ", warmup %d", ensemble->warmup);
  log_line(LOG_INFO, "ensemble %s: lattice %dx%dx%dx%d, seed %" PRIu64 ", start %s%s",
           ensemble->name, size[0], size[1], size[2], size[3], ensemble->seed,
           ensemble->start.kind == START_FILE ? ensemble->start.file
                                              : START_NAMES[ensemble->start.kind],
           warmup);
  describe_gauge(&ensemble->gauge);
  describe_further_keys(ensemble);
  EACH_LADDER (i, ensemble) {
    describe_quark(&ensemble->quarks[i]);
    describe_multigrid(&ensemble->quarks[i], ensemble);
  }
  log_line(LOG_INFO, "trajectory: length %.12g", ensemble->trajectory.length);
  if (ensemble_is_smd(ensemble))
    log_line(LOG_INFO, "trajectory: SMD with friction %.12g", ensemble->trajectory.friction);
  describe_tolerances(ensemble);
  describe_levels(ensemble);
  describe_measurements(ensemble);
  log_line(LOG_INFO, "grid %d,%d,%d,%d: %dx%dx%dx%d sites and %.1f MiB of memory per rank", grid[0],
           grid[1], grid[2], grid[3], size[0] / grid[0], size[1] / grid[1], size[2] / grid[2],
           size[3] / grid[3], (double)bytes / (1 << 20));
  return STATUS_OK;
}

void describe_nodes(struct halo_sites halo) {
  if (halo.nodes > 1)
    log_line(LOG_INFO, "nodes %d: %.0f%% of the halo travels between them", halo.nodes,
             100 * halo.between_nodes / halo.all);
}

void describe_devices(const struct setup *setup, const char *why_cpu) {
  log_line(LOG_INFO, "backend %s%s%s", backend_name(setup->placements[0].device.backend),
           why_cpu ? ": " : "", why_cpu ? why_cpu : "");
  if (why_cpu && device_host_has_gpu())
    log_line(LOG_WARNING, "this host has a GPU, but the run is on the CPU: %s", why_cpu);
  int sharing = 0;
  for (int rank = 0; rank < setup->ranks; rank++) {
    const struct placement *placement = &setup->placements[rank];
    const struct device_info *device = &placement->device;
    if (device->backend == BACKEND_CPU) {
      log_line(LOG_INFO, "rank %d on %s: %s, threads %d", rank, placement->host, device->name,
               device->threads);
      continue;
    }
    log_line(LOG_INFO, "rank %d on %s: %s, GPU %d at %s", rank, placement->host, device->name,
             device->index, device->place);
    sharing += placement->sharers > 1;
  }
  if (sharing > 0)
    log_line(LOG_WARNING, "%d ranks share a GPU with another, which is slow; start one per GPU",
             sharing);
}

void describe_halos(const char *why_slower) {
  if (why_slower[0])
    log_line(LOG_WARNING, "%s", why_slower);
  if (transport_path() == TRANSPORT_NCCL)
    log_line(
        LOG_INFO,
        "halos and the solvers' sums go through NCCL, which passed its test at %.3g GB/s a rank",
        transport_rate() / 1e9);
  else
    log_line(LOG_INFO, "halos go to MPI from %s memory, which passed its test", transport_name());
}

void describe_gauge_file(const char *path, const struct gauge_file_info *info) {
  const struct gauge_header *header = &info->header;
  log_line(LOG_INFO, "read %s: %s, %d-bit links%s", path, FORMAT_NAMES[header->format],
           header->payload.precision, header->has_checksum ? ", checksum verified" : "");
  const struct notes notes = info_notes(info);
  for (int i = 0; i < notes.count; i++)
    log_line(info->plaquette_ignored ? LOG_WARNING : LOG_INFO, "%s: %s", path,
             notes.note[i].message);
}
