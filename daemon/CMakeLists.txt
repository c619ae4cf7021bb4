pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
find_package(Threads REQUIRED)

hmcd_layer(daemon
  options.c describe.c log.c build.c stop.c deadline.c slurm.c watchdog.c
  run_dir.c journal.c cut_records.c checkpoint.c displaced.c spikes.c monitor.c run.c run_open.c
  ownership.c resume.c recovery.c same_chain.c start_file.c start_defaults.c faults.c stuck.c
  measurements.c tune_job.c
  store.c jobs.c job.c chain_jobs.c measure_jobs.c field_jobs.c force_jobs.c operator_jobs.c
  solve_job.c spinor_operands.c blas_jobs.c multigrid_jobs.c step_jobs.c replay_job.c replay_steps.c
  trace.c operator_cache.c
  ledger.c ledger_file.c key_archive.c queue.c admission.c inquiries.c waiters.c keys.c
  intents.c lapses.c spoilt_fields.c broken.c dependants.c saved_file.c
  mailbox.c listener.c sharing.c server.c peer.c outbox.c dispatch.c status.c serve.c)
target_link_libraries(hmcd_daemon PUBLIC hmcd_proto PRIVATE PkgConfig::UV PkgConfig::SQLITE
  Threads::Threads m)

add_executable(hmcd main.c)
target_link_libraries(hmcd PRIVATE hmcd_daemon)
# Records name the build by this hash.
target_link_options(hmcd PRIVATE LINKER:--build-id)
