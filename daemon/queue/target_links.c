/* Which links a job is meant for: those that its guard names, or for a keyed one those that the
 * last hmc.run or step before it asked for. */
#include "daemon/queue/state.h"

#include <sys/param.h>

static struct intent latest;  /* of any client */
static struct intent heading; /* the latest that was not apart */
static bool trajectory_lost, latest_completes;

static struct position asked_by(enum method method, struct gist gist, struct position before) {
  if (method == METHOD_HMC_RUN)
    return (struct position){gist.until, false};
  return (struct position){position_completed(before) + !gist.discards, method != METHOD_MD_END};
}

static struct position left_by(const struct ticket *ticket, struct position before) {
  const enum method method = ticket->job.method;
  const bool moves = before.open
                         ? method == METHOD_MD_END
                         : method == METHOD_MD_BEGIN ||
                               (method == METHOD_HMC_RUN && ticket->gist.until > before.trajectory);
  return moves ? asked_by(method, ticket->gist, before) : before;
}

struct position plan_end(void) {
  return TAILQ_EMPTY(PENDING) ? queue.position : TAILQ_LAST(PENDING, tickets)->leaves;
}

void plan_extend(struct ticket *last) {
  const struct ticket *ahead = TAILQ_PREV(last, tickets, link);
  last->leaves = left_by(last, ahead ? ahead->leaves : queue.position);
}

void plan_redo(void) {
  for (struct ticket *ticket = TAILQ_FIRST(PENDING); ticket; ticket = TAILQ_NEXT(ticket, link))
    plan_extend(ticket);
}

/* While the run of --until goes on, nobody knows which trajectory the waiting steps will make. */
static struct position as_far_as_known(struct position planned) {
  const bool unknown = queue.running && queue.running->of_until;
  return (struct position){unknown ? ANY_TRAJECTORY : planned.trajectory, planned.open};
}

static struct position asked_again(const struct ticket *step, struct gist gist) {
  if (!job_has_ended(&step->job))
    return step->leaves;
  return (struct position){step->job.stands_on - gist.discards, step->job.method != METHOD_MD_END};
}

void intent_note(struct intent *client, enum method method, struct gist gist, bool keyed,
                 const struct ticket *repeated) {
  const bool by_run = method == METHOD_HMC_RUN;
  const struct position plan = plan_end();
  if (!by_run && (!method_is_step(method) || method == METHOD_MD_ENERGY))
    return;
  /* Such a step may be a late copy of one that has run. */
  if (!by_run && method != METHOD_MD_BEGIN && !plan.open && !keyed && !trajectory_lost &&
      !gist.discards)
    return;
  const struct position at =
      repeated && !by_run ? asked_again(repeated, gist) : asked_by(method, gist, plan);
  const bool apart =
      (by_run && plan.open) || ((by_run || repeated) && position_order(at) < position_order(plan));
  *client = latest =
      (struct intent){true, by_run, apart, by_run || apart ? at : as_far_as_known(at)};
  latest_completes = !at.open && !gist.discards;
  if (!apart)
    heading = latest;
}

void intent_note_loss(bool lost) {
  trajectory_lost = lost;
}

void intents_forget(void) {
  latest.known = heading.known = false;
}

/* A save for a trajectory that was asked for must not take a later one. */
void intents_note_own_run(void) {
  if (!latest_completes)
    intents_forget();
}

void intent_note_failure(struct ticket *ticket, bool ran) {
  struct job_entry *job = &ticket->job;
  const bool by_itself = ran ? queue.ruling == RULING_RUN : job->code == RPC_CANCELLED;
  if (by_itself && ticket->gist.needs.links && !method_is_step(job->method) && !ticket->missed_id &&
      position_seen(job->method, ticket->leaves).open)
    ticket->missed_id = job->id;
  if (job->method == METHOD_HMC_RUN && ran && job->code != RPC_CANCELLED) {
    job->pinned = true;
    job->meant_for = queue.position;
  }
  if (!ran && job_is_for_complete_links(job) && job->meant_for.trajectory == ANY_TRAJECTORY &&
      !ticket->leaves.open)
    job->meant_for = as_far_as_known(ticket->leaves);
}

