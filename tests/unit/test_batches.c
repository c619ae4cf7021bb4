/* Tests that a system's bits do not depend on its batch, and the spare memory that batches take. */
#include "support.h"

#include "core/fields/spinor.h"
#include "core/hmc/chain_private.h"
#include "core/quarks/valence_multigrid.h"
#include "kernels/device.h"

#include <stdlib.h>

enum { SYSTEMS = MAX_SYSTEMS + 1, ZERO_SOURCE = 3 };
enum action { CLOVER, MOBIUS, EOFA, ACTIONS };

/* The linker puts this in the place of device_available_bytes(). Unless `capacity` is 0, the device
 * has only so many bytes. */
static size_t capacity;
// NOLINTBEGIN(bugprone-reserved-identifier,cert-*): the linker chooses these names
size_t __real_device_available_bytes(int sharers);
size_t __wrap_device_available_bytes(int sharers);
size_t __wrap_device_available_bytes(int sharers) {
  return capacity ? capacity - device_counters().allocated_bytes
                  : __real_device_available_bytes(sharers);
}
// NOLINTEND(bugprone-reserved-identifier,cert-*)

/* A problem has many systems of one operator, and keeps what each gave when it was solved alone. */
struct problem {
  struct rig *rig;
  struct dirac *dirac;
  struct krylov *krylov;
  struct arena arena;
  struct field b[SYSTEMS][2], x[SYSTEMS][2], alone[SYSTEMS][2];
  struct linear_system systems[SYSTEMS]; /* before any solve */
  struct solve_report reports[SYSTEMS], reports_alone[SYSTEMS];
  enum equation equation;
  bool inverts; /* It solves D, or D^+ for EQUATION_ADJOINT. */
};

/* The largest shift is too large for a preconditioner, so a batch has both kinds of system. */
static struct linear_system system_of(struct problem *p, int i, int bits) {
  const double shifts[] = {0, 0.01, 0.7, 0, 30}, tolerances[] = {1e-10, 1e-3, 1e-7};
  return (struct linear_system){p->x[i],
                                p->b[i],
                                {tolerances[i % 3], 2000, SOLVER_CG, .bits = bits},
                                .shift = p->equation == EQUATION_NORMAL ? shifts[i % 5] : 0,
                                .guess = i % 4 > 1};
}

static struct problem *problem_of(struct quark_params quark, struct operator_choice choice,
                                  enum equation equation, int bits) {
  struct problem *p = host_allocate(sizeof *p, &test_error);
  p->rig = rig_create((int[]){4, 2, 2, 4}, quark);
  p->dirac = p->rig->quark.methods->get_operator(&p->rig->quark, choice);
  p->krylov = &p->rig->work.krylov;
  p->krylov->space.limit = MAX_SYSTEMS;
  p->equation = equation;
  for (int i = 0; i < SYSTEMS; i++)
    for (int k = 0; k < 3; k++)
      spinor_pair_init((struct field *[]){p->b[i], p->x[i], p->alone[i]}[k], &p->arena,
                       &p->rig->lattice, p->dirac->shape.multiplicity);
  ASSERT_OK(arena_commit(&p->arena, "the systems", &test_error));
  for (int i = 0; i < SYSTEMS; i++) {
    p->systems[i] = system_of(p, i, bits);
    for (struct field *b = p->b[i]; b < p->b[i] + 2 && i != ZERO_SOURCE; b++) {
      spinor_set_noise(b, noise_for(9, i, NOISE_USER, 0, 0));
      spinor_combine(b, pow(1000, i - 6), b, 0, b);
    }
  }
  return p;
}

static struct quark_params quark_of(enum action action) {
  const struct mobius_params mobius = {4, 1.2, 1.5, 0.5};
  return action == CLOVER ? clover_quark(-0.4, 1.5) : mobius_quark("wall", 1, 0.2, mobius);
}

