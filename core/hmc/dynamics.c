/* The kicks and drifts of the molecular dynamics, with their statistics. */
#include "core/hmc/dynamics.h"
#include "comm/interrupt.h"
#include "core/gauge/action.h"
#include "core/gauge/links.h"
#include "core/hmc/integrator.h"
#include "core/terms/solutions.h"

void dynamics_init(struct dynamics *md, struct arena *arena, struct lattice *lattice,
                   const struct ensemble *ensemble, int solver_batch) {
  memset(md, 0, sizeof *md);
  md->ensemble = ensemble;
  links_init(&md->links, arena, lattice);
  links_init(&md->spare_links, arena, lattice);
  momentum_init(&md->momentum, arena, lattice);
  momentum_init(&md->spare_momentum, arena, lattice);
  term_set_init(&md->set, arena, &md->links, ensemble, solver_batch);
  carried_init(&md->carried, arena, &md->set);
  backlog_init(&md->backlog, arena, solver_batch);
}

static void note_move(struct dynamics *md) {
  md->position++;
  memset(md->ahead, 0, (size_t)md->set.count * sizeof *md->ahead);
}

void dynamics_forget_solutions(struct dynamics *md) {
  for (int i = 0; i < md->set.count; i++)
    term_forget_solutions(&md->set.terms[i]);
  note_move(md);
}

void dynamics_forget_subspaces(struct dynamics *md) {
  for (struct sea_multigrid *each = md->set.multigrids; each; each = each->next)
    multigrid_forget(&each->multigrid, noise_for(md->ensemble->seed, md->account.trajectory,
                                                 NOISE_MULTIGRID, each->quark, 0));
}

static struct force_event event_of(const struct dynamics *md, int term, double dt,
                                   struct force_norms norms, struct cost cost) {
  const double rms = sqrt(norms.norm2 / lattice_link_count(md->links.lattice));
  return (struct force_event){.term = term,
                              .dt = dt,
                              .l1 = norms.l1,
                              .l2 = norms.l2,
                              .norm2 = norms.norm2,
                              .rms = rms,
                              .iterations = cost.iterations,
                              .seconds = cost.seconds,
                              .md_time = md->md_time};
}

static void report_force(struct dynamics *md, const struct force_event *event) {
  struct term_record *record = &md->account.terms[event->term];
  record->forces++;
  record->l1_max = fmax(record->l1_max, event->l1);
  record->l2_max = fmax(record->l2_max, event->l2);
  record->rms_max = fmax(record->rms_max, event->rms);
  record->l1_mean += (event->l1 - record->l1_mean) / (double)record->forces;
  record->l2_mean += (event->l2 - record->l2_mean) / (double)record->forces;
  record->rms_mean += (event->rms - record->rms_mean) / (double)record->forces;
  if (fabs(event->dt) * event->rms > fabs(md->hardest_kick.dt) * md->hardest_kick.rms)
    md->hardest_kick = *event;
  if (md->observer.on_force)
    md->observer.on_force(md->observer.context, event);
}

/* A force is a term or a group of terms. */
struct force {
  int index;
  uint64_t terms;
  struct reuse reuse;
};

static enum status kick_by_term(struct dynamics *md, int index, struct reuse reuse,
                                struct force_sink *sink, struct error *error) {
  TRY(interrupt_point(error));
  struct term *term = &md->set.terms[index];
  const struct cost start = meter(md);
  enum status status = term_force(term, sink, reuse, error);
  if (status == STATUS_OK)
    status = require_finite(sink->norms.norm2, "force", error);
  charge(md, start, term->sea ? PHASE_QUARK_FORCE : PHASE_GAUGE_FORCE, index);
  for (; term; term = term->next) /* RHMC's part is the last. */
    md->account.terms[index].force_poles = term->force_poles;
  return blame(md, index, "force", status, error);
}

