/* Tests multigrid's plans, transfers and coarse operators. */
#include "support.h"

#include "comm/grid.h"
#include "core/fields/spinor.h"
#include "core/gauge/links.h"
#include "core/multigrid/multigrid.h"
#include "kernels/device.h"

#include <stdlib.h>

/* When this lattice is split along x and y, its coarse lattices have local extents of 1 and 3.
 * Six ranks along y cut the blocks of some. */
static const int LATTICE[4] = {4, 12, 4, 4};

static struct multigrid_plan default_plan(const int lattice[4]) {
  struct multigrid_plan plan = {0};
  ASSERT_OK(plan_complete(&plan, lattice, &test_error));
  return plan;
}

START_TEST(blocks_follow_from_the_lattice) {
  static const struct {
    int lattice[4], levels, block[4], vectors;
  } examples[] = {
      {{32, 32, 32, 32}, 3, {4, 4, 4, 4}, 24},  {{48, 48, 48, 96}, 3, {3, 4, 4, 4}, 24},
      {{56, 56, 56, 112}, 3, {7, 2, 7, 2}, 24}, {{72, 72, 72, 192}, 3, {3, 3, 3, 4}, 24},
      {{80, 80, 80, 160}, 3, {5, 4, 4, 4}, 24}, {{16, 16, 16, 32}, 2, {4, 4, 4, 4}, 24},
      {{12, 20, 28, 22}, 2, {2, 5, 7, 11}, 24}, {{4, 4, 6, 8}, 2, {2, 2, 3, 4}, 18},
      {{2, 2, 2, 2}, 2, {1, 1, 1, 1}, 2}};
  for (int i = 0; i < COUNT(examples); i++) {
    const struct multigrid_plan plan = default_plan(examples[i].lattice);
    ck_assert_int_eq(plan.level_count, examples[i].levels);
    ck_assert_mem_eq(plan.levels->block, examples[i].block, sizeof examples[i].block);
    ck_assert_int_eq(plan.levels->vectors, examples[i].vectors);
  }
}
END_TEST

static double bytes_a_site(const int lattice[4], enum solver solver) {
  struct ensemble ensemble = two_flavour_ensemble();
  memcpy(ensemble.lattice, lattice, sizeof ensemble.lattice);
  ensemble.quarks->solver = solver;
  size_t bytes;
  ASSERT_OK(chain_memory(&ensemble, (int[]){1, 1, 1, 1}, &bytes, &test_error));
  return (double)bytes / (double)extents_volume(lattice);
}

START_TEST(every_lattice_has_a_plan_that_fits) {
  for (int space = 4; space <= 96; space += 2)
    for (int time = 8; time <= 96; time += 2) {
      const int lattice[4] = {space, space, space, time};
      default_plan(lattice);
      const double added =
          bytes_a_site(lattice, SOLVER_MULTIGRID) - bytes_a_site(lattice, SOLVER_CG);
      ck_assert_msg(added > 0 && (added < 10000 || space < 8), "%d^3 x %d: %g", space, time, added);
    }
}
END_TEST

START_TEST(the_usual_numbers_of_ranks_work_wherever_they_do_for_cg) {
  for (int space = 24; space <= 128; space += 4)
    for (int time = space; time <= 3 * space; time += 8) {
      const int lattice[4] = {space, space, space, time};
      const struct multigrid_plan plan = default_plan(lattice);
      for (int power = 8; power <= 1024; power *= 2)
        for (int ranks = power; ranks <= 3 * power; ranks += 2 * power)
          if (extents_volume(lattice) >= 10000 * ranks &&
              grid_resolve(lattice, ranks, (int[4]){0}, &test_error) == STATUS_OK)
            ck_assert_msg(plan_resolve_grid(&plan, ranks, (int[4]){0}, &test_error) == STATUS_OK,
                          "%d^3 x %d: %s", space, time, test_error.message);
    }
}
END_TEST

