#include "daemon/serve.h"

#include "base/heartbeat.h"
#include "comm/interrupt.h"
#include "daemon/deadline.h"
#include "daemon/jobs/jobs.h"
#include "daemon/socket/listener.h"
#include "daemon/log.h"
#include "daemon/run/monitor.h"
#include "daemon/socket/server.h"
#include "daemon/stop.h"
#include "daemon/watchdog.h"

#include <stdlib.h>

/* A signal handler cannot wake a thread, so idle ranks compare their flags this often. */
enum { IDLE_MILLISECONDS = 200 };

static bool should_give_up(void) {
  return queue_cancel_is_wanted() || stop_is_urgent() || deadline_check();
}

/* Gives every rank the parameters that rank 0 has. */
static enum status share_params(const struct assignment *assignment, struct json **params,
                                struct error *error) {
  char *text = host_allocate(assignment->length, error);
  if (!text)
    return STATUS_SYSTEM;
  if (comm_rank() == 0)
    memcpy(text, assignment->params, assignment->length);
  comm_broadcast(text, assignment->length);
  const enum status status = json_parse(text, assignment->length, params, error);
  free(text);
  return status;
}

/* `objection` is known to rank 0 alone. */
static enum status refuse(struct session *session, enum ruling ruling,
                          const struct error *objection, struct error *error) {
  if (ruling == RULING_REFUSE)
    return error_set(error, STATUS_STATE, "%s", objection->message);
  TRY(chain_discard(session->run->chain, error));
  run_publish(session->run);
  return error_set(error, STATUS_STATE,
                   "%s; the trajectory is discarded, so send it again from md.begin",
                   objection->message);
}

/* The request is read anew, since a job before it may have changed the terms. Only the failure of
 * the run of --until is returned, and that of a device, after which no job could succeed. */
static enum status run_assignment(struct session *session, const struct assignment *assignment,
                                  const struct error *objection, struct error *error) {
  const bool vital = assignment->of_until;
  struct json *params = NULL, *result = NULL;
  struct request request = {0};
  enum status status = share_params(assignment, &params, error);
  if (status == STATUS_OK)
    status =
        request_read(assignment->method, params, &session->run->snapshot.ensemble, &request, error);
  void *lists = status == STATUS_OK ? request.fields.lists : NULL;
  status = comm_agree(status, error);
  session->makes_way = assignment->of_until;
  /* A ruling on a field that does not exist is dropped, since the job's own error says more. */
  const bool moot = assignment->field[0] && !store_find(&session->store, assignment->field);
  if (assignment->ruling != RULING_RUN && !moot)
    status = refuse(session, assignment->ruling, objection, error);
  else if (status == STATUS_OK)
    status = job_run(session, &request, &result, error);
  if (status == STATUS_INTERRUPTED)
    error_prefix(error, status, "hmcd is stopping");
  const bool failed = status != STATUS_OK && status != STATUS_INTERRUPTED;
  /* Before the answer: whoever gets it may look at the warnings at once. */
  if (failed && !vital)
    log_line(LOG_WARNING, "%s failed: %s", METHODS[assignment->method].name, error->message);

  const struct ending_report report = {status, result, error, session_position(session),
                                       session->run->snapshot.manual.next_step};
  if (comm_rank() == 0 && queue_finish(&report) == RPC_CANCELLED)
    log_line(LOG_INFO, "%s was cancelled", METHODS[assignment->method].name);
  json_free(result);
  json_free(params);
  free(lists);
  if (!failed)
    return STATUS_OK;
  return vital ? status : devices_status(error);
}

/* The run of --until waits for an open trajectory, but not for a driver that has died. */
static void discard_if_abandoned(const struct session *session) {
  const struct manual_progress *manual = &session->run->snapshot.manual;
  const double idle = monotonic_seconds() - manual->stepped;
  if (session->options->until == NO_UNTIL || !manual->open || !(idle > watchdog_stall_limit()))
    return;
  log_line(LOG_WARNING,
           "the open trajectory has had no step for %.0f s, and is discarded so that "
           "--until can go on",
           idle);
  queue_own_discard();
}

static enum status run_jobs(struct session *session, struct error *error) {
  for (;;) {
    heartbeat();
    deadline_check();
    struct assignment assignment = {0};
    struct error objection = {""};
    if (comm_rank() == 0)
      assignment = queue_take(IDLE_MILLISECONDS, &objection);
    comm_broadcast_idle(&assignment, sizeof assignment);
    if (stop_agree() != STOP_NONE || assignment.all_done)
      return STATUS_OK;
    if (assignment.id)
      TRY(run_assignment(session, &assignment, &objection, error));
    else if (comm_rank() == 0)
      discard_if_abandoned(session);
  }
}

static enum status open_socket(struct listener *listener, const struct run *run,
                               const struct options *options, const struct service *service,
                               struct error *error) {
  TRY(queue_open(options->inspect ? NULL : run->dir.path.text, chain_trajectory(run->chain),
                 error));
  if (options->until != NO_UNTIL)
    TRY(queue_own_run(options->until, error));
  int descriptor;
  TRY(listener_open(listener, &run->dir, options, &descriptor, error));
  TRY(server_start(descriptor, service, error));
  log_line(LOG_INFO, "listening on %s", listener->socket.text);
  return STATUS_OK;
}

static enum status work(struct run *run, const struct options *options, bool *work_left,
                        struct error *error) {
  struct session session;
  interrupt_watch(should_give_up);
  enum status status = session_open(&session, run, options, error);
  if (status == STATUS_OK)
    status = run_jobs(&session, error);
  session_close(&session);
  const bool early = stop_agree() == STOP_EARLY;
  stop_request();
  const bool open = chain_is_open(run->chain);
  if (open)
    log_line(LOG_WARNING, "trajectory %d was open and is discarded; send it again from md.begin",
             chain_trajectory(run->chain) + 1);
  *work_left = comm_rank() == 0 && (queue_close() || open) && early;
  comm_broadcast(work_left, sizeof *work_left);
  return status == STATUS_OK ? run_checkpoint(run, error) : status;
}

enum status serve(struct run *run, const struct options *options, bool *work_left,
                  struct error *error) {
  struct listener listener = {0};
  const struct service service = {run->setup, run_dir_file(&run->dir, LOG_FILES[LOG_HISTORY]),
                                  run_dir_file(&run->dir, LOG_FILES[LOG_MEASUREMENTS]),
                                  &listener.sharing};
  enum status status = ON_RANK_0(open_socket(&listener, run, options, &service, error), error);
  const bool listening = status == STATUS_OK;
  if (listening)
    status = work(run, options, work_left, error);
  listener_remove(&listener);
  if (listening && comm_rank() == 0) {
    monitor_stop(run, status == STATUS_OK ? NULL : error);
    server_stop();
  }
  queue_free();
  if (status == STATUS_OK)
    log_line(LOG_INFO, "stopped at trajectory %d%s", chain_trajectory(run->chain),
             *work_left ? ", with work left" : "");
  return status;
}