static struct problem *problem_create(enum action action, enum equation equation, int bits) {
  struct operator_choice choice = {0};
  if (action == EOFA)
    choice.shift = (struct eofa_shift){PLUS, -1, 0.2, 0.6};
  return problem_of(quark_of(action), choice, equation, bits);
}

static void problem_destroy(struct problem *p) {
  arena_release(&p->arena);
  rig_destroy(p->rig);
  free(p);
}

/* Some guesses come from a loose solve, and the others are worse than zero. */
static void set_guess(struct problem *p, int i) {
  struct linear_system loose = p->systems[i];
  spinor_set_noise(loose.x, noise_for(10, i, NOISE_USER, 0, 0));
  spinor_combine(loose.x, 1e30, loose.x, 0, loose.x);
  loose.guess = false;
  loose.target.tolerance = 0.3;
  if (i % 4 == 2)
    ASSERT_OK(cg_solve(p->krylov, p->dirac, p->equation, &loose, 1, &test_error));
}

static enum status solve(struct problem *p, int first, int count) {
  struct linear_system even[SYSTEMS];
  struct dirac_system whole[SYSTEMS];
  for (int k = 0, i = first; k < count; k++, i++) {
    set_guess(p, i);
    even[k] = p->systems[i];
    whole[k] = (struct dirac_system){p->x[i], p->b[i], even[k].target, .guess = even[k].guess};
  }
  const enum status status =
      p->inverts
          ? invert(p->krylov, p->dirac, p->equation == EQUATION_ADJOINT, whole, count, &test_error)
          : cg_solve(p->krylov, p->dirac, p->equation, even, count, &test_error);
  for (int k = 0; k < count; k++)
    p->reports[first + k] = p->inverts ? whole[k].report : even[k].report;
  return status;
}

/* Computes the residual without the solver's kernels. */
static double residual_of(struct problem *p, int i) {
  struct field *r = p->rig->work.x, *between = p->rig->work.y;
  const bool dagger = p->equation == EQUATION_ADJOINT;
  if (p->inverts)
    return sqrt(dirac_residual(p->dirac, r, p->x[i], p->b[i], dagger) / full_norm2(p->b[i]));
  if (p->equation == EQUATION_NORMAL)
    dirac_normal(p->dirac, p->systems[i].shift, r, p->x[i], between);
  else
    dirac_schur(p->dirac, r, p->x[i], dagger);
  return sqrt(spinor_combine_norm2(r, 1, p->b[i], -1, r) / spinor_norm2(p->b[i]));
}

/* Returns how many systems gave up. */
static int solve_each_alone(struct problem *p) {
  int failures = 0;
  for (int i = 0; i < SYSTEMS; i++) {
    const bool failed = solve(p, i, 1) != STATUS_OK;
    failures += failed;
    ck_assert_int_eq(p->reports[i].gave_up, failed);
    if (i == ZERO_SOURCE)
      ck_assert_double_eq(full_norm2(p->x[i]) + p->reports[i].iterations, 0);
    else if (!failed)
      ck_assert_double_le(residual_of(p, i), 1.001 * p->systems[i].target.tolerance);
    p->reports_alone[i] = p->reports[i];
    for (int parity = EVEN; parity <= ODD; parity++)
      field_copy(&p->alone[i][parity], &p->x[i][parity]);
  }
  return failures;
}

static void assert_same_bits(struct field *spent, const struct field *expected) {
  ck_assert_double_eq(spinor_combine_norm2(spent, 1, spent, -1, expected), 0);
}

static void assert_as_alone(struct problem *p, int first, int count) {
  for (int i = first; i < first + count; i++) {
    const struct solve_report report = p->reports[i], alone = p->reports_alone[i];
    ck_assert_int_eq(report.iterations, alone.iterations);
    ck_assert_int_eq(report.updates, alone.updates);
    ck_assert_int_eq(report.precision, alone.precision);
    ck_assert_int_eq(report.gave_up, alone.gave_up);
    ck_assert_double_eq(report.residual, alone.residual);
    for (int parity = EVEN; parity <= ODD; parity++)
      assert_same_bits(&p->x[i][parity], &p->alone[i][parity]);
  }
}

