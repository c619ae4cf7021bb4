#include "serve.h"

#include "base/heartbeat.h"
#include "comm/interrupt.h"
#include "daemon/jobs/job.h"
#include "daemon/log.h"
#include "daemon/run/monitor.h"
#include "daemon/socket/listener.h"
#include "daemon/socket/server.h"
#include "daemon/stop.h"
#include "daemon/watchdog.h"

#include <stdlib.h>

/* A signal handler cannot wake a thread, so idle ranks compare their flags this often. */
enum { IDLE_MILLISECONDS = 200 };

/* Only rank 0 has a queue, a listener and a server. */
struct daemon {
  struct run *run;
  struct session session;
  struct queue *queue;
  struct listener listener;
  struct service service;
  struct server *server;
};

/* The process has one interrupt hook, like a signal handler, and it takes no argument. */
static const struct daemon *interruptible;

static bool should_give_up(void) {
  return (interruptible->queue && queue_cancel_is_wanted(interruptible->queue)) ||
         stop_is_urgent() || deadline_check(interruptible->run->deadline);
}

/* Sends the text of the parameters to every rank, and reads it unless `request` is NULL. */
static enum status share_request(const struct assignment *assignment,
                                 const struct ensemble *ensemble, struct json **params,
                                 struct request *request, struct error *error) {
  char *text = host_allocate(assignment->length, error);
  if (!text)
    return STATUS_SYSTEM;
  if (comm_rank() == 0)
    memcpy(text, assignment->params, assignment->length);
  comm_broadcast(text, assignment->length);
  enum status status = request ? json_parse(text, assignment->length, params, error) : STATUS_OK;
  if (request && status == STATUS_OK)
    status = request_read(assignment->method, *params, ensemble, request, error);
  free(text);
  return comm_agree(status, error);
}

/* `reason` is known to rank 0 alone. */
static enum status refuse(struct session *session, enum job_verdict verdict,
                          const struct error *reason, struct error *error) {
  if (verdict == VERDICT_REFUSE)
    return error_set(error, STATUS_STATE, "%s", reason->message);
  TRY(chain_discard(session->run->chain, error));
  run_publish(session->run);
  return error_set(error, STATUS_STATE,
                   "%s; the trajectory is discarded, so send it again from md.begin",
                   reason->message);
}

/* Returns the job's failure only if it is the run of --until, or if a device has failed, after
 * which no job could succeed. */
static enum status run_assignment(struct daemon *daemon, const struct assignment *assignment,
                                  const struct error *reason, struct error *error) {
  struct session *session = &daemon->session;
  const struct snapshot *snapshot = &daemon->run->snapshot;
  const bool vital = assignment->of_until;
  /* Other settings may give a request other terms and quarks, so it is then read again. */
  const struct request *kept = comm_rank() == 0 ? assignment->request : NULL;
  if (kept && kept->settings_edition != snapshot->settings_edition)
    kept = NULL;
  struct json *params = NULL, *result = NULL;
  struct request fresh = {0};
  enum status status =
      share_request(assignment, &snapshot->ensemble, &params, kept ? NULL : &fresh, error);
  session->makes_way = assignment->of_until;
  /* A verdict on a field that does not exist is dropped, since the job's own error says more. */
  const bool moot = assignment->field[0] && !store_find(&session->store, assignment->field);
  if (assignment->verdict != VERDICT_RUN && !moot)
    status = refuse(session, assignment->verdict, reason, error);
  else if (status == STATUS_OK)
    status = job_run(session, kept ? kept : &fresh, &result, error);
  if (status == STATUS_INTERRUPTED)
    error_prefix(error, status, "hmcd is stopping");
  const bool failed = status != STATUS_OK && status != STATUS_INTERRUPTED;
  /* The warning comes before the answer, since whoever gets that may look at the warnings at
   * once. */
  if (failed && !vital)
    log_line(LOG_WARNING, "%s failed: %s", METHODS[assignment->method].name, error->message);

  const struct ending_report report = {.status = status,
                                       .result = result,
                                       .error = error,
                                       .position = session_position(session),
                                       .next_step = snapshot->manual.next_step};
  if (comm_rank() == 0 && queue_finish(daemon->queue, &report) == RPC_CANCELLED)
    log_line(LOG_INFO, "%s was cancelled", METHODS[assignment->method].name);
  json_free(result);
  json_free(params);
  request_free(&fresh);
  if (!failed)
    return STATUS_OK;
  return vital ? status : devices_status(error);
}

