/* Sums are exact, whatever the order, the back end and the process grid. */
#include "support.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "core/fields/staging.h"
#include "kernels/device.h"
#include "kernels/site/links.h"

#include <float.h>

static double sum_of(const double *terms, int count) {
  int64_t sum[SUM_DIGITS] = {0};
  for (int i = 0; i < count; i++)
    sum_add(sum, terms[i]);
  return sum_value(sum);
}

/* Returns a random number of either sign, with a binary exponent between -spread and spread. */
static double wild_number(int index, int spread) {
  const double size = noise_uniform(noise_for(1, index, NOISE_USER, 0, 0)) - 0.5;
  const double scale = 2 * noise_uniform(noise_for(2, index, NOISE_USER, 0, 0)) - 1;
  return ldexp(size, (int)(scale * spread));
}

START_TEST(one_term_comes_back_whole) {
  const double edges[] = {0, 1, -1, DBL_MAX, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 1 + DBL_EPSILON};
  for (int i = 0; i < COUNT(edges); i++)
    ck_assert_double_eq(sum_of(&edges[i], 1), edges[i]);
  for (int i = 0; i < 5000; i++) {
    const double term = wild_number(i, 1024);
    ck_assert_double_eq(sum_of(&term, 1), term);
  }
}
END_TEST

START_TEST(cancellation_loses_nothing) {
  ck_assert_double_eq(sum_of((double[]){1e300, 1, 1e-300, -1e300, -1}, 5), 1e-300);
  ck_assert_double_eq(sum_of((double[]){0x1p26, -0x1p26 + 0x1p-26, 0x1p-70}, 3), 0x1p-26 + 0x1p-70);
}
END_TEST

START_TEST(nan_and_infinity_travel) {
  ck_assert(sum_of((double[]){1, INFINITY}, 2) == INFINITY);
  ck_assert(sum_of((double[]){-INFINITY, 1}, 2) == -INFINITY);
  ck_assert(isnan(sum_of((double[]){-INFINITY, INFINITY}, 2)));
  ck_assert(isnan(sum_of((double[]){1, NAN, INFINITY}, 3)));
  ck_assert_int_gt(magnitude_bits(-NAN), magnitude_bits(INFINITY));
}
END_TEST

/* Puts terms[4 global site + mu] into the first entry of each link, and zero into the others. */
static void upload_terms(struct rig *rig, const double *terms) {
  const struct box box = geometry_box(&rig->lattice.geometry);
  struct arena arena = {0};
  struct staging staging;
  staging_init(&staging, &arena, &rig->links, 1, box_sites(&box));
  ASSERT_OK(arena_commit(&arena, "the links", &test_error));
  memset(staging_array(&staging), 0, staging.host.bytes);
  for (ptrdiff_t link = 0; link < 4L * box_sites(&box); link++)
    staging_array(&staging)[link * MATRIX_REALS] =
        terms[4 * point_position(box_point(&box, (int)link / 4), box.period) + link % 4];
  field_write(&rig->links);
  staging_upload(&staging, &box);
  arena_release(&arena);
}

START_TEST(the_device_adds_as_the_host_does) {
  enum { TERMS = 4 * 6 * 4 * 4 * 4 };
  const int spreads[] = {0, 30, 1000, 1000};
  double terms[TERMS], largest = 0;
  for (int i = 0; i < TERMS; i++) {
    terms[i] = i % 7 ? wild_number(i, spreads[_i]) : 0;
    largest = fmax(largest, terms[i] * terms[i]);
  }
  if (_i == 3)
    terms[TERMS - 3] = largest = NAN;
  struct rig *rig = rig_create((int[]){6, 4, 4, 4}, clover_quark(0, 0));
  upload_terms(rig, terms);
  const struct launch launch = tallied(&rig->lattice, over_sites(&rig->lattice, 4));
  kernel_links_trace(launch, &(struct links_trace_args){field_read(&rig->links)});
  kernel_links_distance(
      launch, &(struct links_distance_args){field_read(&rig->links), field_read(&rig->matrices)});
  const struct totals totals = lattice_totals(&rig->lattice);
  if (_i == 3) {
    ck_assert(isnan(totals.sum[0]) && isnan(totals.max[0]));
  } else {
    ck_assert_double_eq(totals.sum[0], sum_of(terms, TERMS));
    ck_assert_double_eq(totals.max[0], largest);
  }
  rig_destroy(rig);
}
END_TEST

START_TEST(ranks_agree_on_a_failure) {
  const bool last = comm_rank() == comm_size() - 1;
  test_error.message[0] = '\0';
  const enum status mine = last ? error_set(&test_error, STATUS_SYSTEM, "only here") : STATUS_OK;
  ASSERT_FAILS(comm_agree(mine, &test_error), STATUS_SYSTEM, "only here");
}
END_TEST

/* Gives the digits of |S in|^2 on this rank, in those places. */
static void digits_of_norm(struct rig *rig, struct field *in, struct places places,
                           int64_t *digits) {
  int64_t *on_device = reduction_digits(&rig->work.krylov.space.sums, places, 0, 0);
  const struct schur_batch batch = {1, .places = places,
                                    .systems = {{rig->work.y, in, .lane.digits = on_device}}};
  rig->quark.clover.dirac.methods->schur(&rig->quark.clover.dirac, &batch);
  device_download(digits, on_device, (size_t)places.count * sizeof *digits);
  device_zero(on_device, (size_t)places.count * sizeof *digits);
}

/* A GPU cuts the terms of short sums in another way. Here they differ by many powers of ten, and
 * lie below the short places, within them and beyond. Small lattices have blocks of one warp. */
START_TEST(a_short_sum_keeps_the_same_digits) {
  const int lattice[4] = {6, 4, _i % 2 ? 4 : 16, _i % 2 ? 4 : 48}, power = -130 + 26 * (_i / 2);
  struct rig *rig = rig_create(lattice, clover_quark(0.1, 1));
  ASSERT_OK(rig->quark.clover.dirac.methods->prepare(&rig->quark.clover.dirac, &test_error));
  spinor_set_noise(rig->source, noise_for(1, 0, NOISE_USER, 0, 0));
  spinor_set_point(rig->work.x, (int[]){0, 0, 0, 0}, 0);
  spinor_combine(rig->source, ldexp(1, power), rig->source, ldexp(1, power + 25), rig->work.x);
  int64_t all[SUM_DIGITS], few[SHORT_PLACES];
  digits_of_norm(rig, rig->source, all_places(), all);
  digits_of_norm(rig, rig->source, places_for(PRECISION_32), few);
  bool beyond = false;
  for (int place = FIRST_SHORT_PLACE + SHORT_PLACES - 1; place < SUM_DIGITS; place++)
    beyond |= all[place] != 0;
  ck_assert_int_eq(few[SHORT_PLACES - 1] != 0, beyond);
  for (int i = 0; i < SHORT_PLACES - 1 && !beyond; i++)
    ck_assert_int_eq(few[i], all[FIRST_SHORT_PLACE + i]);
  rig_destroy(rig);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, one_term_comes_back_whole);
  tcase_add_test(cases, cancellation_loses_nothing);
  tcase_add_test(cases, nan_and_infinity_travel);
  tcase_add_loop_test(cases, the_device_adds_as_the_host_does, 0, 4);
  tcase_add_loop_test(cases, a_short_sum_keeps_the_same_digits, 0, 18);
  tcase_add_test(cases, ranks_agree_on_a_failure);
}
