/* Solves D x = b accurately on every time slice, also in a propagator's tail. */
#include "core/solvers/invert.h"

#include "core/fields/spinor.h"

/* A slice may be this much looser than the tolerance, which spares light quarks a second pass. */
static const double SLICE_ALLOWANCE = 1000;

/* Rounding may leave a residual of this fraction of x on a slice and its two neighbours. */
static const double ROUNDING = 1e-13;

static const double NEGLIGIBLE = 1e-140;

/* These bound the tolerance of a pass. Even at the looser, MAX_PASSES span a double's range. */
static const double TIGHTEST_PASS = 1e-12, LOOSEST_PASS = 1e-3;
enum { MAX_PASSES = 200 };

void tail_init(struct tail *tail, struct arena *arena, struct krylov *krylov) {
  *tail = (struct tail){.krylov = krylov};
  reduction_init(&tail->slices, arena,
                 krylov_scratch(krylov, KRYLOV_X)->lattice->geometry.global[TIME_AXIS]);
}

void tail_system_init(struct tail_system *system, struct arena *arena, const struct tail *tail) {
  const struct field *like = krylov_scratch(tail->krylov, KRYLOV_X);
  struct field *pairs[] = {system->x, system->b, system->residual, system->correction};
  for (int k = 0; k < 4; k++)
    for (int parity = EVEN; parity <= ODD; parity++)
      field_init_like(&pairs[k][parity], arena, like, parity, like->multiplicity);
}

static void slice_norms(struct tail *tail, const struct field pair[2], double norms[]) {
  spinor_slice_norms2(pair, 2, &tail->slices, norms);
  for (int t = 0; t < pair->lattice->geometry.global[TIME_AXIS]; t++)
    norms[t] = sqrt(norms[t]);
}

/* A shortfall marks the slices that are not accurate yet. */
struct shortfall {
  bool slices[MAX_EXTENT];
  double residual; /* on all of them together; 0 if there are none */
  double allowed;  /* the smallest residual bound among them */
};

/* `accuracy` bounds a slice's residual over its solution. */
static struct shortfall find_shortfall(struct tail *tail, const struct tail_system *system,
                                       double accuracy) {
  const int slices = system->x->lattice->geometry.global[TIME_AXIS];
  double sizes[MAX_EXTENT], residuals[MAX_EXTENT];
  slice_norms(tail, system->x, sizes);
  slice_norms(tail, system->residual, residuals);
  struct shortfall shortfall = {.allowed = INFINITY};
  for (int t = 0; t < slices; t++) {
    const double near = sizes[(t + slices - 1) % slices] + sizes[t] + sizes[(t + 1) % slices];
    const double allowed = accuracy * sizes[t] + ROUNDING * near + NEGLIGIBLE;
    if (residuals[t] <= allowed)
      continue;
    shortfall.slices[t] = true;
    shortfall.residual = hypot(shortfall.residual, residuals[t]);
    shortfall.allowed = fmin(shortfall.allowed, allowed);
  }
  shortfall.residual = comm_from_rank_0(shortfall.residual);
  return shortfall;
}

/* A pass solves for the corrections of some systems. */
struct pass {
  int count;
  struct dirac_system solves[MAX_SYSTEMS];
  struct {
    struct tail_system *system;
    double accuracy, size; /* the correction's source is the residual over `size` */
  } of[MAX_SYSTEMS];
};

/* The residual left on accurate slices decays as the solution does, so it does the tail no harm. */
static void add_if_short(struct pass *pass, struct tail *tail, struct dirac *dirac,
                         struct tail_system *system, double accuracy, struct solve_target target) {
  dirac_residual(dirac, system->residual, system->x, system->b, false);
  const struct shortfall shortfall = find_shortfall(tail, system, accuracy);
  if (shortfall.residual == 0)
    return;
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_mask(&system->residual[parity], 1 / shortfall.residual, shortfall.slices);
  const double needed = shortfall.allowed / shortfall.residual;
  target.tolerance = fmin(fmax(needed, fmax(target.tolerance, TIGHTEST_PASS)), LOOSEST_PASS);
  pass->of[pass->count].system = system;
  pass->of[pass->count].accuracy = accuracy;
  pass->of[pass->count].size = shortfall.residual;
  pass->solves[pass->count++] =
      (struct dirac_system){system->correction, system->residual, .target = target};
  tail->passes++;
}

enum status invert_with_tail(struct tail *tail, struct dirac *dirac, struct tail_system systems[],
                             int count, struct solve_target target, struct error *error) {
  struct dirac_system solves[MAX_SYSTEMS];
  for (int i = 0; i < count; i++)
    solves[i] = (struct dirac_system){systems[i].x, systems[i].b, .target = target};
  TRY(invert(tail->krylov, dirac, false, solves, count, error));
  const double whole = fmin(SLICE_ALLOWANCE * target.tolerance, sqrt(target.tolerance));
  struct pass pass = {0};
  for (struct tail_system *s = systems; s < systems + count; s++)
    add_if_short(&pass, tail, dirac, s, whole * sqrt(full_norm2(s->b)) / sqrt(full_norm2(s->x)),
                 target);
  for (int passes = 0; pass.count > 0; passes++) {
    if (passes == MAX_PASSES)
      return error_set(error, STATUS_NUMERICAL, "the far time slices did not converge in %d passes",
                       MAX_PASSES);
    TRY(invert(tail->krylov, dirac, false, pass.solves, pass.count, error));
    struct pass next = {0};
    for (int i = 0; i < pass.count; i++) {
      struct tail_system *system = pass.of[i].system;
      for (int parity = EVEN; parity <= ODD; parity++)
        spinor_accumulate(&system->x[parity], pass.of[i].size, &system->correction[parity]);
      add_if_short(&next, tail, dirac, system, pass.of[i].accuracy, target);
    }
    pass = next;
  }
  return STATUS_OK;
}