START_TEST(grids_that_cut_a_block_are_refused) {
  const struct multigrid_plan plan = default_plan((int[]){8, 8, 12, 16});
  ASSERT_FAILS(plan_resolve_grid(&plan, 4, (int[]){4, 1, 1, 1}, &test_error), STATUS_INPUT,
               "such as 1,1,1,4 1,1,2,2 1,2,1,2 1,2,2,1 2,1,1,2 2,1,2,1 2,2,1,1 (ranks 4)");
  ASSERT_FAILS(plan_resolve_grid(&plan, 3, (int[4]){0}, &test_error), STATUS_INPUT,
               "divide 2,2,2,4, such as 1,1,1,2 (ranks 2) 1,1,1,4 (ranks 4)");
  int grid[4] = {0};
  ASSERT_OK(plan_resolve_grid(&plan, 32, grid, &test_error));
  ck_assert(memcmp(grid, (int[]){2, 2, 2, 4}, sizeof grid) == 0);
}
END_TEST

static struct reduction sums;
static struct coefficients minus_one;

static void reserve_tools(struct arena *arena) {
  reduction_init(&sums, arena, 1);
  coefficients_init(&minus_one, arena, 1);
}

static double complex dot(struct field *a, struct field *b, int halves) {
  double parts[2];
  for (int i = 0; i < halves; i++)
    blas_dot_add(&sums, &(struct field_list){1, {a + i}}, &(struct field_list){1, {b + i}});
  blas_dot_take(&sums, 1, 1, parts);
  return parts[0] + I * parts[1];
}

/* Returns |a - b| / |b|, and leaves a - b in a. */
static double difference(struct field *a, struct field *b, int halves) {
  coefficients_set(&minus_one, (double[]){-1, 0}, 1);
  for (int i = 0; i < halves; i++)
    blas_add_multiple(&minus_one, a + i, a + i, b + i);
  return sqrt(creal(dot(a, a, halves)) / creal(dot(b, b, halves)));
}

/* Fills a field of any kind. A single spin gets numbers in its padding too, which nothing may
 * read. */
static void fill_with_noise(struct field pair[2], int seed) {
  for (struct field *f = pair; f < pair + 2; f++) {
    void *values = malloc(f->storage.bytes);
    const bool wide = f->precision == PRECISION_64;
    for (size_t i = 0; i < f->storage.bytes / (wide ? 8 : 4); i++) {
      const double value = sin(0.37 * (double)(i * i) * (1 + seed) + 5 * f->parity);
      if (wide)
        ((double *)values)[i] = value;
      else
        ((float *)values)[i] = (float)value;
    }
    device_upload(field_write(f).data, values, f->storage.bytes);
    free(values);
  }
}

enum { SETS = 3 };

struct transfers {
  struct arena arena;
  struct lattice lattice, coarse_lattice;
  struct prolongator p;
  struct field fine[PRECISION_COUNT][SETS][2], coarse[PRECISION_COUNT][SETS][2];
};

static const struct shape {
  enum field_kind kind;
  int multiplicity, vectors, coarse[4];
} SHAPES[] = {{FIELD_SPINOR, 1, 2, {4, 4, 4, 4}}, {FIELD_SPINOR, 1, 32, {2, 4, 2, 2}},
              {FIELD_SPINOR, 1, 7, {2, 6, 4, 2}}, {FIELD_COARSE, 32, 32, {2, 6, 4, 4}},
              {FIELD_COARSE, 3, 5, {2, 4, 2, 4}}, {FIELD_COLOUR, 1, 2, {4, 4, 4, 4}},
              {FIELD_COLOUR, 1, 24, {2, 2, 2, 2}}};

