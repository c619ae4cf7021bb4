/* The jobs of rank 0, from their arrival to their answer, shared by its two threads. There is one
 * queue per process. docs/jobs.md gives the rules that it keeps. */
#ifndef HMCD_DAEMON_QUEUE_QUEUE_H
#define HMCD_DAEMON_QUEUE_QUEUE_H

#include "daemon/run/mailbox.h"
#include "proto/rundir/disk.h"
#include "proto/rpc/rpc.h"

/* A job's result as JSON, of which all who waited for it share one copy. */
struct shared_text {
  _Atomic int users;
  char text[];
};
void shared_text_release(struct shared_text *shared); /* also takes NULL */

struct answer {
  enum rpc_code code; /* RPC_OK goes with `result` or `shared`, any other with `error` */
  struct json *result;
  struct shared_text *shared;
  struct error error;
};

/* The links that an hmc.run or a step has asked for. Keyed jobs after it are meant for those. */
struct intent {
  bool known, by_run;
  bool apart; /* the queue is not heading there, as when old jobs are sent again */
  struct position at;
};

/* A call that concerns a job. If it has to wait, it comes back through the mailbox. */
struct waiter {
  struct letter letter; /* first, so that a letter leads back here */
  struct answer answer;
  enum method method;    /* of the call, which may be a query about the job */
  struct intent *client; /* that of its connection, which it also stands for */
  struct waiter *next;
};

/* Brings back the jobs that the run directory holds. With NULL it stores none. */
enum status queue_open(const char *folder, int trajectory, struct error *error);
void queue_free(void);

/* For the socket thread. These give true if the call waits, and otherwise fill in its answer. */
bool queue_submit(const struct request *request, const struct json *params, struct waiter *waiter);
bool queue_inquire(const struct request *request, struct waiter *waiter); /* job.* */

/* For a call with a method that was refused, and for a line that could not be read. The jobs
 * after them may rely on them. */
void queue_note_refusal(const struct json *message, const char *key, struct intent *client,
                        const char *cause);
void queue_note_unread(const char *text, size_t length, const struct intent *client,
                       const char *cause);

/* Lets the jobs submitted so far start. Those that came together thus stand in the queue before the
 * first of them can fail. */
void queue_go(void);

/* For a job that the present settings refuse: is it a repeat, or will they change before its turn?
 */
bool queue_may_take(const struct request *request);

/* Sends back the calls of one that has gone, unanswered. Its jobs go on. */
void queue_forget_client(const struct intent *client);

struct activity queue_activity(void);

/* Makes what was stored survive a power cut. It comes before any answer that relies on that. */
void queue_sync(void);

/* Ends the wait in queue_take(). */
void queue_wake(void);

/* The rest is for the main thread. This adds the hmc.run of --until, which goes on whenever no
 * other job waits and no trajectory is open. */
enum status queue_own_run(int until, struct error *error);

/* Queues an md.end that discards. */
void queue_own_discard(void);

bool queue_has_jobs(void);

enum ruling { RULING_RUN, RULING_REFUSE, RULING_DISCARD /* refuse, and the trajectory too */ };

struct assignment {
  int64_t id;    /* 0 for none */
  bool all_done; /* the run of --until has ended, and no job is left */
  bool of_until;
  enum ruling ruling;
  char field[NAME_SIZE]; /* that the ruling is about, if any */
  enum method method;
  const char *params; /* until the job ends */
  size_t length;
};

/* Gives none if no job comes in time, or at once if a stop is pending. `objection` gets the reason
 * for a ruling against it. */
struct assignment queue_take(int milliseconds, struct error *objection);

/* Of the running job. It takes no lock. */
bool queue_cancel_is_wanted(void);

/* Stores the keys of the open trajectory's steps, and `record` as the result of the running md.end.
 * They hold from the moment that the checkpoint of `trajectory` does. */
enum status queue_commit_steps(int trajectory, const struct json *record, struct error *error);

/* Comes before each checkpoint, which would otherwise make outdated lines of the file look valid.
 */
enum status queue_mend(struct error *error);

/* How the running job has ended, and left the chain. */
struct ending_report {
  enum status status;
  const struct json *result;
  const struct error *error;
  struct position position;
  int next_step;
};

/* One that a stop has interrupted stays in the queue, as does the run of --until if it has only
 * made way. Returns the code that its callers get. */
enum rpc_code queue_finish(const struct ending_report *report);

/* Turns away all who wait, and says whether any job is left. */
bool queue_close(void);

#endif
