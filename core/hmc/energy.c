/* The two ends of a trajectory: heatbaths, actions, and the spectra that RHMC needs for them. */
#include "core/hmc/dynamics.h"
#include "core/terms/weights.h"

/* Puts the spectra into the account's `end`. A quark's term NAME.0 is charged for its spectrum. */
static enum status measure_spectra(struct dynamics *md, enum phase phase, struct error *error) {
  for (int i = 0; i < md->set.count && md->spectra_version != md->links.version; i++) {
    const struct term *term = &md->set.terms[i];
    if (!term->sea || term->info->rung != 0 || !quark_follows_spectrum(term->sea->quark.params))
      continue;
    const struct cost start = meter(md);
    const int q = term->info->quark;
    const struct noise noise = spectrum_noise(md->ensemble, q, md->account.trajectory);
    TRY(blame(md, i, "spectrum",
              quark_spectrum(&term->sea->quark, noise, &md->account.spectra[q].end, error), error));
    charge(md, start, phase, i);
  }
  md->spectra_version = md->links.version;
  return STATUS_OK;
}

void dynamics_choose_ranges(struct dynamics *md) {
  for (int q = 0; q < md->ensemble->quark_count; q++) {
    struct spectrum_record *spectrum = &md->account.spectra[q];
    struct ranges *ranges = &md->set.quarks[q].ranges;
    spectrum->start = spectrum->end;
    if (quark_follows_spectrum(&md->ensemble->quarks[q]))
      ranges->force = ranges->action = spectrum->range = range_around(spectrum->start);
  }
}

enum status dynamics_widen_ranges(struct dynamics *md, bool *widened, struct error *error) {
  TRY(measure_spectra(md, PHASE_ACTION, error));
  *widened = false;
  for (int q = 0; q < md->ensemble->quark_count; q++) {
    if (!quark_follows_spectrum(&md->ensemble->quarks[q]))
      continue;
    const struct spectrum_record *spectrum = &md->account.spectra[q];
    struct interval *range = &md->set.quarks[q].ranges.force;
    *range = range_covering(*range, spectrum->end);
    *widened |= range->low < spectrum->range.low || range->high > spectrum->range.high;
  }
  return STATUS_OK;
}

static enum status cover_spectra(struct dynamics *md, struct error *error) {
  TRY(measure_spectra(md, PHASE_ACTION, error));
  for (int q = 0; q < md->ensemble->quark_count; q++) {
    struct ranges *ranges = &md->set.quarks[q].ranges;
    md->account.spectra[q].range = ranges->force;
    if (quark_follows_spectrum(&md->ensemble->quarks[q]))
      ranges->action = range_covering(ranges->force, md->account.spectra[q].end);
  }
  return STATUS_OK;
}

enum status dynamics_action(struct dynamics *md, int index, double *action, struct error *error) {
  struct term *term = &md->set.terms[index];
  const struct cost start = meter(md);
  enum status status = term_action(term, action, error);
  if (status == STATUS_OK)
    status = require_finite(*action, "action", error);
  charge(md, start, PHASE_ACTION, index);
  for (; term; term = term->next) /* RHMC's part is the last. */
    md->account.terms[index].action_poles = term->action_poles;
  return blame(md, index, "action", status, error);
}

enum status dynamics_energy(struct dynamics *md, struct energy *energy, struct error *error) {
  TRY(cover_spectra(md, error));
  const struct cost start = meter(md);
  *energy = (struct energy){.kinetic = momentum_action(&md->momentum)};
  charge(md, start, PHASE_ACTION, NO_TERM);
  energy->h = energy->kinetic;
  for (int i = 0; i < md->set.count; i++) {
    TRY(dynamics_action(md, i, &energy->terms[i], error));
    energy->h += energy->terms[i];
  }
  return require_finite(energy->h, "energy", error);
}

double energy_change(const struct dynamics *md, const struct energy *from,
                     const struct energy *to) {
  double change = to->kinetic - from->kinetic;
  for (int i = 0; i < md->set.count; i++)
    change += to->terms[i] - from->terms[i];
  return change;
}

