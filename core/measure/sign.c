/* The sign of det D for a clover quark.
 *
 * det D is positive for a heavy quark, and changes its sign where an eigenvalue of gamma5 D (for a
 * doublet, gamma5 tau1 D) passes zero. None moves faster than the mass, so a gap g at one mass
 * holds zero off for g on either side. The masses from the quark's to a heavy one are covered with
 * such intervals, each in the middle of what is left. Where the gap is narrow, the modes within it
 * are deflated and counted. */
#include "core/fields/spinor.h"
#include "core/measure/low_modes.h"
#include "core/measure/measurement.h"
#include "core/solvers/lanczos.h"

/* One Lanczos run overlooks an eigenvalue with at most this probability. */
static const double DOUBT = 1e-9;

/* A run tries to prove a gap of this fraction of the least singular value. More is far slower. */
static const double PROVEN_PART = 0.7;

/* Deflating costs about ten runs, so it pays where a run would cover less than NARROW_PART of the
 * interval. A singular value below LEAST_GAP is too near the rounding of D^+ D. */
static const double NARROW_PART = 0.15, LEAST_GAP = 1e-4;

/* Rounding may move an eigenvalue of D^+ D by this fraction of the largest. */
static const double ROUNDING[] = {[PRECISION_64] = 2e-15, [PRECISION_32] = 1e-6};

/* A zero of det D this near to a mass counts as being at it. */
static const double LEAST_INTERVAL = 1e-11;

enum { FIRST_LOW_MODES = 8, MAX_RUNS = 4000 };

struct search {
  struct valence_quark valence; /* its arena holds the fields */
  struct vectors {
    struct dirac_square square;
    struct field v[2], previous[2], image[2];
  } vectors[PRECISION_32 + 1];
  struct low_modes *modes; /* NULL until a gap is narrow */
  double top;              /* bounds the eigenvalues of D^+ D at the latest mass */
  int runs;
  bool negative;
};

static void search_init(struct search *s, struct field *links, const struct quark_params *quark) {
  *s = (struct search){0};
  valence_init(&s->valence, links, quark);
  for (enum precision precision = PRECISION_64; precision <= PRECISION_32; precision++) {
    struct vectors *own = &s->vectors[precision];
    own->square.dirac = &s->valence.quark.clover.dirac;
    struct field *pairs[] = {own->square.between, own->v, own->previous, own->image};
    for (size_t i = 0; i < sizeof pairs / sizeof(struct field *); i++)
      for (int parity = EVEN; parity <= ODD; parity++)
        spinor_init(&pairs[i][parity], &s->valence.arena, links->lattice, precision, parity,
                    quark_ls(quark));
  }
}

/* Deflation, which only some links need, takes more than this. */
static size_t memory(const struct measuring *m) {
  struct search search;
  search_init(&search, m->links, m->quark);
  return search.valence.arena.device_bytes;
}

struct gap_run {
  struct search *search;
  enum precision precision;
  bool deflates;   /* in 64 bits only */
  double wanted;   /* a wider gap is of no use */
  double hopeless; /* a singular value below this ends the run, with a gap of 0 */
};

/* Lifting the modes leaves the operator as it is on their complement. */
static enum status apply(void *context, struct field *out, struct field *in, struct error *error) {
  (void)error;
  const struct gap_run *run = context;
  dirac_square_apply(&run->search->vectors[run->precision].square, out, in);
  if (run->deflates)
    low_modes_lift(run->search->modes, run->search->top / 2, out, in);
  return STATUS_OK;
}

/* Runs Lanczos's iteration until it proves a gap, which is NaN if the precision is too low. */
static enum status iterate(struct lanczos *l, const struct gap_run *run, double *gap,
                           struct error *error) {
  const struct valence_quark *valence = &run->search->valence;
  while (l->steps < valence->params.max_iterations) {
    TRY(lanczos_advance(l, valence->params.max_iterations, error));
    const double least = sqrt(fmax(l->low.value, 0)), aim = PROVEN_PART * least;
    const double rounding = ROUNDING[run->precision] * l->high.value;
    *gap = least < run->hopeless      ? 0
           : aim * aim < 2 * rounding ? NAN
                                      : fmin(run->wanted, sqrt(aim * aim - rounding));
    if (!(*gap > 0) || lanczos_excludes(l, *gap * *gap + rounding, DOUBT))
      return STATUS_OK;
  }
  return error_set(error, STATUS_NUMERICAL,
                   "the gap at the mass %.9g did not converge: it reached max_iterations, %d",
                   valence->quark.clover.mass, l->steps);
}

/* Finds a lower bound on the singular values of D at the present mass. It may be 0 or NaN. */
static enum status find_gap(struct gap_run run, double *gap, struct error *error) {
  struct search *s = run.search;
  if (++s->runs > MAX_RUNS)
    return error_set(error, STATUS_NUMERICAL,
                     "%d Lanczos runs did not settle the sign: too many eigenvalues are near zero "
                     "around the mass %.9g",
                     MAX_RUNS, s->valence.quark.clover.mass);
  struct vectors *own = &s->vectors[run.precision];
  struct lanczos lanczos = {apply, &run, 2, own->v, own->previous, .image = own->image};
  lanczos_begin(&lanczos, noise_for(0, 0, NOISE_SIGN, 0, s->runs));
  const enum status status = iterate(&lanczos, &run, gap, error);
  lanczos_end(&lanczos);
  if (!run.deflates)
    s->top = 1.1 * lanczos.high.value; /* the Ritz value is below the largest eigenvalue */
  return status;
}

