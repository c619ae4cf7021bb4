#include "daemon/faults.h"

#include "daemon/log.h"
#include "daemon/slurm.h"
#include "proto/history.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct json *finding_to_json(const struct setup *setup, int trajectory,
                                    const char *message) {
  struct json *line = stored_object();
  json_put_integer(line, "trajectory", trajectory);
  json_put_string(line, "message", message);
  json_put_string(line, "job", slurm_job_id());
  struct json *hosts = json_put(line, "hosts", json_array());
  const struct placement *places = setup->placements;
  for (int rank = 0; rank < setup->ranks; rank++)
    if (rank == 0 || strcmp(places[rank].host, places[rank - 1].host) != 0)
      json_put_string(hosts, NULL, places[rank].host);
  return line;
}

static enum status store(const char *path, struct json *line, struct error *error) {
  int64_t bytes = history_length(path);
  if (disk_size(path) > bytes && truncate(path, bytes) != 0) { /* a crash left half a line */
    json_free(line);
    return disk_error(error, "cut back", path);
  }
  TRY(disk_append_json(path, &bytes, line, error));
  return disk_sync(path, error);
}

void faults_report(const struct run_dir *dir, const struct setup *setup, int trajectory,
                   const char *finding) {
  struct error message, error;
  error_set(&message, STATUS_OK, "FAULTY HARDWARE: %s", finding);
  log_line(LOG_WARNING, "%s", message.message);
  log_pin(message.message);
  if (!setup->read_only &&
      store(run_dir_file(dir, FAULTS_FILE).text,
            finding_to_json(setup, trajectory, message.message), &error) != STATUS_OK)
    log_line(LOG_WARNING, "%s; a restart will forget that finding", error.message);
}

void faults_recall(const struct run_dir *dir) {
  FILE *file = fopen(run_dir_file(dir, FAULTS_FILE).text, "rbe");
  if (!file)
    return;
  char *text = NULL;
  size_t capacity = 0;
  for (ssize_t length; (length = getline(&text, &capacity, file)) > 0;) {
    struct json *line;
    if (json_parse(text, (size_t)length, &line, &(struct error){""}) == STATUS_OK &&
        json_get(line, "message"))
      log_pin(json_string(json_get(line, "message")));
    json_free(line);
  }
  free(text);
  fclose(file);
}
