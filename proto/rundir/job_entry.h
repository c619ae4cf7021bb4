/* What is known of a job, as a line of jobs.jsonl and as the answer to job.status. In the file,
 * `restart_risk` is called "frailty", `durable_at` "stands_on", `key_state` "hold" and `target`
 * "meant_for". */
#pragma once

#include "proto/rpc/job_summary.h"
#include "proto/rpc/rpc.h"

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED };

/* Why a waiting job would have to fail after a restart. */
enum restart_risk {
  RISK_NONE,
  RISK_NEEDS_MEMORY, /* it uses a named field or the open trajectory */
  RISK_BEHIND_STEPS, /* it waits for the end of an open trajectory */
};

/* What a job's key does to a repeat. keys.sqlite stores these numbers. */
enum key_state {
  JOB_KEY_HELD,     /* the repeat gets the result */
  JOB_KEY_RELEASED, /* the repeat runs again */
  JOB_KEY_EXPIRING, /* it runs again, until the chain has reached `durable_at` */
};

/* The value of `durable_at` for an effect that only memory holds. */
enum { NEVER_DURABLE = INT32_MAX };

/* An entry owns its texts, each of which may be NULL. */
struct job_entry {
  int64_t id;
  enum method method;
  enum job_state state;
  bool async;
  enum restart_risk restart_risk;
  int durable_at; /* The job's effect outlasts a restart if the checkpoint has this trajectory. */
  enum key_state key_state;
  bool has_target; /* The job may run only on the links at `target`, or has run on them. */
  struct position target;
  enum rpc_code code;
  char *key, *message;
  char *stamp;           /* size and time of the file that it saved */
  char *params, *result; /* JSON */
};

static inline bool job_has_ended(const struct job_entry *entry) {
  return entry->state >= JOB_DONE;
}

static inline bool job_is_for_complete_links(const struct job_entry *entry) {
  return entry->has_target && !entry->target.open;
}

/* Releases the key of a job whose effect a restart has lost. */
void job_entry_lose_effect(struct job_entry *entry);

struct json *job_entry_status(const struct job_entry *entry, bool with_result);

struct json *job_entry_stored(const struct job_entry *entry);
enum status job_entry_read(const struct json *line, struct job_entry *entry, struct error *error);

/* Parses the parameters, for the caller to free. Gives NULL if they are no longer kept. */
struct json *job_entry_params(const struct job_entry *entry);

/* Counts the bytes of the entry's texts. */
size_t job_entry_bytes(const struct job_entry *entry);
void job_entry_clear(struct job_entry *entry);
