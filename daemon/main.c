/* hmcd's start-up: it reads the options, starts MPI and the device, opens the run and serves it. */
#include "base/heartbeat.h"
#include "daemon/build.h"
#include "daemon/deadline.h"
#include "daemon/log.h"
#include "daemon/run/checkpoint.h"
#include "daemon/run/describe.h"
#include "daemon/run/resume.h"
#include "daemon/run/start_file.h"
#include "daemon/stop.h"
#include "daemon/watchdog.h"
#include "proto/ensemble/ensemble_file.h"
#include "serve.h"

#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

static enum status check_tolerances(const struct options *options, const struct ensemble *ensemble,
                                    const struct ensemble *before, struct error *error) {
  return error_prefix(error, ensemble_check_tolerances(ensemble, before, error), "%s",
                      options->ensemble_file);
}

/* A new run's tolerances are refused here, before it has a directory. */
static enum status read_ensemble(const struct options *options, struct ensemble *ensemble,
                                 struct error *error) {
  TRY(ensemble_read_file(options->ensemble_file, ensemble, error));
  return options->dir && stored_is_run(options->dir)
             ? STATUS_OK
             : check_tolerances(options, ensemble, NULL, error);
}

static enum status check_start(struct ensemble *ensemble, const struct options *options,
                               bool resumes, struct error *error) {
  const struct start_params *start = &ensemble->start;
  const struct path file = start_file_find(ensemble, options);
  struct gauge_file_info info = {0};
  if (start->kind == START_FILE && disk_is_absent(file.text)) {
    log_line(LOG_WARNING, "start.file: %s does not exist; only a resumed run can do without it",
             start->file);
    return STATUS_OK;
  }
  if (start->kind == START_FILE)
    TRY(error_prefix(
        error,
        gauge_file_check(file.text, ensemble->lattice, start->read.tile, &info.header, error),
        "start.file"));
  if (resumes)
    return STATUS_OK;
  TRY(start_defaults_fill(ensemble, file.text, &info, error));
  log_line(LOG_INFO, "a new run starts at trajectory %d, with a warm-up of %d", start->trajectory,
           ensemble->warmup);
  return STATUS_OK;
}

static enum status check(struct options *options, struct error *error) {
  struct ensemble ensemble;
  TRY(read_ensemble(options, &ensemble, error));
  struct checkpoint stored;
  const bool resumes = options->dir && stored_run_checkpoint(options->dir, &stored,
                                                             &(struct error){""}) == STATUS_OK;
  if (resumes)
    TRY(check_tolerances(options, &ensemble, checkpoint_ensemble_file(&stored), error));
  resume_foresee_blocks(options->dir, &ensemble);
  const int *grid = options->grid;
  const int64_t implied = grid[0] ? (int64_t)grid[0] * grid[1] * grid[2] * grid[3] : 1;
  const int ranks = options->ranks ? options->ranks : (int)(implied < INT32_MAX ? implied : 1);
  TRY(chain_resolve_grid(&ensemble, ranks, options->grid, error));
  TRY(describe_plan(&ensemble, grid, error));
  return check_start(&ensemble, options, resumes, error);
}

static enum status run_on_devices(struct setup *setup, const struct options *options,
                                  struct deadline *deadline, const char *why_cpu, bool *work_left,
                                  struct error *error) {
  setup->placements = placement_list();
  describe_devices(setup, why_cpu);
  if (setup->ranks > 1) {
    if (device_info()->backend == BACKEND_CUDA && options->halos != TRANSPORT_HOST)
      log_line(LOG_INFO, "testing the halos; if MPI crashes now, use --halos host");
    TRY(transport_open(options->halos, error));
    describe_halos(error->message);
  }
  char *devices = result_print_devices(setup);
  setup->devices = devices;
  struct run run;
  enum status status = run_open(&run, setup, options, deadline, error);
  if (status == STATUS_OK)
    status = serve(&run, work_left, error);
  run_close(&run);
  free(devices);
  return status;
}

static enum status run_daemon(const struct options *options, double start_time, bool *work_left,
                              struct error *error) {
  struct ensemble ensemble = {0};
  TRY(ON_RANK_0(read_ensemble(options, &ensemble, error), error));
  comm_broadcast(&ensemble, sizeof ensemble);
  const char *slurm_job = getenv("SLURM_JOB_ID");
  struct setup setup = {.file = &ensemble,
                        .build = build_name(),
                        .ranks = comm_size(),
                        .read_only = options->inspect,
                        .slurm_job = slurm_job ? slurm_job : ""};
  memcpy(setup.grid, options->grid, sizeof setup.grid);
  struct ensemble planned = ensemble;
  if (comm_rank() == 0)
    resume_foresee_blocks(options->dir, &planned);
  comm_broadcast(&planned.multigrid, sizeof planned.multigrid);
  TRY(chain_resolve_grid(&planned, setup.ranks, setup.grid, error));
  log_line(LOG_INFO, "hmcd %s", setup.build);
  TRY(describe_plan(&planned, setup.grid, error));
  struct deadline deadline = NO_DEADLINE;
  if (comm_rank() == 0)
    deadline_set(&deadline, start_time, options->walltime);
  double seconds_left = deadline_seconds_left(&deadline);
  comm_broadcast(&seconds_left, sizeof seconds_left);
  watchdog_set_end(monotonic_seconds() + seconds_left);
  heartbeat();

  TRY(placement_open(options->backend, error));
  const bool fell_back = options->backend == CHOOSE_AUTO && device_info()->backend == BACKEND_CPU;
  const enum status status = run_on_devices(&setup, options, &deadline,
                                            fell_back ? error->message : NULL, work_left, error);
  placement_close();
  return status;
}

static int conclude(enum status status, const struct error *error) {
  if (status != STATUS_OK)
    log_line(LOG_ERROR, "%s", error->message);
  return status_exit_code(status);
}

int main(int argc, char **argv) {
  const double start_time = monotonic_seconds();
  struct options options;
  struct error error = {""};
  enum status status = options_parse(argc, argv, &options, &error);
  if (options.mode == MODE_HELP) {
    options_print_help();
    return fflush(stdout) != 0;
  }
  if (options.mode == MODE_VERSION)
    return printf("hmcd %s\n", build_name()) < 0;
  if (options.mode == MODE_CHECK)
    return conclude(status == STATUS_OK ? check(&options, &error) : status, &error);

  /* MPI starts even for bad arguments, so that one rank reports them and not all. */
  stop_catch_signals();
  if (status == STATUS_OK)
    status = watchdog_start(options.stall_seconds, start_time + options.walltime, &error);
  if (status == STATUS_OK)
    placement_prepare(options.backend);
  struct error start_error;
  const enum status started = comm_start(&start_error);
  if (started != STATUS_OK)
    return conclude(started, &start_error);
  bool work_left = false;
  status = comm_agree(status, &error);
  if (status == STATUS_OK)
    status = run_daemon(&options, start_time, &work_left, &error);
  const int exit_status = conclude(status, &error);
  comm_stop();
  return exit_status == 0 && work_left ? EX_TEMPFAIL : exit_status;
}