/* A force of several parts, or on smeared links, is summed before it kicks. */
static enum status kick_by_force(struct dynamics *md, struct force force, struct force_sink *sink,
                                 struct error *error) {
  struct term_set *set = &md->set;
  const int first = __builtin_ctzll(force.terms);
  struct link_map *map = set->terms[first].map;
  if (link_map_is_identity(map) && !set->terms[first].next)
    return kick_by_term(md, first, force.reuse, sink, error);
  field_zero(&set->sum);
  link_map_begin_force(map);
  for (int i = first; i < set->count; i++)
    if (force.terms >> i & 1)
      TRY(kick_by_term(md, i, force.reuse, &(struct force_sink){.kick = {&set->sum, 1}}, error));
  const struct cost start = meter(md);
  if (!link_map_is_identity(map))
    md->account.terms[force.index].filtered_links +=
        map->methods->pull_back(map, &set->sum, &set->tangents);
  sink->norms = momentum_add(sink->kick, &set->sum);
  charge(md, start, PHASE_QUARK_FORCE, force.index);
  return blame(md, first, "force", require_finite(sink->norms.norm2, "force", error), error);
}

/* Reports a force that is in the spare momentum, with the link that has the largest norm, l2. */
static enum status report_located(struct dynamics *md, struct force_event *event, double l2,
                                  struct error *error) {
  event->link = momentum_find(&md->spare_momentum, l2);
  report_force(md, event);
  return md->observer.on_located(md->observer.context, &md->links, &md->spare_momentum, error);
}

/* To be located, a force goes through the spare momentum, which rounds as the direct kick does. */
static enum status kick_and_report(struct dynamics *md, struct force force, struct kick kick,
                                   struct error *error) {
  const struct cost start = meter(md);
  const bool locates = md->observer.on_located != NULL;
  struct force_sink sink = {.kick = locates ? (struct kick){&md->spare_momentum, 1} : kick};
  if (locates)
    field_zero(&md->spare_momentum);
  TRY(kick_by_force(md, force, &sink, error));
  struct force_event event = event_of(md, force.index, kick.dt, sink.norms, cost_since(md, start));
  for (int i = 0; i < md->set.count; i++)
    if (force.terms >> i & 1) {
      event.iterations += md->ahead[i].iterations;
      event.seconds += md->ahead[i].seconds;
      md->ahead[i] = (struct cost){0};
    }
  if (locates)
    return report_located(md, &event, momentum_add(kick, &md->spare_momentum).l2, error);
  report_force(md, &event);
  return STATUS_OK;
}

static void charge_ahead(struct dynamics *md, int term, struct cost cost) {
  charge_cost(md, cost, PHASE_QUARK_FORCE, term);
  md->ahead[term].iterations += cost.iterations;
  md->ahead[term].seconds += cost.seconds;
}

/* Terms that are solved in one batch share its time in proportion to their iterations. */
static enum status solve_together(struct dynamics *md, uint64_t terms, struct reuse reuse,
                                  struct error *error) {
  const struct cost start = meter(md);
  struct solved_together solved = {0};
  const enum status status = terms_solve_together(
      md->set.terms, terms & UINT64_MAX >> (MAX_TERMS - md->set.count), reuse, &solved, error);
  const struct cost all = cost_since(md, start);
  for (int i = 0; i < md->set.count && all.iterations > 0; i++) {
    const double share = (double)solved.iterations[i] / (double)all.iterations;
    charge_ahead(
        md, i,
        (struct cost){share * all.seconds, share * all.solver_seconds, solved.iterations[i]});
  }
  return blame(md, solved.failed, "force", status, error);
}

static struct reuse trajectory_reuse(const struct dynamics *md, enum kick_stage stage) {
  return (struct reuse){md->position, stage, .chronological = !md->without_guesses};
}

enum status dynamics_solve_ahead(struct dynamics *md, struct error *error) {
  const struct reuse reuse = trajectory_reuse(md, KICK_PLAIN);
  TRY(solve_together(md, UINT64_MAX, reuse, error));
  for (int i = 0; i < md->set.count; i++) {
    const struct cost start = meter(md);
    TRY(blame(md, i, "force", term_solve_ahead(&md->set.terms[i], reuse, error), error));
    charge_ahead(md, i, cost_since(md, start));
  }
  return STATUS_OK;
}

