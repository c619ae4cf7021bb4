/* Keeps an open trajectory from its accept step if it is not the one that its driver sent: a step
 * is missing, a step uses an invalid field, or steps of a second driver are mixed in. The manual
 * calls such a trajectory broken. A step is anonymous if it has neither key nor number, so that a
 * repeat of it cannot be recognised. */
#pragma once

#include "daemon/queue/ledger.h"
#include "daemon/queue/missing_jobs.h"
#include "daemon/queue/queue.h"

struct trajectory_check {
  struct missing_jobs missing; /* from the trajectory */
  int64_t begin_id;            /* the last md.begin that was admitted in this process */
  bool has_anonymous_steps;    /* such steps have followed that md.begin */
  int64_t repeated_id;         /* the last job before it was repeated after such steps, or 0 */
  /* The jobs in this range came while another trajectory was being sent again; 0 for none. */
  int64_t foreign_after, foreign_last;
  int64_t begun_id, moved_id; /* the last md.begin and the last moving step that have run */
};

/* These three note a job that did not run, a call of an unknown method, and a line that could not
 * be read. `id` is that of the job, or of the last job before a call that was refused. */
void trajectory_note_missing(struct queue *queue, enum method method,
                             const struct job_summary *summary, const char *key, int64_t id,
                             const char *cause);
void trajectory_note_unknown(struct queue *queue, const char *name, const char *cause);
void trajectory_note_unread(struct queue *queue, const char *text, size_t length,
                            const struct requested_links *client, const char *cause);

/* Call these three for every job that is admitted, is repeated or has ended. `next_step` is 0 for a
 * job that did not start. */
void trajectory_note_admission(struct queue *queue, const struct ticket *ticket);
void trajectory_note_repeat(struct queue *queue, const struct job_entry *job);
void trajectory_note_end(struct queue *queue, const struct ticket *ticket, int next_step);

/* Decides whether a job may run. If an invalid field is the reason against it, `field` gets its
 * name. */
enum job_verdict trajectory_judge(struct queue *queue, const struct ticket *ticket,
                                  char field[NAME_SIZE], struct error *error);

/* Gives the reason why the open trajectory cannot be completed, or "". */
const char *trajectory_why_broken(struct queue *queue);