static int slots_of(const struct batch_space *space) {
  return space->spare.buffers ? space->slots : 1;
}

/* A system has another slot in each batch. */
static void check_all_batches(struct problem *p) {
  ck_assert_int_eq(solve_each_alone(p), 0);
  ck_assert_int_eq(slots_of(&p->krylov->space), 1);
  const struct {
    int count, limit, slots;
  } batches[] = {{5, 1, 1},   {2, 12, 2}, {8, 3, 3},    {5, 12, 5},
                 {13, 12, 7}, {8, 12, 8}, {11, 12, 11}, {12, 12, 12}};
  for (int k = 0; k < COUNT(batches); k++) {
    const int count = batches[k].count;
    p->krylov->space.limit = batches[k].limit;
    p->krylov->burst = k % 2 ? 5 : 0;
    ASSERT_OK(solve(p, SYSTEMS - count, count));
    ck_assert_int_eq(slots_of(&p->krylov->space), batches[k].slots);
    assert_as_alone(p, SYSTEMS - count, count);
  }
  problem_destroy(p);
}

START_TEST(cg_gives_the_same_bits_in_any_batch) {
  check_all_batches(problem_create(_i / 6, _i % 3, _i % 2 ? 16 : 32));
}
END_TEST

START_TEST(inverting_gives_the_same_bits_in_any_batch) {
  const bool by_bicgstab = _i < 4;
  struct problem *p = problem_create(by_bicgstab ? CLOVER : _i - 4,
                                     _i % 2 ? EQUATION_ADJOINT : EQUATION_SCHUR, _i & 2 ? 16 : 32);
  p->inverts = true;
  for (int i = 0; i < SYSTEMS && by_bicgstab; i++)
    p->systems[i].target.solver = SOLVER_BICGSTAB;
  check_all_batches(p);
}
END_TEST

/* A GPU has other kernels for each site term and precision, for phases, and for few and many
 * systems. The lighter twisted mass does without the second field of its inverse. */
enum { VARIED_QUARKS = 6 };
START_TEST(every_site_term_gives_the_same_bits_in_any_batch) {
  const double mu[VARIED_QUARKS] = {0, 1e-4, 0.3, 0.2};
  const int kind = _i / 4, bits = _i % 2 ? 16 : 32;
  struct quark_params quark =
      kind == 4 ? dsdr_quark(1, 0.2, 0.5) : quark_of(kind == 5 ? MOBIUS : CLOVER);
  quark.mu = mu[kind];
  quark.epsbar = kind == 3 ? 0.1 : 0;
  if (_i & 2)
    memcpy(quark.theta, (double[]){0.4, 0, -1.3, 2}, sizeof quark.theta);
  struct problem *p = problem_of(quark, (struct operator_choice){0}, EQUATION_NORMAL, bits);
  ck_assert_int_eq(solve_each_alone(p), 0);
  ck_assert_int_eq(precision_bits(p->reports_alone[0].precision), bits);
  for (int count = 3; count <= MAX_SYSTEMS; count *= 4) {
    ASSERT_OK(solve(p, 0, count));
    assert_as_alone(p, 0, count);
  }
  problem_destroy(p);
}
END_TEST

START_TEST(a_batch_may_mix_precisions) {
  struct problem *p =
      problem_create(_i == 1 ? MOBIUS : CLOVER, _i == 2 ? EQUATION_SCHUR : EQUATION_NORMAL, 32);
  p->inverts = _i == 2;
  for (int i = 0; i < SYSTEMS; i++) {
    p->systems[i].target.bits = i % 2 ? 16 : 32;
    p->systems[i].target.solver = p->inverts ? SOLVER_BICGSTAB : SOLVER_CG;
  }
  check_all_batches(p);
}
END_TEST

