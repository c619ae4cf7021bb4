#include "daemon/socket/queries.h"

#include "daemon/deadline.h"
#include "daemon/log.h"
#include "daemon/queue/queue.h"
#include "daemon/watchdog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A crowd of clients asks more often than anything changes, so the text is kept with its sources.
 */
static struct {
  char *text;
  struct activity activity;
  int64_t edition, warnings;
} last;

/* The job stands for its method and its bounds. */
static bool is_same(const struct activity *a, const struct activity *b) {
  return a->job == b->job && a->queued == b->queued && a->stopping == b->stopping &&
         a->walltime_left == b->walltime_left && a->stalled_seconds == b->stalled_seconds &&
         a->now == b->now && strcmp(a->flaw, b->flaw) == 0;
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

struct json *status_report(const struct setup *setup, struct snapshot_copy *copy) {
  /* In this order, so that a daemon that is shown as idle is shown with its last job's work. */
  struct activity activity = queue_activity();
  mailbox_refresh(copy);
  activity.walltime_left = floor(deadline_seconds_left());
  activity.stalled_seconds = watchdog_stalled_seconds();
  activity.now = copy->snapshot.manual.open ? ceil(10 * monotonic_seconds()) / 10 : 0;
  const int64_t warnings = log_warning_count();
  if (!last.text || !is_same(&activity, &last.activity) || copy->edition != last.edition ||
      warnings != last.warnings) {
    struct json *status = result_status(setup, &copy->snapshot, &activity);
    put_warnings(status, &activity);
    free(last.text);
    last.text = json_print(status);
    json_free(status);
    last.activity = activity;
    last.edition = copy->edition;
    last.warnings = warnings;
  }
  return json_verbatim(last.text);
}