/* Deflates as many modes as it takes to leave a gap; a tiled field has many copies of each. */
static enum status find_deflated_gap(struct search *s, double *gap, struct error *error) {
  for (int size = s->modes ? s->modes->size : FIRST_LOW_MODES; size <= MAX_LOW_MODES; size *= 2) {
    if (!s->modes)
      TRY(low_modes_create(&s->modes, &s->vectors[PRECISION_64].square, size, error));
    TRY(low_modes_refine(s->modes, s->top, error));
    TRY(find_gap((struct gap_run){s, PRECISION_64, .deflates = true, INFINITY, LEAST_GAP}, gap,
                 error));
    /* On the complement, D^+ D = C^2 + R R^+. */
    const double residual = projection_residual(&s->modes->projection);
    *gap = sqrt(fmax(*gap * *gap - residual * residual, 0));
    if (*gap > 0)
      return STATUS_OK;
    low_modes_destroy(&s->modes);
  }
  return error_set(error, STATUS_NUMERICAL,
                   "about %d or more eigenvalues are near zero at the mass %.9g", MAX_LOW_MODES,
                   s->valence.quark.clover.mass);
}

/* Finds a passage around the present mass, no further from it than `reach`. */
static enum status find_passage(struct search *s, double reach, struct passage *passage,
                                struct error *error) {
  double gap = 0;
  const double narrow = fmax(NARROW_PART * reach, LEAST_GAP);
  struct gap_run run = {s, PRECISION_32, .wanted = reach, .hopeless = narrow};
  TRY(find_gap(run, &gap, error));
  run.precision = PRECISION_64;
  if (isnan(gap))
    TRY(find_gap(run, &gap, error));
  *passage = (struct passage){-gap, gap, .flips = false};
  if (gap > 0)
    return STATUS_OK;
  TRY(find_deflated_gap(s, &gap, error));
  if (comm_rank() == 0) /* LAPACK need not round alike on all hosts */
    *passage = projection_passage(&s->modes->projection, gap, reach);
  comm_broadcast(passage, sizeof *passage);
  return STATUS_OK;
}

/* Flips `negative` if det D has opposite signs at the two masses. */
// NOLINTNEXTLINE(misc-no-recursion): each call is a run, and those are limited
static enum status cover(struct search *s, struct interval masses, struct error *error) {
  const double middle = (masses.low + masses.high) / 2, reach = (masses.high - masses.low) / 2;
  clover_set_mass(&s->valence.quark.clover, middle);
  struct passage passage;
  TRY(find_passage(s, reach, &passage, error));
  if (reach < LEAST_INTERVAL && passage.to - passage.from < 2 * reach)
    return error_set(error, STATUS_NUMERICAL, "D is singular within rounding at the mass %.12g",
                     middle);
  s->negative ^= passage.flips;
  if (passage.to < reach)
    TRY(cover(s, (struct interval){middle + passage.to, masses.high}, error));
  if (passage.from > -reach)
    TRY(cover(s, (struct interval){masses.low, middle + passage.from}, error));
  return STATUS_OK;
}

/* The Hermitian part of D is within 4 + 3 |csw| of 4 + m0. Beyond that, on either side, no
 * eigenvalue is zero, and det D is positive since the dimension is even. The search goes to the
 * nearer side. An exponential term is positive, so adding 4 to its mass is enough. The
 * determinant of a twisted doublet is positive unless epsbar reaches mu. */
static enum status search_masses(struct search *s, struct error *error) {
  const struct quark_params *quark = &s->valence.params;
  const double cf = s->valence.map.links->lattice->boundary.cf;
  const double heavy =
      4.01 + fabs(quark->epsbar) +
      (quark->clover == CLOVER_EXPONENTIAL ? 4 + quark->mass : 3 * fabs(quark->csw) + fabs(cf - 1));
  if (fabs(4 + quark->mass) >= heavy || fabs(quark->mu) > fabs(quark->epsbar))
    return STATUS_OK;
  TRY(link_map_update(&s->valence.map, error));
  return cover(s,
               quark->mass >= -4 ? (struct interval){quark->mass, -4 + heavy}
                                 : (struct interval){-4 - heavy, quark->mass},
               error);
}

static enum status find_sign(const struct measuring *m, const struct results *out,
                             struct error *error) {
  struct search search;
  search_init(&search, m->links, m->quark);
  TRY(arena_commit(&search.valence.arena, "the determinant's sign", error));
  const enum status status = search_masses(&search, error);
  if (status == STATUS_OK) {
    out->put_integer(out->context, "sign", search.negative ? -1 : 1);
    out->put_integer(out->context, "iterations",
                     search.vectors[PRECISION_64].square.applications +
                         search.vectors[PRECISION_32].square.applications);
  }
  low_modes_destroy(&search.modes);
  arena_release(&search.valence.arena);
  return status;
}

const struct measurement_methods SIGN_MEASUREMENT = {memory, find_sign};