/* System 5 goes through every precision and stalls, and system 7 runs out of iterations. */
START_TEST(a_system_that_fails_harms_no_other) {
  struct problem *p = problem_create(_i % 2 ? MOBIUS : CLOVER, EQUATION_NORMAL, _i < 2 ? 32 : 16);
  p->systems[5].target.tolerance = 1e-30;
  p->systems[7].target = (struct solve_target){1e-9, 4, .solver = SOLVER_CG};
  ck_assert_int_eq(solve_each_alone(p), 2);
  ck_assert_int_eq(p->reports_alone[5].precision, PRECISION_64);
  ASSERT_FAILS(solve(p, 0, MAX_SYSTEMS), STATUS_NUMERICAL, "stalled in 64 bits");
  assert_as_alone(p, 0, MAX_SYSTEMS);
  ASSERT_FAILS(solve(p, 6, 4), STATUS_NUMERICAL, "after 4 iterations, and the tolerance is 1e-09");
  assert_as_alone(p, 6, 4);
  ASSERT_OK(solve(p, 8, 5));
  assert_as_alone(p, 8, 5);
  /* A target that accepts the floor makes the stall a success, still in 64 bits. */
  p->systems[5].target.to_floor = true;
  ASSERT_OK(solve(p, 0, 7));
  p->reports_alone[5].gave_up = false;
  assert_as_alone(p, 0, 7);
  problem_destroy(p);
}
END_TEST

/* The culprit is in the second batch. It has too few iterations, or a source that is not finite. */
START_TEST(only_the_system_that_fails_gives_up) {
  enum { CULPRIT = 9 };
  struct problem *p = problem_create(CLOVER, EQUATION_SCHUR, 32);
  p->inverts = _i % 3 > 0;
  for (int i = 0; i < SYSTEMS && _i % 3 == 2; i++)
    p->systems[i].target.solver = SOLVER_BICGSTAB;
  if (_i < 3)
    p->systems[CULPRIT].target.max_iterations = 3;
  else
    spinor_combine(p->b[CULPRIT], NAN, p->b[CULPRIT], 0, p->b[CULPRIT]);
  ASSERT_FAILS(solve(p, 0, SYSTEMS), STATUS_NUMERICAL, _i < 3 ? "tolerance is 1e-10" : "source");
  for (int i = 0; i < SYSTEMS; i++)
    ck_assert_int_eq(p->reports[i].gave_up, i == CULPRIT);
  problem_destroy(p);
}
END_TEST

START_TEST(shifts_are_refined_alike_in_any_batch) {
  struct problem *p = problem_create(CLOVER, EQUATION_NORMAL, 32);
  struct quark_workspace *w = &p->rig->work;
  const double shifts[] = {0.5, 1e-4, 0.1, 0, 3, 40, 0.1, 0.02, 1e-3, 900};
  const struct solve_target target = {1e-12, 2000, SOLVER_CG, .bits = _i ? 16 : 32};
  struct shifted_systems runs[2];
  for (int batched = 0; batched < 2; batched++) {
    runs[batched] = (struct shifted_systems){p->dirac, shifts, {COUNT(shifts)}, .b = p->b[0]};
    for (int i = 0; i < COUNT(shifts); i++)
      runs[batched].x.fields[i] = batched ? p->x[i] : p->alone[i];
    p->krylov->space.limit = batched ? MAX_SYSTEMS : 1;
    ASSERT_OK(multishift_solve(p->krylov, &w->multishift, &runs[batched], target, &test_error));
  }
  ck_assert_int_eq(slots_of(&p->krylov->space), COUNT(shifts) - 1);
  for (int i = 0; i < COUNT(shifts); i++) {
    ck_assert_int_gt(runs[0].reports[i].iterations, 0);
    ck_assert_int_eq(runs[1].reports[i].iterations, runs[0].reports[i].iterations);
    assert_same_bits(p->x[i], p->alone[i]);
  }
  problem_destroy(p);
}
END_TEST