static void find_last_run(struct ticket *ticket, void *last) {
  if (ticket->job.method == METHOD_HMC_RUN)
    *(struct ticket **)last = ticket;
}

/* The last run still counts if it waits, or if the chain is where that has failed. */
void intents_restore(void) {
  struct ticket *run = NULL;
  ledger_walk(&queue.ledger, find_last_run, &run);
  if (!run ||
      (job_has_ended(&run->job) &&
       !(run->job.pinned && position_order(run->job.meant_for) == position_order(queue.position))))
    return;
  struct json *params = job_entry_params(&run->job);
  intent_note(&(struct intent){0}, METHOD_HMC_RUN, gist_of(METHOD_HMC_RUN, params), true, NULL);
  json_free(params);
}

/* A connection is not the owner of the chain: the steps may come from one process each. */
static struct intent intent_of(const struct intent *client) {
  if (!client->known)
    return latest;
  return client->apart || !heading.known ? *client : heading;
}

static bool find_pin(enum method method, struct needs needs, const struct intent *client,
                     struct position *pin) {
  const struct intent intent = intent_of(client);
  const struct position plan = plan_end();
  *pin = intent.at;
  if (method_is_step(method))
    return false;
  if (client->known && pin->open && position_order(client->at) == position_order(*pin))
    return needs.links || needs.reads;
  if (!needs.links)
    return false;
  /* A force is for whichever trajectory is open, but another client's measurement is not. */
  if (needs.writes || needs.open) {
    *pin = plan.open && !client->apart ? as_far_as_known(plan) : *pin;
    return intent.known;
  }
  if (!intent.known || pin->open)
    *pin = (struct position){ANY_TRAJECTORY, false};
  return true;
}

/* Without a guard, md.begin is meant for those links or later ones. */
static struct position earliest_start(const struct intent *client, const struct job_entry *former) {
  const struct intent intent = intent_of(client);
  const int run = intent.known && intent.by_run ? intent.at.trajectory : ANY_TRAJECTORY;
  const int planned = position_completed(plan_end());
  if (!former || !former->pinned)
    return (struct position){MAX(run, planned), false};
  const int before = former->meant_for.trajectory;
  return (struct position){run == ANY_TRAJECTORY ? before : MIN(before, run), false};
}

void intent_pin(struct job_entry *job, const struct json *params, struct gist gist, bool keyed,
                const struct intent *client, const struct job_entry *former) {
  job->pinned = job_guard(job->method, params, &job->meant_for);
  if (job->pinned || !keyed || job->method == METHOD_HMC_RUN)
    return;
  job->pinned = true;
  if (job->method == METHOD_MD_BEGIN) {
    job->meant_for = earliest_start(client, former);
    return;
  }
  if (former && former->state == JOB_DONE) {
    job->meant_for = former->meant_for;
    return;
  }
  job->pinned = find_pin(job->method, gist.needs, client, &job->meant_for);
  job->meant_for = position_seen(job->method, job->meant_for);
  if (!former || !job_is_for_complete_links(former) || method_is_step(job->method) ||
      former->meant_for.trajectory == ANY_TRAJECTORY || job->meant_for.open)
    return;
  /* It is still meant for the same links, unless the chain has since been asked for less. */
  if (!job->pinned || job->meant_for.trajectory == ANY_TRAJECTORY ||
      job->meant_for.trajectory > former->meant_for.trajectory)
    job->meant_for = former->meant_for;
  job->pinned = true;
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

enum status intent_check(const struct ticket *ticket, struct error *error) {
  const struct job_entry *job = &ticket->job;
  const struct position seen = position_seen(job->method, queue.position), meant = job->meant_for;
  if (!job->pinned || (seen.open == meant.open &&
                       (meant.trajectory == ANY_TRAJECTORY || meant.trajectory == seen.trajectory)))
    return STATUS_OK;
  /* While one is open, md.begin's own refusal says more. */
  if (job->method == METHOD_MD_BEGIN &&
      (seen.open || (!ticket->gist.guarded && seen.trajectory > meant.trajectory)))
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
