#include "daemon/serve.h"

#include "daemon/jobs.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "daemon/mailbox.h"
#include "daemon/server.h"
#include "daemon/stop.h"

#include <stdlib.h>

/* A signal handler cannot wake a thread, so idle ranks compare their flags this often. */
enum { IDLE_MILLISECONDS = 200 };

static void finish(struct ticket *ticket, enum rpc_code code, struct json *result,
                   const struct error *error) {
  if (!ticket) {
    json_free(result);
    return;
  }
  ticket->code = code;
  ticket->result = result;
  if (code != RPC_OK)
    ticket->error = *error;
  mailbox_finish(ticket);
  server_notify();
}

/* Answers `ticket` and the jobs behind it, and says whether there were any. */
static bool turn_away(struct ticket *ticket) {
  static const struct error unstarted = {"hmcd is stopping, and did not start this job"};
  bool any = false;
  for (; ticket || (ticket = mailbox_take(0)); ticket = NULL) {
    finish(ticket, RPC_STOPPING, NULL, &unstarted);
    any = true;
  }
  return any;
}

/* Gives every rank the request of rank 0, with lists of its own to free. */
static enum status share_request(struct request *request, struct error *error) {
  comm_broadcast(request, sizeof *request);
  struct field_request *fields = &request->fields;
  if (fields->list_bytes == 0)
    return STATUS_OK;
  void *copy = host_allocate(fields->list_bytes, error);
  if (copy && comm_rank() == 0)
    memcpy(copy, fields->lists, fields->list_bytes);
  fields->lists = copy;
  if (!copy)
    return STATUS_SYSTEM;
  comm_broadcast(copy, fields->list_bytes);
  return STATUS_OK;
}

/* Only rank 0 has the `ticket`. */
static enum status run_ticket(struct session *session, struct ticket *ticket, struct error *error) {
  struct request request = {0};
  if (ticket)
    request = ticket->request;
  struct json *result = NULL;
  session->interrupted = false;
  enum status status = share_request(&request, error);
  if (status == STATUS_OK)
    status = job_run(session, &request, &result, error);
  free(request.fields.lists);
  finish(ticket, session->interrupted ? RPC_STOPPING : rpc_code_of(status), result, error);
  if (status != STATUS_OK && session->options->until == NO_UNTIL && !session->interrupted)
    log_line(LOG_WARNING, "%s failed: %s", METHODS[request.method].name, error->message);
  return session->interrupted ? STATUS_OK : status;
}

static enum status run_jobs(struct session *session, bool *work_left, struct error *error) {
  const bool batch = session->options->until != NO_UNTIL;
  /* In batch mode the first job is the daemon's own, and it exits when the queue is empty. */
  for (bool own_job = batch;; own_job = false) {
    struct ticket *ticket = comm_rank() == 0 ? mailbox_take(batch ? 0 : IDLE_MILLISECONDS) : NULL;
    bool has_job = ticket != NULL;
    comm_broadcast_idle(&has_job, sizeof has_job);
    const enum stop stop = stop_agree();
    if (stop != STOP_NONE) {
      const bool unfinished = turn_away(ticket) || session->interrupted || own_job;
      *work_left = stop == STOP_SIGNAL && unfinished;
      comm_broadcast(work_left, sizeof *work_left);
      return STATUS_OK;
    }
    const enum status status = has_job ? run_ticket(session, ticket, error) : STATUS_OK;
    if ((own_job && status != STATUS_OK) || (batch && !has_job)) {
      stop_request();
      turn_away(NULL);
      return status;
    }
  }
}

static enum status open_socket(struct listener *listener, const struct run *run,
                               const struct options *options, const struct service *service,
                               struct error *error) {
  int descriptor;
  TRY(listener_open(listener, &run->dir, options->socket, options->inspect, &descriptor, error));
  if (options->until != NO_UNTIL)
    TRY(dispatch_own_job(&(struct request){METHOD_HMC_RUN, .until = options->until}, error));
  TRY(server_start(descriptor, service, error));
  log_line(LOG_INFO, "listening on %s", listener->socket.text);
  return STATUS_OK;
}

enum status serve(struct run *run, const struct options *options, bool *work_left,
                  struct error *error) {
  const struct service service = {run->setup, run_dir_file(&run->dir, LOG_FILES[LOG_HISTORY])};
  struct listener listener = {0};
  enum status status = ON_RANK_0(open_socket(&listener, run, options, &service, error), error);
  const bool listening = status == STATUS_OK;
  if (listening) {
    struct session session = {.run = run, .options = options, .store.chain = run->chain};
    status = run_jobs(&session, work_left, error);
    store_close(&session.store);
  }
  if (status == STATUS_OK)
    status = run_checkpoint(run, error);
  listener_remove(&listener);
  if (listening && comm_rank() == 0)
    server_stop();
  if (status == STATUS_OK)
    log_line(LOG_INFO, "stopped at trajectory %d%s", chain_trajectory(run->chain),
             *work_left ? ", with work left" : "");
  return status;
}