START_TEST(a_subspace_is_the_same_in_any_batch) {
  enum { VECTORS = 10 };
  struct rig *rig = sourced_rig(-0.3);
  struct multigrid_options options = {.plan = {2, {{.block = {2, 2, 2, 2}, VECTORS}}}};
  ASSERT_OK(plan_complete(&options.plan, SMALL_LATTICE, &test_error));
  const int limits[] = {1, 3, LASTING_SLOTS}, slots[] = {1, 3, 5};
  struct multigrid_quark *quarks[COUNT(limits)];
  for (int k = 0; k < COUNT(limits); k++) {
    ASSERT_OK(multigrid_quark_create(&quarks[k], &rig->links, &rig->params, &options, &test_error));
    struct hierarchy *h = &quarks[k]->multigrid.hierarchy;
    h->smoother.limit = limits[k];
    ASSERT_OK(multigrid_quark_begin(quarks[k], &test_error));
    ASSERT_OK(multigrid_prepare(&quarks[k]->multigrid, &test_error));
    ck_assert_int_eq(slots_of(&h->smoother), slots[k]);
    for (int v = 0; v < VECTORS && k > 0; v++) {
      ck_assert_double_gt(spinor_norm2(&h->levels->near_null[v]), 0);
      assert_same_bits(&h->levels->near_null[v],
                       &quarks[0]->multigrid.hierarchy.levels->near_null[v]);
    }
  }
  for (int k = 0; k < COUNT(limits); k++)
    multigrid_quark_destroy(&quarks[k]);
  rig_destroy(rig);
}
END_TEST

static struct ensemble hasenbusch_ensemble(int variant) {
  struct ensemble ensemble = two_flavour_ensemble();
  struct quark_params *quark = ensemble.quarks;
  ensemble.lattice[1] = ensemble.lattice[2] = 2;
  quark->solver = SOLVER_CG;
  quark->hasenbusch[quark->hasenbusch_count++] = 0.3;
  quark->hasenbusch[quark->hasenbusch_count++] = 4;
  quark->chronological = variant % 2 ? 3 : 0;
  quark->stout = variant >= 2 ? (struct stout_params){2, 0.1} : (struct stout_params){0};
  quark->flavours = (int[]){2, 2, 2, 3, 4}[variant];
  ensemble.trajectory.length = 0.1;
  use_one_level(&ensemble, variant == 1 ? INTEGRATOR_FORCE_GRADIENT : INTEGRATOR_OMF2, 2);
  return ensemble;
}

/* The last run loses its slots before the trajectory, and has no room for new ones. */
START_TEST(a_trajectory_is_the_same_in_any_batch) {
  const struct ensemble ensemble = hasenbusch_ensemble(_i);
  struct trajectory_record alone, record;
  for (int run = 0; run < 3; run++) {
    struct chain *chain = started_chain(&ensemble);
    struct batch_space *space = &chain->md.set.workspaces->krylov.space;
    ck_assert_int_ge(slots_of(space), 3);
    if (run == 0)
      space->limit = 1;
    if (run == 2) {
      arena_release(&space->spare);
      capacity = device_counters().allocated_bytes;
    }
    const uint64_t allocations = device_counters().allocations;
    const enum status status = chain_advance(chain, &record, &test_error);
    capacity = 0;
    ASSERT_OK(status);
    ck_assert_uint_eq(device_counters().allocations, allocations);
    if (run == 0)
      alone = record;
    ck_assert_double_eq(record.dh, alone.dh);
    ck_assert_uint_eq(record.checksum, alone.checksum);
    for (int i = 0; i < chain->md.set.count; i++) {
      ck_assert_int_eq(record.terms[i].iterations, alone.terms[i].iterations);
      ck_assert_double_eq(record.terms[i].rms_mean, alone.terms[i].rms_mean);
    }
    chain_destroy(chain);
  }
}
END_TEST