static struct transfers *transfers_create(const struct shape *shape) {
  struct transfers *t = host_allocate(sizeof *t, &test_error);
  int grid[4];
  test_grid(LATTICE, grid);
  lattice_init(&t->lattice, &t->arena, LATTICE, grid);
  lattice_init_coarse(&t->coarse_lattice, &t->arena, &t->lattice, shape->coarse);
  for (enum precision precision = 0; precision < PRECISION_16; precision++)
    for (int k = 0; k < 2 * SETS; k++) {
      field_init_on_parity(&t->fine[precision][k / 2][k % 2], &t->arena, &t->lattice, shape->kind,
                           precision, k % 2, shape->multiplicity);
      field_init_on_parity(&t->coarse[precision][k / 2][k % 2], &t->arena, &t->coarse_lattice,
                           FIELD_COARSE, precision, k % 2, shape->vectors);
    }
  struct field *fine = t->fine[PRECISION_32][0];
  prolongator_init(&t->p, &t->arena, fine, &t->coarse_lattice, shape->vectors);
  reserve_tools(&t->arena);
  ASSERT_OK(arena_commit(&t->arena, "the transfers", &test_error));
  for (int v = 0; v < shape->vectors; v++) {
    fill_with_noise(fine, v);
    prolongator_set(&t->p, v, fine);
  }
  return t;
}

static void transfers_destroy(struct transfers *t) {
  arena_release(&t->arena);
  free(t);
}

START_TEST(transfers_are_an_isometry_and_its_adjoint) {
  struct transfers *t = transfers_create(&SHAPES[_i / 2]);
  const enum precision precision = _i % 2;
  struct field(*fine)[2] = t->fine[precision], (*coarse)[2] = t->coarse[precision];
  fill_with_noise(coarse[0], 50);
  prolong(&t->p, both_halves(fine[0]), both_halves(coarse[0]));
  restrict_to(&t->p, both_halves(coarse[1]), both_halves(fine[0]));
  ck_assert_double_lt(difference(coarse[1], coarse[0], 2), 1e-6);

  fill_with_noise(fine[1], 51);
  restrict_to(&t->p, both_halves(coarse[1]), both_halves(fine[1]));
  const double size = sqrt(creal(dot(coarse[0], coarse[0], 2) * dot(coarse[1], coarse[1], 2)));
  ck_assert_double_lt(cabs(dot(fine[0], fine[1], 2) - dot(coarse[0], coarse[1], 2)),
                      size * (precision == PRECISION_64 ? 1e-15 : 1e-7));

  for (int parity = EVEN; parity <= ODD; parity++) {
    struct halves one = {0};
    one.on[parity] = &fine[2][parity];
    prolong(&t->p, one, both_halves(coarse[0]));
    field_zero(&fine[2][!parity]);
    restrict_to(&t->p, both_halves(coarse[1]), one);
    restrict_to(&t->p, both_halves(coarse[2]), both_halves(fine[2]));
    ck_assert_double_eq(difference(coarse[1], coarse[2], 2), 0);
    ck_assert_double_eq(difference(&fine[2][parity], &fine[0][parity], 1), 0);
  }
  transfers_destroy(t);
}
END_TEST

START_TEST(the_basis_spans_its_vectors) {
  const struct shape *shape = &SHAPES[_i];
  struct transfers *t = transfers_create(shape);
  struct field(*fine)[2] = t->fine[PRECISION_32], *coarse = t->coarse[PRECISION_32][0];
  fill_with_noise(fine[0], shape->vectors - 1);
  restrict_to(&t->p, both_halves(coarse), both_halves(fine[0]));
  prolong(&t->p, both_halves(fine[1]), both_halves(coarse));
  if (shape->kind != FIELD_COLOUR) {
    ck_assert_double_lt(difference(fine[1], fine[0], 2), 1e-6);
    transfers_destroy(t);
    return;
  }
  /* The basis spans all but the padding, which is a quarter of the field. */
  ck_assert_double_eq_tol(difference(fine[1], fine[0], 2), 0.5, 0.03);
  for (int chirality = 0; chirality < 2; chirality++) {
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_set_point(&coarse[parity], (int[]){1, 1, 0, 1}, chirality * shape->vectors + 1);
    prolong(&t->p, both_halves(fine[1]), both_halves(coarse));
    ck_assert_double_eq_tol(creal(dot(&fine[1][chirality], &fine[1][chirality], 1)), 1, 1e-6);
    ck_assert_double_eq(creal(dot(&fine[1][!chirality], &fine[1][!chirality], 1)), 0);
  }
  transfers_destroy(t);
}
END_TEST

