#include "daemon/queue/state.h"

#include <sys/param.h>

static struct position asked_by(enum method method, const struct job_summary *summary,
                                struct position before) {
  if (method == METHOD_HMC_RUN)
    return (struct position){summary->until, false};
  return (struct position){position_completed(before) + !summary->discards,
                           method != METHOD_MD_END};
}

static struct position left_by(const struct ticket *ticket, struct position before) {
  const enum method method = ticket->job.method;
  const bool advances = ticket->summary.until > before.trajectory;
  const bool moves =
      before.open ? method == METHOD_MD_END : advances || method_has(method, METHOD_OPENS);
  return moves ? asked_by(method, &ticket->summary, before) : before;
}

struct position plan_end(struct queue *queue) {
  return TAILQ_EMPTY(pending_jobs(queue))
             ? queue->position
             : TAILQ_LAST(pending_jobs(queue), tickets)->position_after;
}

void plan_extend(struct queue *queue, struct ticket *last) {
  const struct ticket *ahead = TAILQ_PREV(last, tickets, link);
  last->position_after = left_by(last, ahead ? ahead->position_after : queue->position);
}

void plan_redo(struct queue *queue) {
  for (struct ticket *ticket = TAILQ_FIRST(pending_jobs(queue)); ticket;
       ticket = TAILQ_NEXT(ticket, link))
    plan_extend(queue, ticket);
}

/* While the run of --until goes on, nobody knows which trajectory the waiting steps will make. */
static struct position as_far_as_known(struct queue *queue, struct position planned) {
  const bool unknown = queue->running && queue->running->of_until;
  return (struct position){unknown ? ANY_TRAJECTORY : planned.trajectory, planned.open};
}

static struct position asked_again(const struct ticket *step, const struct job_summary *summary) {
  if (!job_has_ended(&step->job))
    return step->position_after;
  return (struct position){step->job.durable_at - summary->discards,
                           step->job.method != METHOD_MD_END};
}

void targets_note_call(struct queue *queue, struct requested_links *client, enum method method,
                       const struct job_summary *summary, bool keyed,
                       const struct ticket *repeated) {
  const bool by_run = method == METHOD_HMC_RUN;
  const struct position plan = plan_end(queue);
  if (!method_has(method, METHOD_SETS_TARGET))
    return;
  /* An unkeyed step outside a trajectory may be a late copy of one that has run, so it is
   * ignored. */
  if (!by_run && method != METHOD_MD_BEGIN && !plan.open && !keyed &&
      !queue->targets.trajectory_lost && !summary->discards)
    return;
  const struct position at =
      repeated && !by_run ? asked_again(repeated, summary) : asked_by(method, summary, plan);
  const bool off_plan =
      (by_run && plan.open) || ((by_run || repeated) && position_order(at) < position_order(plan));
  *client = queue->targets.latest =
      (struct requested_links){.known = true,
                               .by_run = by_run,
                               .off_plan = off_plan,
                               .at = by_run || off_plan ? at : as_far_as_known(queue, at)};
  queue->targets.latest_completes = !at.open && !summary->discards;
  if (!off_plan)
    queue->targets.latest_on_plan = queue->targets.latest;
}

void targets_forget(struct queue *queue) {
  queue->targets.latest.known = queue->targets.latest_on_plan.known = false;
}

void targets_note_failure(struct queue *queue, struct ticket *ticket, bool ran) {
  struct job_entry *job = &ticket->job;
  const bool by_itself = ran ? queue->verdict == VERDICT_RUN : job->code == RPC_CANCELLED;
  if (by_itself && ticket->summary.needs.links && !method_has(job->method, METHOD_IS_STEP) &&
      !ticket->first_failed_id && position_seen(job->method, ticket->position_after).open)
    ticket->first_failed_id = job->id;
  if (job->method == METHOD_HMC_RUN && ran && job->code != RPC_CANCELLED) {
    job->has_target = true;
    job->target = queue->position;
  }
  if (!ran && job_is_for_complete_links(job) && job->target.trajectory == ANY_TRAJECTORY &&
      !ticket->position_after.open)
    job->target = as_far_as_known(queue, ticket->position_after);
}

static void find_last_run(struct ticket *ticket, void *last) {
  if (ticket->job.method == METHOD_HMC_RUN)
    *(struct ticket **)last = ticket;
}

/* The last hmc.run still counts if it waits, or if the chain is where it failed. */
void targets_restore(struct queue *queue) {
  struct ticket *run = NULL;
  ledger_walk(&queue->ledger, find_last_run, &run);
  if (!run ||
      (job_has_ended(&run->job) && !(run->job.has_target && position_order(run->job.target) ==
                                                                position_order(queue->position))))
    return;
  struct json *params = job_entry_params(&run->job);
  struct job_summary summary = job_summary_read(METHOD_HMC_RUN, params);
  targets_note_call(queue, &(struct requested_links){0}, METHOD_HMC_RUN, &summary, true, NULL);
  job_summary_free(&summary);
  json_free(params);
}

