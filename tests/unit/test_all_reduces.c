/* Counts the all-reduces of CG and of sums over time slices, through MPI's profiling interface. */
#include "support.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"

#include <mpi.h>

enum { BYTES_OF_A_SYSTEM = 560, MOST_SYSTEMS = 5 };

static struct {
  int calls, small_calls;
  int iterations;  /* of the batch, in which some systems may wait for the others */
  int small_bytes; /* the most that a small call carries */
} seen;

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
  int size = 0;
  PMPI_Type_size(type, &size);
  seen.calls++;
  seen.small_calls += count * size <= seen.small_bytes;
  return PMPI_Allreduce(from, to, count, type, operation, comm);
}

static const struct dirac_methods *real_methods;

static void counted_schur(struct dirac *dirac, const struct schur_batch *batch) {
  seen.iterations += batch->systems->in->precision != PRECISION_64 && !batch->dagger;
  real_methods->schur(dirac, batch);
}

static void start_counting(int small_bytes) {
  seen.calls = seen.small_calls = seen.iterations = 0;
  seen.small_bytes = small_bytes;
}

/* Reliable updates and the checks after bursts take the other calls, so the solves are long. A lone
 * rank makes none. */
START_TEST(an_iteration_has_one_small_all_reduce) {
  const bool mobius = _i >= 4;
  const int count = _i % 2 ? MOST_SYSTEMS : 1;
  const struct mobius_params wall = {8, 2.6, 1.5, 0.5};
  struct rig *rig = mobius ? rig_create((int[]){4, 2, 2, 4}, mobius_quark("wall", 2, 0.01, wall))
                           : rig_create((int[]){4, 4, 4, 4}, clover_quark(-1.5, 1));
  struct arena arena = {0};
  struct field x[MOST_SYSTEMS];
  struct linear_system systems[MOST_SYSTEMS];
  for (int i = 0; i < count; i++) {
    field_init_like(&x[i], &arena, rig->work.x, EVEN, rig->work.x->ls);
    systems[i] = (struct linear_system){
        &x[i], rig->work.y, {1e-12, 5000, SOLVER_CG, .bits = _i & 2 ? 16 : 32}, .shift = 1e-5 * i};
  }
  ASSERT_OK(arena_commit(&arena, "the solutions", &test_error));
  spinor_set_noise(rig->work.y, noise_for(9, 1, NOISE_USER, 0, 0));
  struct dirac *dirac = quark_operator(&rig->quark);
  real_methods = dirac->methods;
  struct dirac_methods methods = *real_methods;
  methods.schur = counted_schur;
  dirac->methods = &methods;
  batch_space_reserve(&rig->work.krylov.space, count);
  start_counting(count * BYTES_OF_A_SYSTEM);
  ASSERT_OK(cg_solve(&rig->work.krylov, dirac, EQUATION_NORMAL, systems, count, &test_error));
  const int iterations = count == 1 ? systems->report.iterations : seen.iterations;
  ck_assert_int_gt(systems->report.iterations, 300);
  if (comm_size() > 1)
    ck_assert_int_lt(seen.iterations, 1.25 * systems->report.iterations);
  ck_assert_msg(seen.calls < 1.25 * iterations, "%d calls in %d iterations", seen.calls,
                iterations);
  ck_assert_int_ge(seen.small_calls, comm_size() > 1 ? iterations : 0);
  arena_release(&arena);
  rig_destroy(rig);
}
END_TEST

START_TEST(time_slices_take_one_all_reduce) {
  enum { SLICES = 12 };
  const int halves = 1 + _i % 2;
  struct rig *rig = rig_create((int[]){4, 2, 4, SLICES}, clover_quark(0, 1));
  struct arena arena = {0};
  struct field x[2], masked[2];
  struct reduction reduction;
  spinor_pair_init(x, &arena, &rig->lattice, _i < 2 ? LS_4D : 6);
  spinor_pair_init(masked, &arena, &rig->lattice, x->ls);
  reduction_init(&reduction, &arena, SLICES);
  ASSERT_OK(arena_commit(&arena, "the spinors", &test_error));
  /* The second pass shows that the first leaves no sum behind. */
  for (int pass = 0; pass < 2; pass++) {
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_noise(&x[parity], noise_for(9, pass, NOISE_USER, 0, 0));
    double norms2[SLICES];
    start_counting(0);
    spinor_slice_norms2(x, halves, &reduction, norms2);
    ck_assert_int_eq(seen.calls, comm_size() > 1);
    for (int t = 0; t < SLICES; t++) {
      bool kept[SLICES] = {0};
      kept[t] = true;
      double expected = 0;
      for (int parity = 0; parity < halves; parity++) {
        field_copy(&masked[parity], &x[parity]);
        spinor_mask(&masked[parity], 1, kept);
        expected += spinor_combine_norm2(&masked[parity], 0, &x[parity], 1, &masked[parity]);
      }
      ck_assert_double_gt(expected, 0);
      ck_assert_double_eq(norms2[t], expected);
    }
  }
  arena_release(&arena);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, an_iteration_has_one_small_all_reduce, 0, 5);
  tcase_add_loop_test(cases, time_slices_take_one_all_reduce, 0, 4);
}
