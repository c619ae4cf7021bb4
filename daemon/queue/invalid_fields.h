/* Tracks the named fields that are not as their client believes: a job that should have written one
 * did not run, a restart lost it, or an update in place would be applied twice. A field is valid
 * again once it is written afresh. */
#pragma once

#include "daemon/queue/ledger.h"
#include "daemon/queue/missing_jobs.h"
#include "daemon/queue/queue.h"

struct invalid_fields {
  void *tree; /* of tsearch(), by name */
  int count;
  int64_t remade_id; /* the last keyed job that may have run before the restart too */
};

/* Marks the outputs of a job that did not run, or whose work a restart has `lost`. Says whether
 * every one could be marked. */
bool invalid_fields_add(struct queue *queue, enum method method, const struct job_summary *summary,
                        const char *key, int64_t id, const char *cause, bool lost);

/* Call this for a repeat that gets the old result: its client believes that the outputs exist. */
void invalid_fields_note_repeat(struct queue *queue, const struct job_entry *job,
                                const struct job_summary *summary);

/* Says whether the job uses a field that a restart has lost and no repeat has made again. */
bool invalid_fields_were_lost(struct queue *queue, enum method method,
                              const struct job_summary *summary);

/* Gives the jobs that are missing from an invalid input, and its `name`, or NULL if all inputs are
 * valid. `hole` is NULL, or the missing steps of the open trajectory if this job makes up for
 * them. */
const struct missing_jobs *invalid_fields_find_input(struct queue *queue,
                                                     const struct ticket *ticket,
                                                     const struct missing_jobs *hole,
                                                     char name[NAME_SIZE]);

/* Marks the outputs of a finished job as valid if its inputs were. Says whether there was room. */
bool invalid_fields_note_done(struct queue *queue, const struct ticket *ticket);
