/* The tests of forces and of reversibility, for the job hmc.check. */
#include "core/hmc/dynamics.h"

#include "core/gauge/links.h"

/* With the fourth-order stencil, truncation and rounding errors are then both near 1e-9. */
static const double DIFFERENCE_STEP = 5e-4;

/* A force below this is zero within the rounding of the difference, as on a cold field. */
static const double NEGLIGIBLE_FORCE = 1e-3;

/* The difference is taken along the momentum X. Under U -> exp(e X) U, dS/de = -sum tr X^+ F. */
static enum status check_force(struct dynamics *md, struct field *start, int term,
                               struct force_check *check, struct error *error) {
  static const struct { double steps, weight; } stencil[] = {{-2, 1}, {-1, -8}, {1, 8}, {2, -1}};
  double difference = 0;
  for (size_t i = 0; i < sizeof stencil / sizeof *stencil; i++) {
    double action;
    links_update(&md->links, start, &md->momentum, stencil[i].steps * DIFFERENCE_STEP);
    TRY(dynamics_action(md, term, &action, error));
    difference += stencil[i].weight * action;
  }
  check->numeric = difference / (12 * DIFFERENCE_STEP);

  field_copy(&md->links, start);
  TRY(dynamics_spare_force(md, (uint64_t)1 << term, error));
  const struct field *force = &md->spare_momentum;
  check->analytic = -momentum_compare(&md->momentum, force).product;
  /* Over all X the derivative has the spread |F|; by chance it may be much smaller. */
  const double link_count = lattice_link_count(start->lattice);
  const double typical =
      fmax(sqrt(momentum_compare(force, force).product), NEGLIGIBLE_FORCE * sqrt(link_count));
  check->relative_error =
      fabs(check->numeric - check->analytic) / fmax(fabs(check->analytic), typical);
  return STATUS_OK;
}

/* Running time backward is the same as flipping the momenta before and after. The way back is a
 * trajectory of its own, with its own ranges, guesses and subspaces. */
static enum status go_and_return(struct dynamics *md, struct field *start,
                                 const struct energy *initial, struct round_trip *trip,
                                 struct error *error) {
  const double length = md->ensemble->trajectory.length;
  struct cost before = meter(md);
  for (int term = 0; term < md->set.count; term++)
    before.iterations -= md->ahead[term].iterations;
  struct energy there, again;
  TRY(dynamics_integrate(md, length, error));
  trip->iterations = cost_since(md, before).iterations;
  TRY(dynamics_energy(md, &there, error));
  dynamics_choose_ranges(md);
  dynamics_forget_subspaces(md);
  dynamics_forget_solutions(md);
  TRY(dynamics_integrate(md, -length, error));
  TRY(dynamics_energy(md, &again, error));
  trip->dh = energy_change(md, initial, &there);
  trip->h_error = fabs(energy_change(md, initial, &again));
  trip->link_error = links_distance(&md->links, start);
  dynamics_draw_momenta(md, &md->spare_momentum, md->account.trajectory);
  trip->momentum_error = momentum_compare(&md->momentum, &md->spare_momentum).distance;
  return STATUS_OK;
}

enum status check_forces(struct dynamics *md, struct state *state, int trajectory,
                         struct check_report *report, struct error *error) {
  state_restore(md, state);
  TRY(dynamics_refresh(md, trajectory, &(struct energy){0}, error));
  for (int term = 0; term < md->set.count; term++)
    TRY(check_force(md, &state->links, term, &report->terms[term], error));
  return STATUS_OK;
}

enum status check_reversal(struct dynamics *md, struct state *state, int trajectory,
                           struct check_report *report, struct error *error) {
  struct field *start = &state->links;
  struct energy initial;
  for (int term = 0; term < md->set.count; term++)
    report->guesses |= md->set.terms[term].past.depth > 0;
  state_restore(md, state);
  TRY(dynamics_refresh(md, trajectory, &initial, error));
  TRY(go_and_return(md, start, &initial, &report->trip, error));
  if (!report->guesses)
    return STATUS_OK;

  state_restore(md, state);
  TRY(dynamics_refresh(md, trajectory, &initial, error));
  md->without_guesses = true;
  const enum status status = go_and_return(md, start, &initial, &report->without_guesses, error);
  md->without_guesses = false;
  return status;
}
