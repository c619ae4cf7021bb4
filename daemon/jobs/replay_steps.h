/* Takes the recorded steps of a manual trajectory again. */
#ifndef HMCD_DAEMON_JOBS_REPLAY_STEPS_H
#define HMCD_DAEMON_JOBS_REPLAY_STEPS_H

#include "core/hmc/chain.h"
#include "daemon/jobs/trace.h"
#include "proto/rpc/md_steps.h"

/* Collective. This is chain_advance() with the given steps. `force` is a matrix field to work in,
 * and `trace` may be NULL. */
enum status replay_steps(struct chain *chain, const struct md_steps *steps,
                         struct judgement judgement, struct field *force, struct trace *trace,
                         struct trajectory_record *record, struct error *error);

#endif