/* Only kicks of the trajectory's momentum are reported. */
static enum status kick_terms(struct dynamics *md, uint64_t terms, struct reuse reuse,
                              struct kick kick, struct error *error) {
  const struct kick_order order = ensemble_kicks(md->ensemble, terms);
  TRY(solve_together(md, terms, reuse, error));
  for (int i = 0; i < order.count; i++) {
    const struct force force = {order.kicks[i].force, order.kicks[i].terms, reuse};
    TRY(kick.momentum == &md->momentum
            ? kick_and_report(md, force, kick, error)
            : kick_by_force(md, force, &(struct force_sink){.kick = kick}, error));
  }
  return STATUS_OK;
}

static enum status sum_forces(struct dynamics *md, uint64_t terms, struct reuse reuse,
                              struct error *error) {
  field_zero(&md->spare_momentum);
  return kick_terms(md, terms, reuse, (struct kick){&md->spare_momentum, 1}, error);
}

enum status dynamics_spare_force(struct dynamics *md, uint64_t terms, struct error *error) {
  return sum_forces(md, terms, (struct reuse){0}, error);
}

enum status dynamics_force(struct dynamics *md, uint64_t terms, struct field *links,
                           struct field *out, struct force_event *event, struct error *error) {
  /* The terms act on md->links, so other links take their place for a moment. */
  const bool foreign = links != &md->links;
  if (foreign) {
    field_copy(&md->spare_links, &md->links);
    field_copy(&md->links, links);
  }
  const enum status status = dynamics_spare_force(md, terms, error);
  if (foreign)
    field_copy(&md->links, &md->spare_links);
  TRY(status);
  momentum_expand(out, &md->spare_momentum);
  /* A kick of no length gives the norms of the sum. */
  const struct force_norms norms = momentum_update((struct kick){&md->spare_momentum, 0}, out);
  *event = event_of(md, NO_TERM, 0, norms, (struct cost){0});
  return STATUS_OK;
}

/* The spare momentum becomes TA(matrices). */
static struct force_norms project_into_spare(struct dynamics *md, const struct field *matrices) {
  field_zero(&md->spare_momentum);
  return momentum_update((struct kick){&md->spare_momentum, 1}, matrices);
}

enum status dynamics_kick_by(struct dynamics *md, const struct field *force, double dt, int index,
                             struct error *error) {
  const struct cost start = meter(md);
  const struct force_norms norms = momentum_update((struct kick){&md->momentum, dt}, force);
  TRY(require_finite(norms.norm2, "force", error));
  struct force_event event = event_of(md, index, dt, norms, charge(md, start, PHASE_DRIFT, index));
  if (md->observer.on_located)
    return report_located(md, &event, project_into_spare(md, force).l2, error);
  report_force(md, &event);
  return STATUS_OK;
}

enum status dynamics_kick(struct dynamics *md, uint64_t terms, double dt, struct error *error) {
  return kick_terms(md, terms, trajectory_reuse(md, KICK_PLAIN), (struct kick){&md->momentum, dt},
                    error);
}

enum status dynamics_displacement(struct dynamics *md, uint64_t terms, struct error *error) {
  return sum_forces(md, terms, trajectory_reuse(md, KICK_DISPLACEMENT), error);
}

enum status dynamics_displaced_kick(struct dynamics *md, uint64_t terms, double shift,
                                    struct kick kick, struct error *error) {
  struct cost start = meter(md);
  field_copy(&md->spare_links, &md->links);
  links_update(&md->links, &md->links, &md->spare_momentum, shift);
  note_move(md);
  charge(md, start, PHASE_DRIFT, NO_TERM);
  TRY(kick_terms(md, terms, trajectory_reuse(md, KICK_DISPLACED), kick, error));
  start = meter(md);
  field_copy(&md->links, &md->spare_links);
  note_move(md);
  charge(md, start, PHASE_DRIFT, NO_TERM);
  return STATUS_OK;
}

