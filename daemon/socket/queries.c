#include "daemon/socket/queries.h"

#include "daemon/log.h"
#include "daemon/stop.h"
#include "daemon/watchdog.h"
#include "proto/rundir/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The method and the bounds need no comparing, since they follow from the job's ID. */
static bool is_same(const struct activity *a, const struct activity *b) {
  return a->job == b->job && a->queued == b->queued && a->stopping == b->stopping &&
         a->walltime_left == b->walltime_left && a->stalled_seconds == b->stalled_seconds &&
         a->now == b->now && strcmp(a->why_broken, b->why_broken) == 0;
}

static void put_warnings(struct json *status, const struct activity *activity) {
  struct json *list = json_put(status, "warnings", log_latest_warnings());
  if (activity->stalled_seconds == 0)
    return;
  struct error warning;
  error_set(&warning, STATUS_OK,
            "no progress for %.0f s, so a rank or a disk may have stalled; hmcd exits at %.0f s",
            activity->stalled_seconds, watchdog_stall_limit());
  json_put_string(list, NULL, warning.message);
}

static void status_query(struct query *query) {
  struct service *service = query->service;
  struct snapshot_copy *copy = &service->seen;
  /* The queue is asked first, so that an idle daemon is shown with its last job's work. */
  struct activity activity = queue_activity(service->queue);
  mailbox_refresh(service->mailbox, copy);
  activity.walltime_left = floor(deadline_seconds_left(service->deadline));
  activity.stalled_seconds = watchdog_stalled_seconds();
  activity.now = copy->snapshot.manual.open ? ceil(10 * monotonic_seconds()) / 10 : 0;
  const int64_t warnings = log_warning_count();
  if (!service->status.text || !is_same(&activity, &service->status.activity) ||
      copy->edition != service->status.edition || warnings != service->status.warnings) {
    struct json *status = result_status(service->setup, &copy->snapshot, &activity);
    put_warnings(status, &activity);
    free(service->status.text);
    service->status.text = json_print_and_free(status);
    service->status.activity = activity;
    service->status.edition = copy->edition;
    service->status.warnings = warnings;
  }
  query->waiter->answer.result = json_verbatim(service->status.text);
}

/* Serves history and measurements. */
static void log_query(struct query *query) {
  const enum log log = query->request->method == METHOD_HISTORY ? LOG_HISTORY : LOG_MEASUREMENTS;
  const struct snapshot *snapshot = &query->service->seen.snapshot;
  const int64_t bytes = log == LOG_HISTORY ? snapshot->history_bytes : snapshot->measurement_bytes;
  const struct path path = run_dir_file(query->service->dir, LOG_FILES[log]);
  struct answer *answer = &query->waiter->answer;
  if (bytes == 0) { /* the file need not exist yet */
    answer->result = json_object();
    json_put(answer->result, "records", json_array());
  } else if (history_read(path.text, bytes, query->request->from, query->request->to,
                          &answer->result, &answer->error) != STATUS_OK) {
    answer->code = RPC_SYSTEM;
  }
}

static void forces_stats_query(struct query *query) {
  struct answer *answer = &query->waiter->answer;
  const struct snapshot *snapshot = &query->service->seen.snapshot;
  if (!query->request->last)
    answer->result = result_forces(snapshot);
  else
    answer->code =
        rpc_code_of(force_window(run_dir_file(query->service->dir, LOG_FILES[LOG_HISTORY]).text,
                                 snapshot, query->request->last, &answer->result, &answer->error));
}

static void discover_query(struct query *query) {
  query->waiter->answer.result = methods_describe();
}

static void subscribe_query(struct query *query) {
  mailbox_subscribe(query->service->mailbox, query->topics, query->request->topics);
  struct json *result = query->waiter->answer.result = json_object();
  struct json *names = json_put(result, "topics", json_array());
  for (int topic = 0; topic < TOPIC_COUNT; topic++)
    if (*query->topics >> topic & 1)
      json_put_string(names, NULL, TOPIC_NAMES[topic]);
}

static void shutdown_query(struct query *query) {
  stop_request();
  queue_wake(query->service->queue);
  query->waiter->answer.result = json_object();
  json_put_string(query->waiter->answer.result, "state", "stopping");
}

static void job_list_query(struct query *query) {
  query->waiter->answer.result = queue_list(query->service->queue);
}

/* Serves job.status, job.wait and job.cancel, which the waiter's method tells apart. */
static void job_query(struct query *query) {
  query->changes_ledger = query->request->method == METHOD_JOB_CANCEL;
  query->waits = queue_query(query->service->queue, query->request->job, query->waiter);
}

#define QUERY_HANDLER(id, handler) [id] = (handler),

void query_run(struct query *query) {
  static void (*const handlers[METHOD_COUNT])(struct query *) = {EACH_QUERY(QUERY_HANDLER)};
  handlers[query->request->method](query);
}
