/* Each chirality contributes +-k Omega^+ chi, where chi = [H + sigma Delta P]^-1 Omega P phi.
 * That is a Moebius solve: chi = B x, with D_sigma x = gamma5 R Omega P phi. */
#include "core/terms/eofa.h"

#include "core/fields/spinor.h"
#include "core/terms/term.h"

/* This factor keeps the ends of the spectrum, which M can reach, clear of those of the
 * approximation. */
static const double RANGE_MARGIN = 1.01;

static struct mobius *operator_of(const struct eofa *eofa) {
  return &eofa->workspace->operators[0];
}

static double signed_k(const struct eofa *eofa, enum chirality chirality) {
  return (chirality == PLUS ? 1 : -1) *
         comm_from_rank_0(fifth_delta_factor(&eofa->mobius, eofa->m1, eofa->m2));
}

static double wall_factor(const struct eofa *eofa, double mass) {
  return comm_from_rank_0(fifth_wall_factor(&eofa->mobius, mass));
}

/* Solves with D_sigma into the workspace's x. With `guess` it starts from the x that is there. */
static enum status solve(const struct eofa *eofa, enum chirality chirality, double sigma,
                         const struct field phi[2], bool guess, struct error *error) {
  struct quark_workspace *w = eofa->workspace;
  const struct eofa_shift shift = {chirality, sigma, eofa->m1, eofa->m2};
  mobius_set(operator_of(eofa),
             &(struct fifth_params){eofa->mobius, chirality == PLUS ? eofa->m2 : eofa->m1, shift});
  struct profile source = {0};
  for (int s = 0; s < eofa->mobius.ls; s++)
    source.weight[chirality][s] = fifth_reflected_omega(&eofa->mobius, chirality, s);
  comm_broadcast(&source, sizeof source); /* hosts may round its powers differently */
  walls_spread(w->y, &source, phi);
  struct dirac_system system = {w->x, w->y, eofa->target, .guess = guess};
  return invert(&w->krylov, &operator_of(eofa)->dirac, false, &system, 1, error);
}

/* Solves with the sigma of M itself, and not with that of a heatbath's pole. */
static enum status solve_plain(const struct eofa *eofa, enum chirality chirality,
                               const struct field phi[2], struct error *error) {
  return solve(eofa, chirality, chirality == PLUS ? -1 : 0, phi, false, error);
}

/* out += factor (+-k) Omega^+ chi, which needs only x on the wall. */
static void add_solution(const struct eofa *eofa, enum chirality chirality, double factor,
                         struct field out[2]) {
  struct profile wall = {0};
  wall.weight[chirality][fifth_wall(eofa->mobius.ls, chirality)] =
      factor * signed_k(eofa, chirality) * wall_factor(eofa, operator_of(eofa)->params.mass);
  walls_gather(out, &wall, eofa->workspace->x);
}

/* Sets the workspace's y to factor (+-k) gamma5 R chi. */
static void reflect_solution(const struct eofa *eofa, enum chirality chirality, double factor,
                             int parity) {
  struct quark_workspace *w = eofa->workspace;
  const struct fifth_product product = {FIFTH_REFLECTED_B, false,
                                        factor * signed_k(eofa, chirality)};
  mobius_fifth(operator_of(eofa), &w->y[parity], product, &w->x[parity], NULL);
}

/* out = M phi. `correction` makes phi^+ out stationary in the solutions: it is the sum of
 * +-k Re chi^+ r over the residuals r. */
static enum status apply(const struct eofa *eofa, struct field out[2], const struct field phi[2],
                         double *correction, struct error *error) {
  struct quark_workspace *w = eofa->workspace;
  *correction = 0;
  for (int parity = EVEN; parity <= ODD; parity++)
    field_copy(&out[parity], &phi[parity]);
  for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++) {
    TRY(solve_plain(eofa, chirality, phi, error));
    add_solution(eofa, chirality, 1, out);
    reflect_solution(eofa, chirality, 1, EVEN);
    *correction += spinor_product(&w->y[EVEN], krylov_scratch(&w->krylov, KRYLOV_Q)).re;
  }
  return STATUS_OK;
}