START_TEST(a_batch_fits_the_memory_that_is_free) {
  struct problem *p = problem_create(CLOVER, EQUATION_NORMAL, 32);
  const struct batch_space *space = &p->krylov->space;
  solve_each_alone(p);
  const size_t held = device_counters().allocated_bytes;
  const size_t free_bytes = _i ? 9 * batch_slot_bytes(space) : batch_slot_bytes(space);
  capacity = held + free_bytes;
  enum status status = solve(p, 0, MAX_SYSTEMS);
  const struct device_counters after = device_counters();
  if (status == STATUS_OK)
    status = solve(p, 0, MAX_SYSTEMS);
  capacity = 0;
  ASSERT_OK(status);
  assert_as_alone(p, 0, MAX_SYSTEMS);
  ck_assert_int_eq(slots_of(space) > 1, _i);
  ck_assert_uint_eq(arena_spare_bytes(), after.allocated_bytes - held);
  ck_assert_uint_le(arena_spare_bytes(), free_bytes / 2);
  ck_assert_uint_eq(device_counters().allocations, after.allocations);
  problem_destroy(p);
}
END_TEST

START_TEST(spare_memory_goes_to_a_commit_that_needs_it_or_with_its_owner) {
  const size_t at_first = device_counters().allocated_bytes;
  struct problem *p = problem_create(CLOVER, EQUATION_NORMAL, 32);
  const struct batch_space *space = &p->krylov->space;
  solve_each_alone(p);
  ASSERT_OK(solve(p, 0, MAX_SYSTEMS));
  struct arena arenas[2] = {{.headroom = 1}, {.headroom = 1}}; /* so that small sizes count too */
  struct buffer buffers[2];
  for (int needy = 0; needy < 2; needy++) {
    arena_reserve(&arenas[needy], &buffers[needy], MEMORY_DEVICE, 10 * batch_slot_bytes(space));
    capacity = device_counters().allocated_bytes + (needy ? 0 : buffers->bytes + 1);
    const enum status status = arena_commit(&arenas[needy], "a buffer", &test_error);
    capacity = 0;
    ASSERT_OK(status);
    ck_assert_int_eq(slots_of(space), needy ? 1 : MAX_SYSTEMS);
  }
  arena_release(&arenas[0]);
  arena_release(&arenas[1]);
  ASSERT_OK(solve(p, 0, MAX_SYSTEMS));
  ck_assert_int_eq(slots_of(space), MAX_SYSTEMS);
  assert_as_alone(p, 0, MAX_SYSTEMS);
  problem_destroy(p);
  ck_assert_uint_eq(device_counters().allocated_bytes, at_first);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, cg_gives_the_same_bits_in_any_batch, 0, 6 * ACTIONS);
  tcase_add_loop_test(cases, inverting_gives_the_same_bits_in_any_batch, 0, 4 + ACTIONS);
  tcase_add_loop_test(cases, every_site_term_gives_the_same_bits_in_any_batch, 0,
                      4 * VARIED_QUARKS);
  tcase_add_loop_test(cases, a_batch_may_mix_precisions, 0, 3);
  tcase_add_loop_test(cases, a_system_that_fails_harms_no_other, 0, 4);
  tcase_add_loop_test(cases, only_the_system_that_fails_gives_up, 0, 6);
  tcase_add_loop_test(cases, shifts_are_refined_alike_in_any_batch, 0, 2);
  tcase_add_test(cases, a_subspace_is_the_same_in_any_batch);
  tcase_add_loop_test(cases, a_trajectory_is_the_same_in_any_batch, 0, 5);
  tcase_add_loop_test(cases, a_batch_fits_the_memory_that_is_free, 0, 2);
  tcase_add_test(cases, spare_memory_goes_to_a_commit_that_needs_it_or_with_its_owner);
}
