/* Repeats a trajectory with wider ranges of RHMC, or in the warm-up with finer steps. */
#include "core/hmc/dynamics.h"

#include "core/gauge/links.h"
#include "core/hmc/integrator.h"

/* This is the mean kinetic energy of a link. */
static const double LINK_ENERGY = 4;

/* The warm-up takes at most this dH per link. The heat that a trajectory adds stays for several, so
 * much more would melt the field. It also takes any dH that the accept step often would. */
static const double WARMUP_DH_PER_LINK = 0.003, ORDINARY_DH = 2;

/* Far from equilibrium much energy flows between links and momenta. An error of this part of that
 * flow does no harm. */
static const double WARMUP_DH_PER_FLOW = 0.02;

enum { MAX_STEP_FACTOR = 64 };

/* A quark's force has spikes of any size near a zero mode, which no step is fine enough for. So for
 * a quark, refining ends at this factor, once the outer level has this many kicks. */
enum { QUARK_STEP_FACTOR = 8, QUARK_KICKS = 256 };

bool warmup_accepts(const struct dynamics *md, double dh, double kinetic_change) {
  return dh <= fmax(WARMUP_DH_PER_LINK * lattice_link_count(md->links.lattice), ORDINARY_DH) +
                   WARMUP_DH_PER_FLOW * fabs(kinetic_change);
}

static bool is_acceptable(const struct dynamics *md, const struct proposal *p) {
  return warmup_accepts(md, energy_change(md, &p->initial, &p->final),
                        p->final.kinetic - p->initial.kinetic);
}

/* The gauge and pseudofermion actions are positive, so the momenta can gain no more than those
 * hold. The margin is for the clover determinants and for kicks that are ahead of their drifts. */
static double kinetic_limit(const struct dynamics *md, const struct energy *initial) {
  double limit = initial->kinetic + LINK_ENERGY * lattice_link_count(md->links.lattice);
  for (int i = 0; i < md->set.count; i++)
    if (!md->set.terms[i].methods->is_nearly_constant)
      limit += fabs(initial->terms[i]);
  return limit;
}

/* Repeats the trajectory until all its kicks have had one approximation. The repeats end, since no
 * approximation exists for too wide a range. With `judged`, a trajectory whose dH rules it out
 * anyway is not repeated. */
static enum status integrate_within_ranges(struct dynamics *md, struct proposal *p, bool judged,
                                           struct error *error) {
  for (;;) {
    TRY(dynamics_integrate(md, md->ensemble->trajectory.length, error));
    links_project(&md->links);
    bool widened;
    TRY(dynamics_widen_ranges(md, &widened, error));
    if (!widened || judged)
      TRY(dynamics_energy(md, &p->final, error));
    if (!widened || (judged && !is_acceptable(md, p)))
      return STATUS_OK;
    const struct repeat repeat = {"has left a range of RHMC, and is repeated with a wider one",
                                  md->account.step_factor};
    TRY(dynamics_repeat(md, p->start, repeat, &p->initial, error));
  }
}

/* Tries a trajectory of the warm-up. Steps that were too coarse are no failure: `cause` then says
 * what happened, and is otherwise empty. */
static enum status attempt(struct dynamics *md, struct proposal *p, struct error *cause,
                           struct error *error) {
  md->kinetic_limit = kinetic_limit(md, &p->initial);
  const enum status status = integrate_within_ranges(md, p, true, error);
  md->kinetic_limit = 0;
  cause->message[0] = '\0';
  if (status == STATUS_OK) {
    if (is_acceptable(md, p))
      return STATUS_OK;
    const double dh = energy_change(md, &p->initial, &p->final);
    error_set(error, STATUS_OK, "dH was %.3g, or %.2g a link", dh,
              dh / lattice_link_count(md->links.lattice));
  } else if (!md->ran_away) {
    return status;
  }
  struct force_info forces[MAX_OWN_FORCES];
  ensemble_forces(md->ensemble, forces);
  const struct force_event *kick = &md->hardest_kick;
  return error_set(cause, STATUS_OK,
                   "%.200s, and the hardest kick was that of %s, with an rms force of %.3g and a "
                   "step of %.3g",
                   error->message, forces[kick->term].name, kick->rms, kick->dt);
}

/* Leaves an unstable trajectory to the accept step. That most likely rejects it, and the next
 * trajectory has other noise. */
static enum status propose_as_ordinary(struct dynamics *md, struct proposal *p,
                                       const struct error *cause, struct error *error) {
  struct error account;
  error_set(
      &account, STATUS_OK,
      "of the warm-up is unstable with %d times the steps, and is left to the accept step: %.600s",
      md->account.step_factor, cause->message);
  TRY(dynamics_repeat(md, p->start, (struct repeat){account.message, 1}, &p->initial, error));
  return integrate_within_ranges(md, p, false, error);
}

enum status proposal_make(struct dynamics *md, struct proposal *p, struct error *error) {
  if (!p->judged)
    return integrate_within_ranges(md, p, false, error);
  const struct trajectory_params *params = &md->ensemble->trajectory;
  for (int factor = 1;; factor *= 2) {
    struct error cause, account;
    TRY(attempt(md, p, &cause, error));
    if (!cause.message[0])
      return STATUS_OK;
    const bool finest =
        factor == MAX_STEP_FACTOR || params->levels[0].steps > INT32_MAX / 2 / factor;
    const bool fine =
        factor >= QUARK_STEP_FACTOR && factor * integrator_kicks(params, 0) >= QUARK_KICKS;
    if (md->hardest_kick.term != GAUGE_INDEX && (fine || finest))
      return propose_as_ordinary(md, p, &cause, error);
    if (finest)
      return error_set(error, STATUS_NUMERICAL,
                       "the warm-up is unstable even with %d times the steps: %.600s; raise "
                       "\"steps\" in trajectory.levels, or shorten trajectory.length",
                       factor, cause.message);
    error_set(&account, STATUS_OK, "of the warm-up is repeated with %d times the steps: %.600s",
              2 * factor, cause.message);
    TRY(dynamics_repeat(md, p->start, (struct repeat){account.message, 2 * factor}, &p->initial,
                        error));
  }
}