/* Each vector differs from the first by a millionth, so that one pass cannot part them. */
START_TEST(nearly_dependent_vectors_give_an_orthonormal_basis) {
  struct transfers *t = transfers_create(&SHAPES[_i]);
  struct field(*fine)[2] = t->fine[PRECISION_32], (*coarse)[2] = t->coarse[PRECISION_32];
  fill_with_noise(fine[1], 40);
  for (int v = 0; v < t->p.vectors; v++) {
    fill_with_noise(fine[0], v);
    for (int parity = EVEN; parity <= ODD; parity++) {
      spinor_combine(&fine[0][parity], 1e-6, &fine[0][parity], 1, &fine[1][parity]);
      prolongator_store(&t->p, v, &fine[0][parity], 1);
    }
  }
  basis_orthonormalise(&t->p, BASIS_EXACT, NULL);
  fill_with_noise(coarse[0], 50);
  prolong(&t->p, both_halves(fine[1]), both_halves(coarse[0]));
  restrict_to(&t->p, both_halves(coarse[1]), both_halves(fine[1]));
  ck_assert_double_lt(difference(coarse[1], coarse[0], 2), 1e-6);

  struct field coefficients[MAX_VECTORS];
  struct arena arena = {0};
  for (int v = 0; v < t->p.vectors; v++)
    field_init_like(&coefficients[v], &arena, coarse[0], EVEN, t->p.vectors);
  ASSERT_OK(arena_commit(&arena, "the coefficients", &test_error));
  basis_coefficients(&t->p, coefficients, t->p.vectors);
  restrict_to(&t->p, even_half(coarse[0]), both_halves(fine[0]));
  ck_assert_double_lt(difference(&coefficients[t->p.vectors - 1], coarse[0], 1), 1e-6);
  arena_release(&arena);
  transfers_destroy(t);
}
END_TEST

START_TEST(a_rounded_basis_follows_the_exact_one_within_16_bits) {
  struct transfers *t = transfers_create(&SHAPES[_i]);
  struct field(*fine)[2] = t->fine[PRECISION_32], (*coarse)[2] = t->coarse[PRECISION_32];
  const double least = t->p.gather.members == 1 ? 1e-6 : 0; /* cut blocks are never rounded */
  for (int round = 0; round < 3; round++) {
    if (round == 1)
      field_zero(prolongator_lend_spare(&t->p, ODD));
    fill_with_noise(fine[0], 60 + round);
    if (round == 2)
      prolongator_store(&t->p, 1, fine[0], 1);
    restrict_even(&t->p, PRECISION_32, coarse[0], fine[0]);
    restrict_even(&t->p, PRECISION_16, coarse[1], fine[0]);
    prolong_even(&t->p, PRECISION_32, fine[1], coarse[0]);
    prolong_even(&t->p, PRECISION_16, fine[2], coarse[0]);
    const double errors[] = {difference(coarse[1], coarse[0], 2), difference(fine[2], fine[1], 1)};
    for (int k = 0; k < COUNT(errors); k++)
      ck_assert_msg(errors[k] >= least && errors[k] < 5e-5, "%g", errors[k]);
  }
  transfers_destroy(t);
}
END_TEST

/* b = R (D + i hasenbusch_shift gamma5 on even sites) P x, through all levels above `last`. */
static void apply_through_fine(struct hierarchy *h, struct level *last, double hasenbusch_shift,
                               struct field image[2]) {
  struct level *fine = h->levels;
  for (struct level *level = last - 1; level >= fine; level--)
    prolong(&level->prolongator, both_halves(level->x), both_halves(level->next->x));
  struct dirac *dirac = &fine->clover->dirac;
  dirac->methods->apply(dirac, image, fine->x, false);
  shifted_schur_apply((struct shifted_schur){dirac, hasenbusch_shift, false}, &fine->r, fine->x);
  dirac_schur(dirac, &fine->residual, fine->x, false);
  spinor_combine(&fine->r, 1, &fine->r, -1, &fine->residual);
  spinor_combine(image, 1, image, 1, &fine->r);
  for (struct level *level = fine; level < last; level++)
    restrict_to(&level->prolongator, both_halves(level->next->b),
                both_halves(level == fine ? image : level->b));
}