/* A wrong heatbath would bias the ensemble without any other sign. */
static enum status check_heatbath(const struct dynamics *md, const struct term *term, double action,
                                  struct error *error) {
  const double allowed = 1e-10 + 100 * term_tolerances(md->ensemble, term->info).heatbath;
  double noise_norm2 = 0;
  for (; term; term = term->next)
    noise_norm2 += term->noise_norm2;
  if (fabs(action - noise_norm2) <= allowed * noise_norm2)
    return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL,
                   "the initial action %.15g differs from the norm of its noise, %.15g", action,
                   noise_norm2);
}

void dynamics_draw_momenta(const struct dynamics *md, struct field *momentum, int trajectory) {
  momentum_refresh(momentum, noise_for(md->ensemble->seed, trajectory, NOISE_MOMENTUM, 0, 0));
  carried_mix_momenta(&md->carried, &md->set, momentum);
}

void dynamics_carry(struct dynamics *md, bool accepted) {
  if (!ensemble_is_smd(md->ensemble))
    return;
  if (!accepted)
    dynamics_draw_momenta(md, &md->momentum, md->account.trajectory);
  carried_take(&md->carried, &md->set, &md->momentum, accepted ? 1 : -1);
}

/* Draws the momenta and takes the initial energy, with the pseudofermions that are there. */
static enum status begin(struct dynamics *md, struct energy *energy, struct error *error) {
  const struct cost start = meter(md);
  dynamics_draw_momenta(md, &md->momentum, md->account.trajectory);
  charge(md, start, PHASE_REFRESH, NO_TERM);
  dynamics_forget_solutions(md);
  md->hardest_kick = (struct force_event){0};
  TRY(dynamics_solve_ahead(md, error));
  TRY(dynamics_energy(md, energy, error));
  for (int i = 0; i < md->set.count && !md->account.carried; i++) {
    const struct term *term = &md->set.terms[i];
    if (term->methods->heatbath)
      TRY(blame(md, i, "heatbath", check_heatbath(md, term, energy->terms[i], error), error));
  }
  return STATUS_OK;
}

enum status dynamics_refresh(struct dynamics *md, int trajectory, struct energy *energy,
                             struct error *error) {
  md->account = (struct trajectory_record){.trajectory = trajectory,
                                           .step_factor = 1,
                                           .carried = carried_digest(&md->carried, &md->set)};
  md->md_time = 0;
  md->spectra_version = 0;
  for (struct sea_multigrid *each = md->set.multigrids; each; each = each->next)
    each->multigrid.record = (struct multigrid_record){0};
  dynamics_forget_subspaces(md);
  TRY(measure_spectra(md, PHASE_REFRESH, error));
  dynamics_choose_ranges(md);
  for (int i = 0; i < md->set.count; i++) {
    const struct cost start = meter(md);
    TRY(blame(md, i, "heatbath", term_refresh(&md->set.terms[i], trajectory, error), error));
    charge(md, start, PHASE_REFRESH, i);
  }
  carried_mix_pseudofermions(&md->carried, &md->set);
  return begin(md, energy, error);
}

/* A heatbath in the new range would turn phi by another phase. Which phi a trajectory gets would
 * then depend on how it ends, and that is a bias. */
enum status dynamics_repeat(struct dynamics *md, const struct state *start, struct repeat repeat,
                            struct energy *energy, struct error *error) {
  state_restore(md, start);
  md->md_time = 0;
  md->spectra_version = md->links.version;
  for (int q = 0; q < md->ensemble->quark_count; q++)
    md->account.spectra[q].end = md->account.spectra[q].start;
  /* With other steps it is the trajectory that those steps would give at once. */
  if (repeat.step_factor != md->account.step_factor)
    dynamics_choose_ranges(md);
  else
    md->account.repeats++;
  md->account.step_factor = repeat.step_factor;
  dynamics_forget_subspaces(md);
  for (struct term_record *r = md->account.terms; r < md->account.terms + MAX_FORCES; r++)
    *r = (struct term_record){.iterations = r->iterations, .seconds = r->seconds};
  if (md->observer.on_repeat)
    md->observer.on_repeat(md->observer.context, repeat);
  return begin(md, energy, error);
}
