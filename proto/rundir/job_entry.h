/* What is known of a job, as a line of jobs.jsonl and as the answer to job.status. */
#ifndef HMCD_PROTO_RUNDIR_JOB_ENTRY_H
#define HMCD_PROTO_RUNDIR_JOB_ENTRY_H

#include "proto/rpc/job_summary.h"
#include "proto/rpc/rpc.h"

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED };

/* Why a job could not run after a restart. */
enum frailty {
  FRAILTY_NONE,
  FRAILTY_RESIDENT, /* it uses a named field or the open trajectory */
  FRAILTY_ADRIFT,   /* it waits for the end of an open trajectory */
};

/* What its key does to a repeat. keys.sqlite stores these numbers. */
enum hold {
  HOLD_KEPT,     /* it gets the result */
  HOLD_RELEASED, /* it runs again */
  HOLD_LAPSED,   /* it runs again, but only until the chain has reached `stands_on` */
};

/* As `stands_on`, for an effect that only memory holds. */
enum { BEYOND_CHECKPOINTS = INT32_MAX };

/* It owns its texts, each of which may be NULL. */
struct job_entry {
  int64_t id;
  enum method method;
  enum job_state state;
  bool async;
  enum frailty frailty;
  int stands_on; /* its effect outlasts a restart if the checkpoint has this trajectory */
  enum hold hold;
  bool pinned; /* it may run only on the links `meant_for`, or has run on them */
  struct position meant_for;
  enum rpc_code code;
  char *key, *message;
  char *stamp;           /* size and time of the file that it saved */
  char *params, *result; /* JSON */
};

static inline bool job_has_ended(const struct job_entry *entry) {
  return entry->state >= JOB_DONE;
}

static inline bool job_is_for_complete_links(const struct job_entry *entry) {
  return entry->pinned && !entry->meant_for.open;
}

/* For a job whose effect a restart has lost. */
void job_entry_lose_effect(struct job_entry *entry);

struct json *job_entry_status(const struct job_entry *entry, bool with_result);

struct json *job_entry_stored(const struct job_entry *entry);
enum status job_entry_read(const struct json *line, struct job_entry *entry, struct error *error);

/* The caller's to free. NULL if they are no longer kept. */
struct json *job_entry_params(const struct job_entry *entry);

/* Of its texts. */
size_t job_entry_bytes(const struct job_entry *entry);
void job_entry_clear(struct job_entry *entry);

#endif