/* A connection is not the owner of the chain: the steps may come from one process each. */
static struct requested_links requested_for(struct queue *queue,
                                            const struct requested_links *client) {
  if (!client->known)
    return queue->targets.latest;
  return client->off_plan || !queue->targets.latest_on_plan.known ? *client
                                                                  : queue->targets.latest_on_plan;
}

static bool find_target(struct queue *queue, enum method method, struct needs needs,
                        const struct requested_links *client, struct position *target) {
  const struct requested_links asked = requested_for(queue, client);
  const struct position plan = plan_end(queue);
  *target = asked.at;
  if (method_has(method, METHOD_IS_STEP))
    return false;
  if (client->known && target->open && position_order(client->at) == position_order(*target))
    return needs.links || needs.reads;
  if (!needs.links)
    return false;
  /* A force is for whichever trajectory is open, but another client's measurement is not. */
  if (needs.writes || needs.open) {
    *target = plan.open && !client->off_plan ? as_far_as_known(queue, plan) : *target;
    return asked.known;
  }
  if (!asked.known || target->open)
    *target = (struct position){ANY_TRAJECTORY, false};
  return true;
}

/* Without a guard, md.begin is meant for the links that this gives, or for later ones. */
static struct position earliest_start(struct queue *queue, const struct requested_links *client,
                                      const struct job_entry *former) {
  const struct requested_links asked = requested_for(queue, client);
  const int run = asked.known && asked.by_run ? asked.at.trajectory : ANY_TRAJECTORY;
  const int planned = position_completed(plan_end(queue));
  if (!former || !former->has_target)
    return (struct position){MAX(run, planned), false};
  const int before = former->target.trajectory;
  return (struct position){run == ANY_TRAJECTORY ? before : MIN(before, run), false};
}

void targets_assign(struct queue *queue, struct job_entry *job, const struct job_summary *summary,
                    bool keyed, const struct requested_links *client,
                    const struct job_entry *former) {
  job->has_target = summary->guarded;
  job->target = summary->guard;
  if (job->has_target || !keyed || job->method == METHOD_HMC_RUN)
    return;
  job->has_target = true;
  if (job->method == METHOD_MD_BEGIN) {
    job->target = earliest_start(queue, client, former);
    return;
  }
  if (former && former->state == JOB_DONE) {
    job->target = former->target;
    return;
  }
  job->has_target = find_target(queue, job->method, summary->needs, client, &job->target);
  job->target = position_seen(job->method, job->target);
  if (!former || !job_is_for_complete_links(former) || method_has(job->method, METHOD_IS_STEP) ||
      former->target.trajectory == ANY_TRAJECTORY || job->target.open)
    return;
  /* A repeat keeps its former target, unless the chain has since been asked for less. */
  if (!job->has_target || job->target.trajectory == ANY_TRAJECTORY ||
      job->target.trajectory > former->target.trajectory)
    job->target = former->target;
  job->has_target = true;
}

static struct error phrase(struct position position) {
  struct error words;
  if (position.trajectory == ANY_TRAJECTORY)
    error_set(&words, STATUS_OK, position.open ? "an open trajectory" : "a complete trajectory");
  else
    error_set(&words, STATUS_OK, "%strajectory %d", position.open ? "the open " : "",
              position.trajectory);
  return words;
}

enum status targets_check(struct queue *queue, const struct ticket *ticket, struct error *error) {
  const struct job_entry *job = &ticket->job;
  const struct position seen = position_seen(job->method, queue->position), meant = job->target;
  if (!job->has_target || (seen.open == meant.open && (meant.trajectory == ANY_TRAJECTORY ||
                                                       meant.trajectory == seen.trajectory)))
    return STATUS_OK;
  /* While a trajectory is open, md.begin's own refusal says more. */
  if (job->method == METHOD_MD_BEGIN &&
      (seen.open || (!ticket->summary.guarded && seen.trajectory > meant.trajectory)))
    return STATUS_OK;
  if (job->method == METHOD_MD_BEGIN)
    return error_set(error, STATUS_STATE,
                     "this md.begin is meant for trajectory %d, but the next is %d; the key "
                     "\"trajectory\" says which is meant",
                     meant.trajectory + 1, seen.trajectory + 1);
  return error_set(
      error, STATUS_STATE,
      "this job is meant for the links of %s, but the chain's are those of %s; the keys "
      "\"trajectory\" and \"open\" say which are meant, and \"open\": false alone takes any "
      "complete one",
      phrase(meant).message, phrase(seen).message);
}
