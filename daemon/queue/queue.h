/* The queue holds the jobs from their arrival to their answer. It lives on rank 0, whose socket
 * thread submits jobs and whose main thread takes them. Each function takes the lock itself.
 * docs/jobs.md gives the rules that the queue keeps. */
#pragma once

#include "daemon/run/mailbox.h"
#include "proto/rpc/rpc.h"
#include "proto/rundir/disk.h"

struct queue;

/* All who waited for a job share one copy of its result's text. */
struct shared_text {
  _Atomic int users;
  char text[];
};
void shared_text_release(struct shared_text *shared); /* `shared` may be NULL */

struct answer {
  enum rpc_code code; /* RPC_OK goes with `result` or `shared`, any other with `error` */
  struct json *result;
  struct shared_text *shared;
  struct error error;
};

/* The links that an hmc.run or a step has asked for. Keyed jobs after it are meant for those. */
struct requested_links {
  bool known, by_run;
  bool off_plan; /* the pending jobs do not lead there, as when old jobs are sent again */
  struct position at;
};

/* A call that concerns a job. If it has to wait, it comes back through the mailbox. */
struct waiter {
  struct letter letter; /* first, so that a letter leads back here */
  struct answer answer;
  enum method method;             /* of the call, which may be a query about the job */
  struct requested_links *client; /* its connection's; the address also identifies the connection */
  struct waiter *next;
};

/* Makes a queue with the jobs that `folder` holds. With a NULL folder it stores none. queue_free()
 * must follow, also after a failure. */
enum status queue_open(struct queue **opened, struct mailbox *mailbox, const char *folder,
                       int trajectory, struct error *error);
void queue_free(struct queue *queue);

/* These are for the socket thread. They give true if the call waits, and otherwise fill in its
 * answer. queue_submit() may take over what `request` holds, and queue_query() serves job.status,
 * job.wait and job.cancel. */
bool queue_submit(struct queue *queue, struct request *request, const struct json *params,
                  struct waiter *waiter);
bool queue_query(struct queue *queue, int64_t id, struct waiter *waiter);

/* Gives the result of job.list. */
struct json *queue_list(struct queue *queue);

/* These note a call that was refused, and a line that could not be read, since the jobs after them
 * may rely on them. */
void queue_note_refusal(struct queue *queue, const struct json *message, const char *key,
                        struct requested_links *client, const char *cause);
void queue_note_unread(struct queue *queue, const char *text, size_t length,
                       const struct requested_links *client, const char *cause);

/* Lets the jobs submitted so far start. Those that came together thus stand in the queue before the
 * first of them can fail. */
void queue_start_submitted(struct queue *queue);

/* Says whether to take a job that the present settings refuse, because it is a repeat or because
 * they will change before its turn. */
bool queue_may_take(struct queue *queue, const struct request *request);

/* Returns the waiting calls of a client that has gone, unanswered. Its jobs go on. */
void queue_forget_client(struct queue *queue, const struct requested_links *client);

struct activity queue_activity(struct queue *queue);

/* Makes what was stored survive a power cut. Call it before any answer that relies on that. */
void queue_sync(struct queue *queue);

/* Ends the wait in queue_take(). */
void queue_wake(struct queue *queue);

/* The functions from here on are for the main thread. This one adds the hmc.run of --until, which
 * goes on whenever no other job waits and no trajectory is open. */
enum status queue_own_run(struct queue *queue, int until, struct error *error);

/* Queues an md.end that discards. */
void queue_own_discard(struct queue *queue);

bool queue_has_jobs(struct queue *queue);

enum job_verdict {
  VERDICT_RUN,
  VERDICT_REFUSE,
  VERDICT_DISCARD /* refuse the job, and discard the open trajectory */
};

/* The job that all ranks are to run next. Rank 0 broadcasts this struct. */
struct assignment {
  int64_t id;    /* 0 for none */
  bool all_done; /* the run of --until has ended, and no job is left */
  bool of_until;
  enum job_verdict verdict;
  char field[NAME_SIZE]; /* the field that the verdict is about, if any */
  enum method method;
  /* These two are rank 0's, and last until the job ends. `request` may be NULL. */
  const struct request *request;
  const char *params;
  size_t length;
};

/* Gives no job if none comes in time, or at once if a stop is pending. `reason` gets the cause of a
 * verdict against the job. */
struct assignment queue_take(struct queue *queue, int milliseconds, struct error *reason);

/* Says whether a client has cancelled the running job. It takes no lock. */
bool queue_cancel_is_wanted(struct queue *queue);

/* Stores the keys of the open trajectory's steps, and `record` as the result of the running md.end.
 * They hold from the moment that the checkpoint of `trajectory` does. */
enum status queue_commit_steps(struct queue *queue, int trajectory, const struct json *record,
                               struct error *error);

/* Rewrites what a failed write has left out of date. Call it before each checkpoint, which would
 * otherwise make outdated lines look valid. */
enum status queue_repair_files(struct queue *queue, struct error *error);

/* How the running job has ended, and left the chain. */
struct ending_report {
  enum status status;
  const struct json *result;
  const struct error *error;
  struct position position;
  int next_step;
};

/* Ends the running job, and returns the code that its callers get. A job that a stop has
 * interrupted stays in the queue, as does the run of --until if it has only made way. */
enum rpc_code queue_finish(struct queue *queue, const struct ending_report *report);

/* Turns away all who wait, and says whether any job is left. */
bool queue_close(struct queue *queue);
