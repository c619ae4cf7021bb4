/* When a job fails, the waiting jobs that would then meet another chain than they were sent for
 * fail too. The client can send them all again, in their order. */
#include "daemon/queue/state.h"

#include <inttypes.h>

static bool moves_chain(const struct ticket *ticket) {
  return method_has(ticket->job.method, METHOD_CHANGES_RUN | METHOD_OPENS);
}

/* Which of the waiting jobs that depend on the chain a failure takes along. */
enum scope {
  SCOPE_NONE,
  SCOPE_CLIENT, /* only the same client's, since the open trajectory's steps go on */
  SCOPE_ALL,
  SCOPE_DURABLE, /* all of them, and every keyed or async job */
};

/* A writer must not overtake a job that works on fields. */
static bool is_taken(const struct ticket *ticket, const struct ticket *failed, enum scope scope,
                     bool fields_in_use) {
  if (scope == SCOPE_DURABLE && (ticket->job.key || ticket->job.async))
    return true;
  if (scope == SCOPE_CLIENT &&
      (ticket->client != failed->client || method_has(ticket->job.method, METHOD_IS_STEP)))
    return false;
  return moves_chain(ticket) || ticket->summary.needs.links ||
         (ticket->summary.needs.writes && fields_in_use);
}

/* From such a job on, the chain is as its sender expects, or the job fails itself. */
static bool starts_afresh(const struct ticket *ticket, enum scope scope) {
  return scope == SCOPE_CLIENT ? ticket->summary.discards
                               : scope == SCOPE_ALL && ticket->job.method == METHOD_MD_BEGIN &&
                                     ticket->summary.guarded;
}

/* A later hmc.run makes up for one that failed, if nothing between them needs the links. */
static struct ticket *first_behind_run(struct ticket *behind) {
  for (struct ticket *ticket = behind; ticket; ticket = TAILQ_NEXT(ticket, link)) {
    if (ticket->job.method == METHOD_HMC_RUN)
      return NULL;
    if (ticket->summary.needs.links ||
        (ticket->job.method == METHOD_HMC_CONFIGURE && ticket->job.key))
      return ticket;
  }
  return NULL;
}

static struct ticket *first_to_move_chain(struct ticket *ticket) {
  while (ticket && !moves_chain(ticket) && !ticket->summary.completes)
    ticket = TAILQ_NEXT(ticket, link);
  return ticket;
}

/* Says whether a keyed job could succeed if it were sent again before the chain leaves its
 * links. */
static bool wants_links_kept(struct queue *queue, const struct job_entry *job, enum rpc_code code) {
  if (!job->key || !job_is_for_complete_links(job) || code == RPC_CANCELLED)
    return false;
  if (queue->verdict != VERDICT_RUN)
    return job->target.trajectory > queue->position.trajectory;
  return code == RPC_SYSTEM || method_has(job->method, METHOD_SAVES_LINKS);
}

static enum scope find_scope(struct queue *queue, const struct ticket *failed, bool ran, bool lost,
                             struct ticket **first) {
  const enum method method = failed->job.method;
  const enum rpc_code code = failed->job.code;
  if (code == RPC_SYSTEM && method_has(method, METHOD_CHANGES_RUN))
    return SCOPE_DURABLE;
  if (lost || (!ran && method_has(method, METHOD_IS_STEP)))
    return SCOPE_ALL;
  if (moves_chain(failed) || failed->summary.completes) {
    if (ran && queue->position.open)
      return SCOPE_CLIENT;
    if (method == METHOD_HMC_RUN)
      *first = first_behind_run(*first);
    return method == METHOD_HMC_CONFIGURE && code == RPC_CANCELLED ? SCOPE_NONE : SCOPE_ALL;
  }
  if (!ran || !wants_links_kept(queue, &failed->job, code))
    return SCOPE_NONE;
  *first = first_to_move_chain(*first);
  return SCOPE_ALL;
}

void cascade_failure(struct queue *queue, const struct ticket *failed, struct ticket *behind,
                     bool ran, bool lost) {
  struct ticket *ticket = behind;
  const enum scope scope = find_scope(queue, failed, ran, lost, &ticket);
  const bool cancelled = failed->job.code == RPC_CANCELLED;
  bool fields_in_use = lost;
  struct error message;
  error_set(
      &message, STATUS_STATE,
      "job %" PRId64 " (%s) before this one %s, so it would meet other links or settings than "
      "it was meant for; send both again",
      failed->job.id, METHODS[failed->job.method].name, cancelled ? "was cancelled" : "failed");
  for (struct ticket *next; scope != SCOPE_NONE && ticket && !starts_afresh(ticket, scope);
       ticket = next) {
    next = TAILQ_NEXT(ticket, link);
    if (!is_taken(ticket, failed, scope, fields_in_use))
      continue;
    fields_in_use |= ticket->summary.needs.reads || ticket->summary.needs.writes;
    if (cancelled && method_has(failed->job.method, METHOD_IS_STEP) &&
        method_has(ticket->job.method, METHOD_IS_STEP))
      ticket_withdraw(queue, ticket, RPC_CANCELLED, "a step before this one was cancelled");
    else
      ticket_withdraw(queue, ticket, RPC_WRONG_STATE, message.message);
  }
}
