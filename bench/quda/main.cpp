/* Times QUDA for bench/quda.py, on one GPU and with every field resident there.
 *
 *   time_quda FILE JOB...
 *
 * FILE comes from hmcd-bench --save, and job.h describes the jobs. They run in their order, and an
 * error of QUDA ends the process. QUDA_RESOURCE_PATH names the folder of the tuned parameters. */
#include "fields.h"

#include <gauge_tools.h>
#include <timer.h>
#include <tune_quda.h>

#include <csignal>
#include <thread>

static void run(const Job &job) {
  for (const Rows *rows : {&OPERATOR_ROWS, &GAUGE_ROWS, &BLOCK_ROWS, &SOLVER_ROWS, &MULTIGRID_ROWS,
                           &TRAJECTORY_ROWS, &CHECK_ROWS, &HISQ_ROWS})
    if (rows->count(job.name))
      return rows->at(job.name)(job);
  errorQuda("there is no row named %s", job.name.c_str());
}

/* One job can tune for minutes, and a run that is stopped should not lose that work. */
static void save_tuning_when_stopped() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int signal;
    sigwait(&signals, &signal);
    quda::saveTuneCache();
    _Exit(128 + signal);
  }).detach();
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: time_quda FILE ROW[,KEY=VALUE]...\n", stderr);
    return 2;
  }
  save_tuning_when_stopped();
  const int grid[4] = {1, 1, 1, 1};
  setVerbosityQuda(QUDA_SILENT, "", stderr);
  initCommsGridQuda(4, grid, nullptr, nullptr);
  initQuda(0);
  /* The timers of QUDA's inner calls expect one around them, as its interface would start. */
  quda::getProfile().TPSTART(quda::QUDA_PROFILE_TOTAL);
  read_links(argv[1]);
  load_links(storage_of(Job("", 0)));
  const double plaquette = quda::plaquette(*gaugePrecise).x;
  Job("ready", plaquette).print({});
  for (int i = 2; i < argc; i++) {
    run(Job(argv[i], plaquette));
    quda::saveTuneCache();
  }
  quda::getProfile().TPSTOP(quda::QUDA_PROFILE_TOTAL);
  endQuda();
}
