/* What the parts of the queue share. All of it needs the lock, unless it is atomic. */
#ifndef HMCD_DAEMON_QUEUE_STATE_H
#define HMCD_DAEMON_QUEUE_STATE_H

#include "daemon/queue/key_archive.h"
#include "daemon/queue/missing_jobs.h"
#include "daemon/queue/ledger_file.h"
#include "daemon/queue/queue.h"

#include <pthread.h>
#include <stdatomic.h>

struct queue {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  struct ledger ledger;
  struct ledger_file file;
  struct key_archive archive;
  struct ticket *running; /* the first pending one, that of --until, or NULL */
  enum ruling ruling;     /* on that */
  int64_t inherited_id;   /* the last job from before the restart */
  int64_t ready_id;       /* the last that may start */
  int waiting_calls;
  bool has_until, closed;
  struct position position; /* as the last job left it */
  atomic_bool cancel_wanted, unsynced;
};
extern struct queue queue;

#define SHELF(name) (&queue.ledger.shelves[name].tickets)
#define PENDING SHELF(SHELF_PENDING)

#define CANCELLED_MESSAGE "the job was cancelled"

/* queue.c */
struct gist gist_of(enum method method, const struct json *params); /* which may be unchecked */
int queued_count(void);
int64_t next_job_id(void); /* of the first that has not ended */
void ticket_announce(const struct ticket *ticket);
enum status ticket_store(struct ticket *ticket, struct error *error);
void ticket_store_or_warn(struct ticket *ticket); /* for what cannot be refused any more */
void ticket_withdraw(struct ticket *ticket, enum rpc_code code,
                     const char *message); /* a queued one */

/* waiters.c. The first two say whether the call waits. */
bool waiter_refuse(struct waiter *waiter, enum rpc_code code, const char *message);
bool waiter_join(struct waiter *waiter, struct ticket *ticket);

/* Answers those who wait, with the job's outcome or else with `stop_message`. The answers are
 * gathered in their order, to be taken under the same lock and posted. */
void waiters_dismiss(struct ticket *ticket, const char *stop_message);
struct waiter *waiters_take_answered(void);
void waiters_post(struct waiter *first);

/* keys.c. By `key`, or if that is NULL by `id`; NULL if there is none. One from the archive is put
 * into `spare`, whose job is the caller's to clear. */
enum status keys_find(const char *key, int64_t id, struct ticket *spare, struct ticket **found,
                      struct error *error);

/* Does a repeat get that job's result? */
bool keys_hold(const struct job_entry *job, const struct intent *client);

/* For each md.begin that comes. `repeated` is NULL unless it gets that job's result. */
void keys_note_begin(const struct job_entry *repeated);

/* Notes what the effect of the running job stands on, and releases the keys whose effect its end
 * has lost. */
void keys_settle(struct ticket *ticket, const struct ending_report *report);

/* Moves old ones to the archive if the ledger holds too many. */
void keys_archive_oldest(void);

/* intents.c. Where the chain will be if all pending jobs succeed. */
struct position plan_end(void);
void plan_extend(struct ticket *last);
void plan_redo(void);

/* For a call that came, before any ticket is made for it. `repeated` is NULL unless it is a repeat.
 */
void intent_note(struct intent *client, enum method method, struct gist gist, bool keyed,
                 const struct ticket *repeated);
void intent_note_loss(bool lost); /* whether a failure has ended the last trajectory */
void intents_forget(void);
void intents_note_own_run(void);

/* For a job that has failed: notes the links that a repeat, or a job after a restart, is meant for.
 */
void intent_note_failure(struct ticket *ticket, bool ran);
void intents_restore(void);

/* Says which links a new job is meant for. `former` is NULL, or the same job, which has failed or
 * whose file is gone. */
void intent_pin(struct job_entry *job, const struct json *params, struct gist gist, bool keyed,
                const struct intent *client, const struct job_entry *former);

/* Refuses a job that would see other links than it is meant for. */
enum status intent_check(const struct ticket *ticket, struct error *error);

/* spoilt_fields.c. For a lapse, and for a job that is done. Both say whether there was room. */
bool spoilt_fields_add(enum method method, const struct json *params, const char *key, int64_t id,
                       const char *cause);
bool spoilt_fields_note_done(const struct ticket *ticket);
void spoilt_fields_note_repeat(const struct job_entry *job, const struct json *params);
void spoilt_fields_free(void);

/* Does the job work on a field that a restart has lost, and that a repeat did not make again? */
bool spoilt_fields_were_lost(enum method method, const struct json *params);

/* NULL if it reads none. `hole` is NULL unless the job fills that in the open trajectory. */
const struct lapses *spoilt_input(const struct ticket *ticket, const struct lapses *hole,
                                  char name[NAME_SIZE]);

/* broken.c. For a lapse, where `id` is its own or that of the last job before the call. */
void broken_note_job(enum method method, const struct json *params, const char *key, int64_t id,
                     const char *cause);
void broken_note_unknown(const char *name, const char *cause);
void broken_note_unread(const char *text, size_t length, const struct intent *client,
                        const char *cause);

/* For every job that is admitted, repeated or has ended. `next_step` is 0 if it did not start. */
void broken_note_admission(const struct ticket *ticket);
void broken_note_repeat(const struct job_entry *job);
void broken_note_end(const struct ticket *ticket, int next_step);

/* `field` gets the name of a spoilt one, if that is the reason. */
enum ruling broken_check(const struct ticket *ticket, char field[NAME_SIZE], struct error *error);
const char *broken_cause(void); /* or "" */

/* dependants.c. For a job that has failed or was cancelled, and the first that stood `behind` it.
 * `lost` says whether the open trajectory went with it. */
void dependants_withdraw(const struct ticket *failed, struct ticket *behind, bool ran, bool lost);

/* saved_file.c. For keyed jobs, of which they pass over all but the saves. */
void saved_file_stamp(struct job_entry *job);
bool saved_file_is_gone(const struct job_entry *job);

/* The result for a file that is no longer as it was written, for the caller to free, or NULL. */
char *saved_file_doubt(const struct job_entry *job);

#endif
