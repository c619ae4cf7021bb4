/* The waiting jobs that a failure takes along, since they would meet another chain than they were
 * sent for. They can then be sent again, in their order. */
#include "daemon/queue/state.h"

#include <inttypes.h>

static bool moves_chain(const struct ticket *ticket) {
  return method_shapes_chain(ticket->job.method) || ticket->job.method == METHOD_MD_BEGIN;
}

enum reach {
  REACH_NONE,
  REACH_CLIENT, /* the chain is within a trajectory, whose steps go on */
  REACH_ALL,
  REACH_DURABLE, /* all, and whatever is keyed or async */
};

/* A writer must not overtake a job that works on fields. */
static bool is_taken(const struct ticket *ticket, const struct ticket *failed, enum reach reach,
                     bool fields_in_use) {
  if (reach == REACH_DURABLE && (ticket->job.key || ticket->job.async))
    return true;
  if (reach == REACH_CLIENT &&
      (ticket->client != failed->client || method_is_step(ticket->job.method)))
    return false;
  return moves_chain(ticket) || ticket->gist.needs.links ||
         (ticket->gist.needs.writes && fields_in_use);
}

/* From such a job on, the chain is as its sender expects, or the job fails itself. */
static bool starts_afresh(const struct ticket *ticket, enum reach reach) {
  return reach == REACH_CLIENT
             ? ticket->gist.discards
             : reach == REACH_ALL && ticket->job.method == METHOD_MD_BEGIN && ticket->gist.guarded;
}

/* A later hmc.run makes up for one that failed, if nothing between them needs the links. */
static struct ticket *first_behind_run(struct ticket *behind) {
  for (struct ticket *ticket = behind; ticket; ticket = TAILQ_NEXT(ticket, link)) {
    if (ticket->job.method == METHOD_HMC_RUN)
      return NULL;
    if (ticket->gist.needs.links || (ticket->job.method == METHOD_HMC_CONFIGURE && ticket->job.key))
      return ticket;
  }
  return NULL;
}

static struct ticket *first_to_move_chain(struct ticket *ticket) {
  while (ticket && !moves_chain(ticket) && !ticket->gist.completes)
    ticket = TAILQ_NEXT(ticket, link);
  return ticket;
}

/* Could a keyed job succeed if it were sent again before the chain has left its links? */
static bool wants_links_kept(const struct job_entry *job, enum rpc_code code) {
  if (!job->key || !job_is_for_complete_links(job) || code == RPC_CANCELLED)
    return false;
  if (queue.ruling != RULING_RUN)
    return job->meant_for.trajectory > queue.position.trajectory;
  return code == RPC_SYSTEM || job->method == METHOD_GAUGE_SAVE;
}

static enum reach find_reach(const struct ticket *failed, bool ran, bool lost,
                             struct ticket **first) {
  const enum method method = failed->job.method;
  const enum rpc_code code = failed->job.code;
  if (code == RPC_SYSTEM && method_shapes_chain(method))
    return REACH_DURABLE;
  if (lost || (!ran && method_is_step(method)))
    return REACH_ALL;
  if (moves_chain(failed) || failed->gist.completes) {
    if (ran && queue.position.open)
      return REACH_CLIENT;
    if (method == METHOD_HMC_RUN)
      *first = first_behind_run(*first);
    return method == METHOD_HMC_CONFIGURE && code == RPC_CANCELLED ? REACH_NONE : REACH_ALL;
  }
  if (!ran || !wants_links_kept(&failed->job, code))
    return REACH_NONE;
  *first = first_to_move_chain(*first);
  return REACH_ALL;
}

void dependants_withdraw(const struct ticket *failed, struct ticket *behind, bool ran, bool lost) {
  struct ticket *ticket = behind;
  const enum reach reach = find_reach(failed, ran, lost, &ticket);
  const bool cancelled = failed->job.code == RPC_CANCELLED;
  bool fields_in_use = lost;
  struct error message;
  error_set(
      &message, STATUS_STATE,
      "job %" PRId64 " (%s) before this one %s, so it would meet other links or settings than "
      "it was meant for; send both again",
      failed->job.id, METHODS[failed->job.method].name, cancelled ? "was cancelled" : "failed");
  for (struct ticket *next; reach != REACH_NONE && ticket && !starts_afresh(ticket, reach);
       ticket = next) {
    next = TAILQ_NEXT(ticket, link);
    if (!is_taken(ticket, failed, reach, fields_in_use))
      continue;
    fields_in_use |= ticket->gist.needs.reads || ticket->gist.needs.writes;
    if (cancelled && method_is_step(failed->job.method) && method_is_step(ticket->job.method))
      ticket_withdraw(ticket, RPC_CANCELLED, "a step before this one was cancelled");
    else
      ticket_withdraw(ticket, RPC_WRONG_STATE, message.message);
  }
}