enum status eofa_apply(const struct eofa *eofa, struct field out[2], const struct field phi[2],
                       struct error *error) {
  return apply(eofa, out, phi, &(double){0}, error);
}

enum status eofa_action(const struct eofa *eofa, const struct field phi[2], double *value,
                        struct error *error) {
  struct field *m_phi = eofa->workspace->four;
  TRY(apply(eofa, m_phi, phi, value, error));
  for (int parity = EVEN; parity <= ODD; parity++)
    *value += spinor_product(&phi[parity], &m_phi[parity]).re;
  return STATUS_OK;
}

/* The action changes by -(+-k) chi^+ gamma5 R dHop chi, which is -2 Re y^+ dD x. */
enum status eofa_force(const struct eofa *eofa, const struct field phi[2], struct kick kick,
                       struct force_norms *norms, struct error *error) {
  struct quark_workspace *w = eofa->workspace;
  struct dirac *dirac = &operator_of(eofa)->dirac;
  field_zero(&w->force);
  for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++) {
    TRY(solve_plain(eofa, chirality, phi, error));
    for (int parity = EVEN; parity <= ODD; parity++)
      reflect_solution(eofa, chirality, 0.5, parity);
    dirac->methods->derivative(dirac, w->x, w->y, (struct kick){&w->force, 1});
  }
  *norms = momentum_add(kick, &w->force);
  return STATUS_OK;
}

/* The spectrum of M lies from N to N m2 / m1. With g = 1 / (1 + p), each pole has
 * (M + p)^-1 = g - g^2 sum (+-k) Omega^+ chi, for sigma = -g p in PLUS and -g in MINUS. */
enum status eofa_heatbath(const struct eofa *eofa, struct field phi[2], const struct field eta[2],
                          struct error *error) {
  const double n = wall_factor(eofa, eofa->m1) / wall_factor(eofa, eofa->m2);
  struct rational r;
  TRY(zolotarev(n / RANGE_MARGIN, RANGE_MARGIN * n * eofa->m2 / eofa->m1, eofa->target.tolerance,
                &r, error));
  double at_one = r.constant;
  for (int l = 0; l < r.degree; l++)
    at_one += r.residue[l] / (1 + r.pole[l]);
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_combine(&phi[parity], at_one, &eta[parity], 0, &eta[parity]);
  for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++)
    for (int l = 0; l < r.degree; l++) {
      const double g = 1 / (1 + r.pole[l]);
      TRY(solve(eofa, chirality, chirality == PLUS ? -g * r.pole[l] : -g, eta, l > 0, error));
      add_solution(eofa, chirality, -r.residue[l] * g * g, phi);
    }
  return STATUS_OK;
}

static struct eofa eofa_of(const struct term *term, struct solve_target target) {
  const struct quark *quark = &term->sea->quark;
  return (struct eofa){.mobius = quark->params->mobius,
                       .m1 = quark_mass_at(quark->params, term->info->rung),
                       .m2 = quark_mass_at(quark->params, term->info->rung + 1),
                       .target = target,
                       .workspace = quark->workspace};
}

static enum status reserve(struct term *term, struct pool *pool, struct error *error) {
  return term_take_pseudofermion(term, pool, LS_4D, 2, false, error);
}

static enum status heatbath(struct term *term, struct noise noise, struct field *out,
                            struct error *error) {
  const struct eofa eofa = eofa_of(term, term_action_target(term));
  struct field *eta = eofa.workspace->four;
  term_draw_noise(term, noise, &eta[EVEN]);
  term_draw_noise(term, noise, &eta[ODD]);
  return eofa_heatbath(&eofa, out, eta, error);
}

static enum status action(struct term *term, double *value, struct error *error) {
  const struct eofa eofa = eofa_of(term, term_action_target(term));
  return eofa_action(&eofa, term->phi, value, error);
}

static enum status force(struct term *term, struct force_sink *sink, struct reuse reuse,
                         struct error *error) {
  const struct eofa eofa = eofa_of(term, term_force_target(term, reuse));
  return eofa_force(&eofa, term->phi, sink->kick, &sink->norms, error);
}

const struct term_methods EOFA_TERM = {
    .reserve = reserve, .heatbath = heatbath, .action = action, .force = force};
