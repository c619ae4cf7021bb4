/* Profiles every term that the tuner might choose, for each span of Hasenbusch masses on offer. */

#include "core/tune/recipe.h"

/* The masses on offer rise by about this factor. */
static const double MASS_FACTOR = 2;

static double two_digits(double x) {
  const double scale = pow(10, 1 - floor(log10(x)));
  return round(x * scale) / scale;
}

/* Returns a bit for each term of a quark on that rung, which may be NO_RUNG. */
static uint64_t terms_on_rung(const struct ensemble *ensemble, int quark, int rung) {
  struct term_info terms[MAX_TERMS];
  uint64_t mask = 0;
  for (int i = ensemble_terms(ensemble, terms) - 1; i >= 0; i--)
    mask |= (uint64_t)(terms[i].quark == quark && terms[i].rung == rung) << i;
  return mask;
}

static enum status profile_quark(struct probe *probe, struct ensemble *ensemble, int q,
                                 struct force_profile *profile, struct error *error) {
  struct quark_profile *quark = &profile->quarks[q];
  struct interval range;
  TRY(probe_hasenbusch_range(probe, q, &range, error));
  const double ratio = range.high / range.low;
  quark->top = (int)fmin(fmax(round(log(ratio) / log(MASS_FACTOR)), 1), MAX_OFFERED + 1);
  for (int rung = 1; rung < quark->top; rung++)
    quark->masses[rung] = two_digits(range.low * pow(ratio, (double)rung / quark->top));
  comm_broadcast(quark, sizeof *quark); /* hosts may round logarithms and powers differently */
  const uint64_t fixed = terms_on_rung(ensemble, q, NO_RUNG);
  quark->has_fixed_terms = fixed != 0;
  if (fixed)
    TRY(probe_terms(probe, fixed, &quark->fixed, &quark->shared, error));
  for (int lower = 0; lower < quark->top; lower++)
    for (int upper = lower + 1; upper <= quark->top && upper <= lower + MAX_SPAN; upper++) {
      /* All terms lie on one level, and the quark has only the masses at the ends of this span. */
      struct recipe recipe = recipe_without_masses();
      recipe.quarks[q].rungs[lower] = 0;
      if (upper < quark->top)
        recipe.quarks[q].rungs[upper] = 0;
      recipe_apply(&recipe, profile, ensemble);
      TRY(chain_configure(probe->chain, ensemble, error));
      TRY(probe_terms(probe, terms_on_rung(ensemble, q, lower > 0),
                      &quark->spans[lower][upper - lower - 1], &quark->shared, error));
    }
  return STATUS_OK;
}

enum status profile_forces(struct chain *chain, const struct ensemble *ensemble,
                           struct force_profile *profile, struct error *error) {
  *profile = (struct force_profile){0};
  TRY(chain_configure(chain, ensemble, error));
  struct ensemble varied = *ensemble;
  struct probe probe;
  enum status status = probe_open(&probe, chain, error);
  if (status == STATUS_OK)
    status =
        probe_terms(&probe, ensemble_terms_of(ensemble, NO_QUARK), &profile->gauge, NULL, error);
  for (int q = 0; q < ensemble->quark_count && status == STATUS_OK; q++)
    status = profile_quark(&probe, &varied, q, profile, error);
  profile->drift_seconds = probe.drift_seconds;
  probe_close(&probe);
  comm_broadcast(profile, sizeof *profile);
  return status;
}
