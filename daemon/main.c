/* hmcd's start-up: it reads the options, starts MPI and the device, opens the run and serves it. */
#include "base/heartbeat.h"
#include "daemon/build.h"
#include "daemon/check/check.h"
#include "daemon/deadline.h"
#include "daemon/log.h"
#include "daemon/run/describe.h"
#include "daemon/run/rank_counts.h"
#include "daemon/stop.h"
#include "daemon/watchdog.h"
#include "serve.h"

#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

static enum status run_on_devices(struct setup *setup, const struct options *options,
                                  struct deadline *deadline, const char *why_cpu, bool *work_left,
                                  struct error *error) {
  setup->placements = placement_list();
  describe_devices(setup, why_cpu);
  if (setup->ranks > 1 || options->halos == TRANSPORT_NCCL) {
    if (device_info()->backend == BACKEND_CUDA && options->halos != TRANSPORT_HOST)
      log_line(LOG_INFO,
               "testing the halos; if MPI or NCCL crashes or hangs now, use --halos host");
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
  transport_close();
  free(devices);
  return status;
}

static enum status run_daemon(const struct options *options, double start_time, bool *work_left,
                              struct error *error) {
  struct ensemble ensemble = {0};
  struct outlook outlook;
  TRY(run_foresee(options, &ensemble, &outlook, error));
  const char *slurm_job = getenv("SLURM_JOB_ID");
  struct setup setup = {.file = &ensemble,
                        .build = build_name(),
                        .ranks = comm_size(),
                        .read_only = options->inspect,
                        .slurm_job = slurm_job ? slurm_job : ""};
  TRY(placement_find_nodes(error));
  TRY(rank_count_require(&outlook.ensemble, setup.ranks, options->grid, setup.grid, error));
  log_line(LOG_INFO, "hmcd %s", setup.build);
  TRY(describe_plan(&outlook.ensemble, setup.grid, error));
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
    return conclude(check(&options, status, &error), &error);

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