START_TEST(coarse_operators_are_the_fine_one_between_the_transfers) {
  struct rig *rig = rig_create(LATTICE, clover_quark(-0.2, 1.3));
  struct multigrid_plan plan = {3, {{.block = {2, 2, 1, 2}, 5}, {.block = {1, 3, 2, 1}, 6}}};
  if (_i)
    plan = (struct multigrid_plan){3, {{.block = {1, 3, 1, 1}, 3}, {.block = {2, 1, 2, 2}, 2}}};
  ASSERT_OK(plan_complete(&plan, LATTICE, &test_error));
  struct multigrid *mg = host_allocate(sizeof *mg, &test_error);
  struct hierarchy *h = &mg->hierarchy;
  struct arena arena = {0};
  struct field image[2], kept[MAX_MULTIGRID_LEVELS][2];
  multigrid_init(mg, &arena, &rig->quark.clover, &plan, 0);
  for (int parity = EVEN; parity <= ODD; parity++) {
    field_init_like(&image[parity], &arena, h->levels->x, parity, LS_4D);
    for (int i = 1; i < plan.level_count; i++)
      field_init_like(&kept[i][parity], &arena, h->levels[i].x, parity, h->levels[i].x->colours);
  }
  reserve_tools(&arena);
  ASSERT_OK(arena_commit(&arena, "the hierarchy", &test_error));
  ASSERT_OK(multigrid_prepare(mg, &test_error));
  links_set_hot(&rig->links, 8); /* the coarse operators must follow these */
  ASSERT_OK(multigrid_prepare(mg, &test_error));
  ck_assert_int_eq(mg->record.setups, 1);

  for (int i = 1; i < plan.level_count; i++) {
    struct level *level = &h->levels[i];
    fill_with_noise(level->x, i);
    apply_through_fine(h, level, 0, image);
    coarse_dirac(&level->op, 0, kept[i], level->x);
    ck_assert_double_lt(difference(kept[i], level->b, 2), 2e-6);

    const double hasenbusch_shift = -0.7;
    apply_through_fine(h, level, hasenbusch_shift, image);
    hierarchy_set_shifts(h, (struct shifts){.rho = hasenbusch_shift});
    coarse_reduce(&level->op, &level->r, level->b);
    coarse_schur(&level->op, kept[i], level->x, NULL);
    ck_assert_double_lt(difference(kept[i], &level->r, 1), 2e-6);
    field_copy(kept[i], level->x);
    coarse_complete(&level->op, kept[i], &level->b[ODD]);
    ck_assert_double_lt(difference(&kept[i][ODD], &level->x[ODD], 1), 2e-6);

    coarse_schur(&level->op, &level->r, level->x, NULL);
    coarse_prepare(&level->op, (struct shifts){.rho = hasenbusch_shift}, PRECISION_16);
    coarse_schur(&level->op, kept[i], level->x, NULL);
    const double rounding = difference(kept[i], &level->r, 1);
    ck_assert_msg(rounding > 0 && rounding < 1e-5, "%g", rounding);
  }
  arena_release(&arena);
  free(mg);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, blocks_follow_from_the_lattice);
  tcase_add_test(cases, every_lattice_has_a_plan_that_fits);
  tcase_add_test(cases, the_usual_numbers_of_ranks_work_wherever_they_do_for_cg);
  tcase_add_test(cases, grids_that_cut_a_block_are_refused);
  tcase_add_loop_test(cases, transfers_are_an_isometry_and_its_adjoint, 0, 2 * COUNT(SHAPES));
  tcase_add_loop_test(cases, the_basis_spans_its_vectors, 0, COUNT(SHAPES));
  tcase_add_loop_test(cases, nearly_dependent_vectors_give_an_orthonormal_basis, 0, COUNT(SHAPES));
  tcase_add_loop_test(cases, a_rounded_basis_follows_the_exact_one_within_16_bits, 0, 3);
  tcase_add_loop_test(cases, coarse_operators_are_the_fine_one_between_the_transfers, 0, 2);
}