/* The run of --until waits for an open trajectory, but not for a driver that has died. */
static void discard_if_abandoned(const struct daemon *daemon) {
  const struct manual_progress *manual = &daemon->run->snapshot.manual;
  const double idle = monotonic_seconds() - manual->stepped;
  if (daemon->run->options->until == NO_UNTIL || !manual->open || !(idle > watchdog_stall_limit()))
    return;
  log_line(LOG_WARNING,
           "the open trajectory has had no step for %.0f s, and is discarded so that "
           "--until can go on",
           idle);
  queue_own_discard(daemon->queue);
}

static enum status run_jobs(struct daemon *daemon, struct error *error) {
  for (;;) {
    heartbeat();
    deadline_check(daemon->run->deadline);
    struct assignment assignment = {0};
    struct error reason = {""};
    if (comm_rank() == 0)
      assignment = queue_take(daemon->queue, IDLE_MILLISECONDS, &reason);
    comm_broadcast_idle(&assignment, sizeof assignment);
    if (stop_agree() != STOP_NONE || assignment.all_done)
      return STATUS_OK;
    if (assignment.id)
      TRY(run_assignment(daemon, &assignment, &reason, error));
    else if (comm_rank() == 0)
      discard_if_abandoned(daemon);
  }
}

static enum status open_socket(struct daemon *daemon, struct error *error) {
  struct run *run = daemon->run;
  const struct options *options = run->options;
  TRY(queue_open(&daemon->queue, &run->mailbox, options->inspect ? NULL : run->dir.path.text,
                 chain_trajectory(run->chain), error));
  if (options->until != NO_UNTIL)
    TRY(queue_own_run(daemon->queue, options->until, error));
  run->hooks = (struct run_hooks){.queue = daemon->queue,
                                  .before_checkpoint = queue_repair_files,
                                  .commit_steps = queue_commit_steps,
                                  .jobs_are_waiting = queue_has_jobs};
  daemon->service = (struct service){.setup = run->setup,
                                     .dir = &run->dir,
                                     .sharing = &daemon->listener.sharing,
                                     .queue = daemon->queue,
                                     .mailbox = &run->mailbox,
                                     .deadline = run->deadline};
  int descriptor;
  TRY(listener_open(&daemon->listener, &run->dir, options, &descriptor, error));
  TRY(server_start(&daemon->server, descriptor, &daemon->service, error));
  log_line(LOG_INFO, "listening on %s", daemon->listener.socket.text);
  return STATUS_OK;
}

static enum status work(struct daemon *daemon, bool *work_left, struct error *error) {
  struct run *run = daemon->run;
  enum status status = session_open(&daemon->session, run, error);
  if (status == STATUS_OK)
    status = run_jobs(daemon, error);
  session_close(&daemon->session);
  const bool early = stop_agree() == STOP_EARLY;
  stop_request();
  const bool open = chain_is_open(run->chain);
  if (open)
    log_line(LOG_WARNING, "trajectory %d was open and is discarded; send it again from md.begin",
             chain_trajectory(run->chain) + 1);
  *work_left = comm_rank() == 0 && (queue_close(daemon->queue) || open) && early;
  comm_broadcast(work_left, sizeof *work_left);
  return status == STATUS_OK ? run_checkpoint(run, error) : status;
}

enum status serve(struct run *run, bool *work_left, struct error *error) {
  struct daemon daemon = {.run = run};
  enum status status = ON_RANK_0(open_socket(&daemon, error), error);
  interruptible = &daemon;
  interrupt_watch(should_give_up);
  if (status == STATUS_OK)
    status = work(&daemon, work_left, error);
  interrupt_watch(NULL);
  interruptible = NULL;
  listener_remove(&daemon.listener);
  if (daemon.server) {
    monitor_stop(run, status == STATUS_OK ? NULL : error);
    server_stop(daemon.server);
  }
  run->hooks = (struct run_hooks){0};
  queue_free(daemon.queue);
  if (status == STATUS_OK)
    log_line(LOG_INFO, "stopped at trajectory %d%s", chain_trajectory(run->chain),
             *work_left ? ", with work left" : "");
  return status;
}
