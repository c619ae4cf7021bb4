/* Profiles every term that the tuner might choose, for each span of Hasenbusch masses on offer. */

#include "core/model/quark_family.h"
#include "core/tune/recipe.h"

/* CG is not timed on terms that are lighter than one on which it was so much slower than multigrid.
 */
static const double HOPELESS_CG = 2;

/* Unless it is named, multigrid is tried only if S has a singular value below this. */
static const double HEAVIEST_FOR_MULTIGRID = 0.1;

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

struct span {
  int lower, upper;
  bool multigrid;
};

/* Gives a quark only the masses at the ends of a span, and puts all terms on one level. */
static enum status take_span(struct probe *probe, struct ensemble *ensemble, int q,
                             const struct force_profile *profile, struct span span,
                             struct error *error) {
  struct recipe recipe = recipe_without_masses();
  recipe.quarks[q].rungs[span.lower] = 0;
  if (span.upper < profile->quarks[q].top)
    recipe.quarks[q].rungs[span.upper] = 0;
  recipe.quarks[q].multigrid_rungs = span.multigrid ? span.lower + 1 : 0;
  recipe_apply(&recipe, profile, ensemble);
  ensemble->quarks[q].force_tolerance_count = 0;
  return chain_configure(probe->chain, ensemble, error);
}

/* Profiles the spans that begin at a rung, or with `skipped` marks them as not on offer. */
static enum status profile_spans(struct probe *probe, struct ensemble *ensemble, int q,
                                 struct force_profile *profile, struct span span, bool skipped,
                                 struct error *error) {
  struct quark_profile *quark = &profile->quarks[q];
  struct term_profile *spans = quark->spans[span.multigrid][span.lower];
  for (int i = 0; i < MAX_SPAN; i++) {
    spans[i].force_seconds = INFINITY;
    span.upper = span.lower + 1 + i;
    if (skipped || span.upper > quark->top)
      continue;
    TRY(take_span(probe, ensemble, q, profile, span, error));
    TRY(probe_terms(probe, terms_on_rung(ensemble, q, span.lower > 0), &spans[i], &quark->shared,
                    error));
    if (spans[i].tolerance > 0)
      spans[i].tolerance = fmax(two_digits(spans[i].tolerance), LEAST_TOLERANCE);
  }
  comm_broadcast(quark, sizeof *quark); /* The timings decide what all ranks do next. */
  return STATUS_OK;
}

/* A hierarchy that the memory or the grid does not allow is no failure, but is not on offer. */
static void offer_multigrid(struct probe *probe, struct ensemble *ensemble, int q,
                            struct force_profile *profile, double least_singular_value) {
  struct quark_profile *offer = &profile->quarks[q];
  const bool wanted = quark_wants_multigrid(&ensemble->quarks[q], ensemble->lattice);
  offer->chooses_solver =
      wanted || quark_may_take_multigrid(&ensemble->quarks[q], ensemble->lattice);
  offer->offers_multigrid =
      offer->chooses_solver && (wanted || least_singular_value < HEAVIEST_FOR_MULTIGRID) &&
      take_span(probe, ensemble, q, profile, (struct span){0, 1, true}, &(struct error){""}) ==
          STATUS_OK;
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
  offer_multigrid(probe, ensemble, q, profile, range.low);
  bool hopeless = false;
  for (int lower = quark->top - 1; lower >= 0; lower--) {
    TRY(profile_spans(probe, ensemble, q, profile, (struct span){lower, .multigrid = true},
                      !quark->offers_multigrid, error));
    TRY(profile_spans(probe, ensemble, q, profile, (struct span){lower, .multigrid = false},
                      hopeless, error));
    hopeless = quark->spans[false][lower]->force_seconds >
               HOPELESS_CG * quark->spans[true][lower]->force_seconds;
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
  EACH_LADDER (q, ensemble)
    if (status == STATUS_OK)
      status = profile_quark(&probe, &varied, q, profile, error);
  profile->drift_seconds = probe.drift_seconds;
  probe_close(&probe);
  comm_broadcast(profile, sizeof *profile);
  return status;
}
