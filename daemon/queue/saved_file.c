#include "daemon/queue/saved_file.h"

#include "proto/rundir/disk.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool is_keyed_save(const struct job_entry *job) {
  return job->key && job->state == JOB_DONE && method_has(job->method, METHOD_SAVES_FILE);
}

static struct path file_of(const struct job_entry *job) {
  struct json *params = job_entry_params(job);
  const struct path path = path_of("%s", json_string(json_get(params, "file")));
  json_free(params);
  return path;
}

/* Gives the file's size and time as text, or NULL if it cannot be looked at. */
static char *stamp_of(const struct job_entry *job) {
  struct stat file;
  char *stamp;
  if (stat(file_of(job).text, &file) != 0 ||
      asprintf(&stamp, "%lld %lld.%09ld", (long long)file.st_size, (long long)file.st_mtim.tv_sec,
               file.st_mtim.tv_nsec) < 0)
    return NULL;
  return stamp;
}

void saved_file_stamp(struct job_entry *job) {
  if (is_keyed_save(job))
    job->stamp = stamp_of(job);
}

bool saved_file_is_gone(const struct job_entry *job) {
  return is_keyed_save(job) && disk_size(file_of(job).text) < 0;
}

char *saved_file_changed_result(const struct job_entry *job) {
  if (!is_keyed_save(job))
    return NULL;
  char *stamp = stamp_of(job);
  const bool gone = !stamp, changed = stamp && job->stamp && strcmp(stamp, job->stamp) != 0;
  free(stamp);
  struct json *result = gone || changed ? json_of(job->result, strlen(job->result)) : NULL;
  if (!result)
    return NULL;
  json_free(json_take(result, "verified"));
  json_put_bool(result, "verified", false);
  if (!json_get(result, "notes"))
    json_put(result, "notes", json_array());
  json_put_string(json_get(result, "notes"), NULL,
                  gone ? "the file is gone since it was saved"
                       : "the file's size or time has changed since it was saved");
  return json_print_and_free(result);
}
