#include "core/hmc/probe.h"

#include "core/gauge/links.h"
#include "core/hmc/chain_private.h"
#include "kernels/device.h"

/* The points lie this far apart in MD time. */
static const double SPACING = 0.04;

enum { POWER_ROUNDS = 3 };
static const double NUDGE = 0.05; /* as a norm over the lattice */

enum status probe_open(struct probe *probe, struct chain *chain, struct error *error) {
  *probe = (struct probe){.chain = chain};
  for (int point = 0; point < PROBE_POINTS; point++)
    momentum_init(&probe->forces[point], &probe->arena, &chain->lattice);
  TRY(arena_commit(&probe->arena, "tuning", error));
  TRY(chain_begin(chain, &(struct energy){0}, error));
  return chain_discard(chain, error);
}

void probe_close(struct probe *probe) {
  arena_release(&probe->arena);
}

/* A first use or another process can only make a timing too long, so the least one counts. */
static void keep_least(double *least, double start) {
  const double seconds = device_clock() - start;
  *least = *least > 0 ? fmin(*least, seconds) : seconds;
}

/* Finds the norms of the force and its derivatives, by finite differences. */
static void differentiate(const struct probe *p, double norms[PROBE_POINTS]) {
  static const double stencils[PROBE_POINTS][PROBE_POINTS] = {
      {0, 1, 0, 0}, {0, -1, 1, 0}, {1, -2, 1, 0}, {-1, 3, -3, 1}};
  double squares[PROBE_POINTS] = {0};
  for (int i = 0; i < PROBE_POINTS; i++)
    for (int j = 0; j <= i; j++) {
      const double product = momentum_compare(&p->forces[i], &p->forces[j]).product;
      for (int order = 0; order < PROBE_POINTS; order++)
        squares[order] += (i == j ? 1 : 2) * stencils[order][i] * stencils[order][j] * product;
    }
  for (int order = 0; order < PROBE_POINTS; order++)
    norms[order] = sqrt(fmax(squares[order], 0)) / pow(SPACING, order);
}

static double norm_of(const struct field *force) {
  return sqrt(momentum_compare(force, force).product);
}

/* Finds the fastest mode by power iteration on the force's response to a nudge of the links. A fast
 * mode belongs to a low eigenvalue of the Dirac operator and stands far above the rest, so a few
 * rounds find it. */
static enum status find_stiffness(struct probe *p, uint64_t terms, double *stiffness,
                                  struct error *error) {
  struct dynamics *md = &p->chain->md;
  struct field *at_start = &p->forces[0], *mode = &p->forces[1];
  double norm = norm_of(mode);
  for (int round = 0; round < POWER_ROUNDS && norm > 0; round++) {
    links_update(&md->links, chain_starting_links(p->chain), mode, NUDGE / norm);
    TRY(dynamics_spare_force(md, terms, error));
    field_copy(mode, &md->spare_momentum);
    momentum_add((struct kick){mode, -1}, at_start);
    norm = norm_of(mode);
  }
  *stiffness = sqrt(norm / NUDGE);
  return STATUS_OK;
}

/* Builds what a quark's terms share, so that none of them is charged for it. */
static enum status prepare(struct term_set *set, struct quark *quark, struct shared_costs *shared,
                           struct error *error) {
  double start = device_clock();
  TRY(link_map_update(quark->map, error));
  keep_least(&shared->smearing_seconds, start);
  start = device_clock();
  struct dirac *dirac = quark_operator(quark);
  TRY(dirac->methods->prepare(dirac, error));
  keep_least(&shared->operator_seconds, start);
  if (link_map_is_identity(quark->map))
    return STATUS_OK;
  start = device_clock();
  quark->map->methods->pull_back(quark->map, &set->sum, &set->tangents);
  keep_least(&shared->chain_rule_seconds, start);
  return STATUS_OK;
}

/* A trajectory takes one heatbath and two actions of each term. */
static enum status time_ends(struct dynamics *md, uint64_t terms, double *seconds,
                             struct error *error) {
  for (int i = 0; i < md->set.count; i++) {
    if (!(terms >> i & 1))
      continue;
    const double start = device_clock();
    TRY(term_refresh(&md->set.terms[i], md->account.trajectory, error));
    const double refreshed = device_clock();
    TRY(dynamics_action(md, i, &(double){0}, error));
    *seconds += refreshed - start + 2 * (device_clock() - refreshed);
  }
  return STATUS_OK;
}

enum status probe_terms(struct probe *probe, uint64_t terms, struct term_profile *profile,
                        struct shared_costs *shared, struct error *error) {
  struct dynamics *md = &probe->chain->md;
  struct sea_quark *sea = md->set.terms[__builtin_ctzll(terms)].sea;
  *profile = (struct term_profile){0};
  for (int point = 0; point < PROBE_POINTS; point++) {
    double start = device_clock();
    links_update(&md->links, chain_starting_links(probe->chain), &md->momentum, point * SPACING);
    keep_least(&probe->drift_seconds, start);
    if (sea)
      TRY(prepare(&md->set, &sea->quark, shared, error));
    if (point == 0)
      TRY(time_ends(md, terms, &profile->end_seconds, error));
    start = device_clock();
    TRY(dynamics_spare_force(md, terms, error));
    keep_least(&profile->force_seconds, start);
    field_copy(&probe->forces[point], &md->spare_momentum);
  }
  differentiate(probe, profile->norms);
  TRY(find_stiffness(probe, terms, &profile->stiffness, error));
  state_restore(md, &probe->chain->previous);
  return STATUS_OK;
}

enum status probe_hasenbusch_range(struct probe *probe, int quark, struct interval *range,
                                   struct error *error) {
  struct dynamics *md = &probe->chain->md;
  struct quark *sea = &md->set.quarks[quark].quark;
  return sea->methods->hasenbusch_range(
      sea, spectrum_noise(md->ensemble, quark, md->account.trajectory), range, error);
}
