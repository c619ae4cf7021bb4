/* The CPU's tuned variants give the bits of their portable twins. */
#include "plain_twins.h"
#include "support.h"

#include "core/dirac/clover.h"
#include "core/gauge/flux.h"
#include "core/quarks/valence_multigrid.h"
#include "kernels/device.h"

#include <stdlib.h>

/* Returns a copy of the field's bytes, which must not all be zero, and then zeroes the field. */
static void *take_bytes(struct field *field) {
  void *bytes = host_allocate(field->storage.bytes, &test_error);
  memcpy(bytes, field->storage.data, field->storage.bytes);
  field_zero(field);
  ck_assert_mem_ne(bytes, field->storage.data, field->storage.bytes);
  return bytes;
}

static void assert_bytes(const struct field *field, void *bytes) {
  ck_assert_int_eq(memcmp(bytes, field->storage.data, field->storage.bytes), 0);
  free(bytes);
}

START_TEST(the_hop_and_the_clover_term) {
  plain_operator *const twins[] = {plain_operator_64, plain_operator_32, plain_operator_16};
  const enum precision precision = _i / 2;
  struct rig *rig = sourced_rig(-0.2);
  struct clover *clover = &rig->quark.clover;
  struct field *local = krylov_vector(&rig->work.krylov, 0, KRYLOV_P, precision),
               *out = krylov_vector(&rig->work.krylov, 0, KRYLOV_SP, precision);
  field_narrow(local, &rig->source[EVEN], 1);
  field_narrow(field_recast(&clover->odd, precision), &rig->source[ODD], 1);
  const struct hop_plus_clover_args args = {.hop = {field_write(out), field_read(&clover->odd),
                                                    hopping_links(&clover->hopping, precision),
                                                    .parity = EVEN, .dagger = _i % 2},
                                            .blocks = clover_term(clover, precision, EVEN),
                                            .local = field_read(local),
                                            .hasenbusch_shift = 0.3};
  field_zero(out);
  kernel_hop_plus_clover(over_field(out), &args);
  void *tuned = take_bytes(out);
  twins[precision](&rig->lattice.geometry, &args);
  assert_bytes(out, tuned);
  rig_destroy(rig);
}
END_TEST

START_TEST(products_of_links) {
  struct rig *rig = sourced_rig(-0.2);
  const struct plaquette_force_args args = {plaquette_flux(&rig->links, 1),
                                            field_read_su3(&rig->links),
                                            1.9,
                                            {field_write(&rig->momentum), 0.1}};
  field_zero(&rig->momentum);
  kernel_plaquette_force(over_sites(&rig->lattice, 4), &args);
  void *tuned = take_bytes(&rig->momentum);
  device_zero(rig->flux.data, rig->flux.bytes);
  plain_force(&rig->lattice.geometry, &args);
  assert_bytes(&rig->momentum, tuned);
  rig_destroy(rig);
}
END_TEST

START_TEST(coarse_links) {
  struct rig *rig = sourced_rig(-0.2);
  struct multigrid_options options = {.plan = {2, {{.block = {2, 2, 2, 2}, 9}}}};
  ASSERT_OK(plan_complete(&options.plan, SMALL_LATTICE, &test_error));
  struct multigrid_quark *quark;
  ASSERT_OK(multigrid_quark_create(&quark, &rig->links, &rig->params, &options, &test_error));
  ASSERT_OK(multigrid_quark_begin(quark, &test_error));
  ASSERT_OK(multigrid_prepare(&quark->multigrid, &test_error));
  struct level *level = quark->multigrid.hierarchy.levels->next;
  const struct coarse_apply_args args = {field_write(&level->r),
                                         .links = field_read(&level->op.links[EVEN]),
                                         .neighbours = field_read(&level->x[ODD]),
                                         .factor = 1,
                                         .parity = EVEN,
                                         .n = level->r.colours,
                                         .rounded = _i};
  struct launch launch = over_field(&level->r);
  launch.team_size = DIRECTIONS;
  kernel_coarse_apply(launch, &args);
  void *tuned = take_bytes(&level->r);
  plain_coarse_apply(launch.geometry, launch.items, &args);
  assert_bytes(&level->r, tuned);
  multigrid_quark_destroy(&quark);
  rig_destroy(rig);
}
END_TEST

/* A GPU lays out its fields in another order. The reference values test its variants. */
void test_cases(TCase *cases) {
  if (device_info()->backend != BACKEND_CPU)
    return;
  tcase_add_loop_test(cases, the_hop_and_the_clover_term, 0, 2 * PRECISION_COUNT);
  tcase_add_test(cases, products_of_links);
  tcase_add_loop_test(cases, coarse_links, 0, 2);
}