enum status dynamics_drift(struct dynamics *md, double dt, const struct field *along,
                           struct error *error) {
  const struct cost start = meter(md);
  if (along)
    TRY(require_finite(project_into_spare(md, along).norm2, "direction of the drift", error));
  links_update(&md->links, &md->links, along ? &md->spare_momentum : &md->momentum, dt);
  md->md_time += dt;
  note_move(md);
  charge(md, start, PHASE_DRIFT, NO_TERM);
  return devices_status(error);
}

enum status dynamics_set_momenta(struct dynamics *md, const struct field *from, double *before,
                                 double *after, struct error *error) {
  const struct cost start = meter(md);
  *before = momentum_action(&md->momentum);
  project_into_spare(md, from);
  field_copy(&md->momentum, &md->spare_momentum);
  *after = momentum_action(&md->momentum);
  charge(md, start, PHASE_REFRESH, NO_TERM);
  return require_finite(*after - *before, "kinetic energy", error);
}

/* Reports the steps of the backlog as if each had just ended. */
static enum status settle(struct dynamics *md, struct error *error) {
  const double md_time = md->md_time;
  for (int i = 0, count = backlog_take(&md->backlog); i < count; i++) {
    const struct step *step = &md->backlog.steps[i];
    const struct cost cost = {.seconds = step->seconds};
    if (!step->is_kick) {
      charge_cost(md, cost, PHASE_DRIFT, NO_TERM);
      continue;
    }
    md->md_time = step->md_time;
    charge_cost(md, cost, PHASE_GAUGE_FORCE, GAUGE_INDEX);
    TRY(blame(md, GAUGE_INDEX, "force", require_finite(step->norms.norm2, "force", error), error));
    const struct force_event event = event_of(md, GAUGE_INDEX, step->dt, step->norms, cost);
    report_force(md, &event);
  }
  md->md_time = md_time;
  return STATUS_OK;
}

static enum status kick_by_gauge_term(struct dynamics *md, double dt, struct error *error) {
  TRY(interrupt_point(error));
  gauge_kick(&md->links, &md->ensemble->gauge, (struct kick){&md->momentum, dt},
             backlog_open(&md->backlog));
  backlog_add(&md->backlog, (struct step){.is_kick = true, .dt = dt, .md_time = md->md_time});
  return backlog_is_full(&md->backlog) ? settle(md, error) : STATUS_OK;
}

static enum status check_kinetic_limit(struct dynamics *md, struct error *error) {
  if (md->kinetic_limit == 0)
    return STATUS_OK;
  TRY(settle(md, error));
  if (momentum_action(&md->momentum) <= md->kinetic_limit)
    return STATUS_OK;
  TRY(devices_status(error));
  md->ran_away = true;
  return error_set(error, STATUS_NUMERICAL, "the momenta ran away by MD time %.6g", md->md_time);
}

static enum status kick_level(void *context, int level, double dt, double shift,
                              struct error *error) {
  struct dynamics *md = context;
  const uint64_t terms = level_terms(&md->ensemble->trajectory.levels[level]);
  const bool gauge_only = terms == 1U << GAUGE_INDEX;
  if (level == 0 || !gauge_only)
    TRY(check_kinetic_limit(md, error));
  if (shift == 0 && gauge_only && !md->observer.on_located)
    return kick_by_gauge_term(md, dt, error);
  TRY(settle(md, error));
  if (shift == 0)
    return dynamics_kick(md, terms, dt, error);

  TRY(dynamics_displacement(md, terms, error));
  return dynamics_displaced_kick(md, terms, shift, (struct kick){&md->momentum, dt}, error);
}

static void drift(void *context, double dt) {
  struct dynamics *md = context;
  backlog_open(&md->backlog);
  links_update(&md->links, &md->links, &md->momentum, dt);
  md->md_time += dt;
  note_move(md);
  backlog_add(&md->backlog, (struct step){.dt = dt});
}

enum status dynamics_integrate(struct dynamics *md, double length, struct error *error) {
  md->ran_away = false;
  const struct trajectory_params params =
      trajectory_refined(md->ensemble->trajectory, md->account.step_factor);
  const enum status status =
      integrate(&params, length, &(struct mover){kick_level, drift, md}, error);
  TRY(settle(md, error));
  return status == STATUS_OK ? check_kinetic_limit(md, error) : status;
}
