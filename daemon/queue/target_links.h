/* Keeps a job from running on other links than its sender meant. A job's target is the position
 * that its guard names. A keyed job without a guard gets the position that the last hmc.run or step
 * before it asked for. The plan is where the chain will be if all pending jobs succeed. */
#pragma once

#include "daemon/queue/ledger.h"
#include "daemon/queue/queue.h"

struct target_tracking {
  struct requested_links latest, latest_on_plan; /* of any client */
  bool latest_completes; /* the latest call asked for a trajectory to be completed */
  bool trajectory_lost;  /* a failure has ended the last trajectory */
};

/* Gives the position after the last pending job. */
struct position plan_end(struct queue *queue);

/* These set `position_after`: for a job that was just added, and for all pending jobs. */
void plan_extend(struct queue *queue, struct ticket *last);
void plan_redo(struct queue *queue);

/* Notes which links a call asks for, before it has a ticket. `repeated` is the job that it repeats,
 * or NULL. */
void targets_note_call(struct queue *queue, struct requested_links *client, enum method method,
                       const struct job_summary *summary, bool keyed,
                       const struct ticket *repeated);
void targets_forget(struct queue *queue);

/* Notes the links that a failed job is still meant for, if it is sent again or after a restart. */
void targets_note_failure(struct queue *queue, struct ticket *ticket, bool ran);

/* Recovers the links that the last hmc.run before a restart asked for. */
void targets_restore(struct queue *queue);

/* Sets the target of a new job. `former` is NULL, or an earlier copy of the job, which has failed
 * or whose file is gone. */
void targets_assign(struct queue *queue, struct job_entry *job, const struct job_summary *summary,
                    bool keyed, const struct requested_links *client,
                    const struct job_entry *former);

/* Refuses a job that would see other links than its target. */
enum status targets_check(struct queue *queue, const struct ticket *ticket, struct error *error);
