#include "daemon/queue/ledger_file.h"

#include "daemon/log.h"
#include "proto/rundir/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SLACK_BYTES = 1 << 20 };

/* Frees `line`. */
static void print_json(struct json *line, FILE *stream) {
  char *text = json_print_and_free(line);
  fprintf(stream, "%s\n", text ? text : "");
  free(text);
}

static void print_line(struct ticket *ticket, void *stream) {
  if (ticket->on_disk)
    print_json(job_entry_stored(&ticket->job), stream);
}

static enum status rewrite(struct ledger_file *file, const struct ledger *ledger,
                           struct error *error) {
  char *text = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&text, &length);
  if (stream && file->archived_id) {
    struct json *line = stored_object();
    json_put_integer(line, "archived", file->archived_id);
    print_json(line, stream);
  }
  if (stream)
    ledger_walk(ledger, print_line, stream);
  const enum status status = stream && fclose(stream) == 0
                                 ? disk_replace(file->path.text, text, length, error)
                                 : disk_error(error, "write", file->path.text);
  free(text);
  if (status == STATUS_OK) {
    file->bytes = (int64_t)length;
    file->stale = false;
  }
  file->compact_at = 2 * file->bytes + SLACK_BYTES;
  return status;
}

enum status ledger_file_repair(struct ledger_file *file, const struct ledger *ledger,
                               struct error *error) {
  return file->stale ? rewrite(file, ledger, error) : STATUS_OK;
}

enum status ledger_file_note(struct ledger_file *file, const struct ledger *ledger,
                             struct ticket *ticket, struct error *error) {
  if (!file->path.text[0])
    return STATUS_OK;
  ticket->on_disk = true;
  if (file->bytes == 0 || file->bytes > file->compact_at) {
    /* Rewriting also makes a new file's name durable. If it fails for room, one line may still
     * fit. */
    if (rewrite(file, ledger, error) == STATUS_OK)
      return STATUS_OK;
  }
  if (!file->stale)
    file->stale = disk_append_json(file->path.text, &file->bytes, job_entry_stored(&ticket->job),
                                   error) != STATUS_OK;
  return ledger_file_repair(file, ledger, error);
}

/* Fails only for a line of a later format, which must not be dropped as a damaged one. */
static enum status read_line(struct ledger_file *file, struct ledger *ledger, const char *text,
                             size_t length, struct error *error) {
  struct json *line = NULL;
  struct job_entry job;
  enum status status = json_parse(text, length, &line, error);
  if (status == STATUS_OK && json_get(line, "archived") &&
      stored_read_count(line, "archived", 0x1p53, &file->archived_id, error) == STATUS_OK) {
    json_free(line);
    file->bytes += (int64_t)length;
    return STATUS_OK;
  }
  if (status == STATUS_OK)
    status = job_entry_read(line, &job, error);
  const bool newer = status != STATUS_OK && stored_is_newer(line);
  json_free(line);
  /* A crash may have left half a line. */
  const bool whole = text[length - 1] == '\n';
  file->stale |= status != STATUS_OK || !whole;
  if (status == STATUS_OK) {
    struct ticket *ticket = ledger_add(ledger, job);
    if (!ticket)
      return error_set(error, STATUS_SYSTEM, "out of memory");
    ticket->on_disk = true;
  } else if (whole && !newer) {
    log_line(LOG_WARNING, "%s: the line at byte %" PRId64 " is dropped: %s", file->path.text,
             file->bytes, error->message);
  }
  file->bytes += (int64_t)length;
  return newer ? status : STATUS_OK;
}

static enum status read_lines(struct ledger_file *file, struct ledger *ledger,
                              struct error *error) {
  FILE *stream = fopen(file->path.text, "rbe");
  if (!stream)
    return errno == ENOENT ? STATUS_OK : disk_error(error, "read", file->path.text);
  enum status status = STATUS_OK;
  char *text = NULL;
  size_t capacity = 0;
  for (ssize_t length; status == STATUS_OK && (length = getline(&text, &capacity, stream)) > 0;)
    status = error_prefix(error, read_line(file, ledger, text, (size_t)length, error), "%s",
                          file->path.text);
  if (ferror(stream))
    status = disk_error(error, "read", file->path.text);
  free(text);
  fclose(stream);
  return status;
}

static void reset(struct job_entry *job, enum job_state state) {
  job->state = state;
  job->durable_at = 0;
  free(job->result);
  job->result = NULL;
}

/* Applies a restart at `trajectory` to a stored job, and says whether that changed it. */
static bool settle(struct job_entry *job, int trajectory) {
  const bool lost = job->durable_at > trajectory;
  if (job->state == JOB_DONE && lost && job->async && job->method == METHOD_HMC_RUN &&
      job->params && job->key_state == JOB_KEY_HELD) {
    reset(job, JOB_QUEUED);
  } else if (job_has_ended(job)) {
    if (!lost || !job->key || job->key_state != JOB_KEY_HELD)
      return false;
    job_entry_lose_effect(job);
  } else if (job->result && !lost) {
    job->state = JOB_DONE; /* an md.end whose checkpoint came through */
  } else if (job->restart_risk != RISK_NONE) {
    reset(job, JOB_FAILED);
    job->code = RPC_WRONG_STATE;
    job->message = strdup(
        job->restart_risk == RISK_NEEDS_MEMORY
            ? "hmcd was restarted before this job ended, and the resident fields and any open "
              "trajectory were lost; make them again, then send it again"
            : "hmcd was restarted while this job waited behind the steps of a trajectory, which "
              "were lost, so it would see other links; send them and it again");
    job->key_state = JOB_KEY_RELEASED;
  } else {
    job->state = JOB_QUEUED;
    return false;
  }
  return true;
}

static void list_id(struct ticket *ticket, void *end) {
  *(*(int64_t **)end)++ = ticket->job.id;
}

enum status ledger_file_open(struct ledger_file *file, struct ledger *ledger, int trajectory,
                             struct error *error) {
  TRY(read_lines(file, ledger, error));
  size_t count = 0, kept_bytes = 0;
  for (int group = 0; group < GROUP_COUNT; group++) {
    count += (size_t)ledger->groups[group].count;
    kept_bytes += ledger->groups[group].bytes;
  }
  enum { FRAME_BYTES = 160 }; /* of a line around its texts, roughly */
  file->compact_at = (int64_t)(2 * (kept_bytes + count * FRAME_BYTES) + SLACK_BYTES);

  /* Regrouping the jobs by rising ID restores the order of the queue, and may forget some. */
  int64_t *ids = calloc(count + 1, sizeof *ids), *end = ids;
  if (!ids)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  ledger_walk(ledger, list_id, &end);
  for (const int64_t *id = ids; id < end; id++) {
    struct ticket *ticket = ledger_find(ledger, *id);
    if (ticket) {
      file->stale |= settle(&ticket->job, trajectory);
      ledger_regroup(ledger, ticket);
    }
  }
  free(ids);
  return ledger_file_repair(file, ledger, error);
}
