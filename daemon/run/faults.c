/* Keeps the findings of faulty hardware in the run directory. */
#include "daemon/log.h"
#include "daemon/run/monitor.h"
#include "proto/rundir/history.h"

#include <string.h>

static struct json *finding_to_json(const struct setup *setup, int trajectory,
                                    const char *message) {
  struct json *line = stored_object();
  json_put_integer(line, "trajectory", trajectory);
  json_put_string(line, "message", message);
  json_put_string(line, "job", setup->slurm_job);
  struct json *hosts = json_put(line, "hosts", json_array());
  const struct placement *places = setup->placements;
  for (int rank = 0; rank < setup->ranks; rank++)
    if (rank == 0 || strcmp(places[rank].host, places[rank - 1].host) != 0)
      json_put_string(hosts, NULL, places[rank].host);
  return line;
}

void faults_report(const struct run_dir *dir, const struct setup *setup, int trajectory,
                   const char *finding) {
  struct error message, error;
  error_set(&message, STATUS_OK, "FAULTY HARDWARE: %s", finding);
  log_line(LOG_WARNING, "%s", message.message);
  log_pin(message.message);
  /* The finding is stored also under --inspect, where most replays are made. */
  if (notes_add(run_dir_file(dir, FAULTS_FILE).text,
                finding_to_json(setup, trajectory, message.message), &error) != STATUS_OK)
    log_line(LOG_WARNING, "%s; a restart will forget that finding", error.message);
}

static void pin(struct json *finding, void *context) {
  (void)context;
  const char *message = json_string(json_get(finding, "message"));
  log_pin(message[0] ? message : "FAULTY HARDWARE: see " FAULTS_FILE);
}

void faults_recall(const struct run_dir *dir) {
  struct error error;
  if (notes_read(run_dir_file(dir, FAULTS_FILE).text, pin, NULL, &error) != STATUS_OK)
    log_line(LOG_WARNING, "%s", error.message);
}
