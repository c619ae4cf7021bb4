/* A job with a key runs at most once, and a repeat gets its result. This part decides when a key is
 * released because the effect of its job was lost. ledger_file.c does the same for a restart. */
#pragma once

#include "daemon/queue/ledger.h"
#include "daemon/queue/queue.h"

struct key_tracking {
  int64_t last_closed_id; /* the jobs of an open trajectory come after this one */
  int64_t loss_id;        /* the job whose failure ended the last trajectory; 0 for a restart */
  bool chain_moved;       /* the chain has moved since that loss */
  bool repeats_discarded; /* the last md.begin got the result of a discarded trajectory */
  bool warned;            /* a failure to write the archive has been logged */
};

/* Finds a job by `key`, or by `id` if that is NULL. `found` becomes NULL if there is none. A job
 * from the archive is put into `spare`, whose entry the caller must clear. */
enum status keys_find(struct queue *queue, const char *key, int64_t id, struct ticket *spare,
                      struct ticket **found, struct error *error);

/* Says whether a repeat gets the job's result, or else runs again. */
bool keys_hold(struct queue *queue, const struct job_entry *job,
               const struct requested_links *client);

/* Call this when the running job ends. It notes from which checkpoint on the job's effect is
 * durable, and releases the keys of a trajectory that ended without completing. */
void keys_settle(struct queue *queue, struct ticket *ticket, const struct ending_report *report);

/* Moves the oldest keyed jobs to the archive if the ledger holds too many. */
void keys_archive_oldest(struct queue *queue);
