/* Tests that CG and the faces take an operator's shape, and assume no spinor and no single hop. */
#include "support.h"

#include "comm/grid.h"
#include "core/fields/spinor.h"
#include "kernels/device.h"

#include <stdlib.h>

enum { SYSTEMS = 5, SLICE_BITS = 5, SLICES = 1 << SLICE_BITS };

/* This operator on colour vectors is S x = (1 + t / 4) x + u Re(v^+ x). It works in 64 bits, and
 * the host does for a lane what a kernel would. */
struct toy {
  struct dirac dirac;
  struct arena arena;
  struct lattice lattice;
  struct field u, v, in, out, part;
  struct field b[SYSTEMS], x[SYSTEMS], alone[SYSTEMS];
  struct krylov krylov;
  struct multishift multishift;
  enum precision faulty_from; /* in this and narrower precisions, S is three times too large */
};

static bool has_halted(struct lane lane) {
  int halt = 0;
  if (lane.halt)
    device_download(&halt, lane.halt, sizeof halt);
  return halt;
}

/* The term is already summed over the ranks, so only one of them adds it. */
static void add_to_lane(const struct toy *toy, struct lane lane, struct places places,
                        double term) {
  if (!lane.digits || memcmp(toy->lattice.geometry.origin, (int[4]){0}, sizeof(int[4])) != 0)
    return;
  int64_t sum[SUM_DIGITS];
  const size_t bytes = (size_t)places.count * sizeof *sum;
  const struct digits digits = digits_of(term);
  device_download(sum, lane.digits, bytes);
  for (int i = 0; i < 3; i++)
    if (place_index(places, digits.first + i) >= 0)
      sum[place_index(places, digits.first + i)] += digits.value[i];
  device_upload(lane.digits, sum, bytes);
}

/* Leaves S in, or S^+ in, in toy->out. */
static void multiply(struct toy *toy, const struct field *in, bool dagger) {
  field_zero(&toy->in);
  spinor_accumulate(&toy->in, 1, in);
  spinor_combine(&toy->out, 1, &toy->in, spinor_product(dagger ? &toy->u : &toy->v, &toy->in).re,
                 dagger ? &toy->v : &toy->u);
  for (int bit = 0; bit < SLICE_BITS; bit++) {
    bool kept[SLICES];
    for (int t = 0; t < SLICES; t++)
      kept[t] = t >> bit & 1;
    field_copy(&toy->part, &toy->in);
    spinor_mask(&toy->part, (1 << bit) / 4.0, kept);
    spinor_accumulate(&toy->out, 1, &toy->part);
  }
}

static void schur(struct dirac *dirac, const struct schur_batch *batch) {
  struct toy *toy = (struct toy *)dirac;
  struct field *out = &toy->out;
  for (const struct schur_system *s = batch->systems; s < batch->systems + batch->count; s++) {
    if (has_halted(s->lane))
      continue;
    multiply(toy, s->in, batch->dagger);
    if (s->in->precision >= toy->faulty_from)
      spinor_combine(out, 3, out, 0, out);
    if (s->shift != 0)
      spinor_accumulate(out, s->shift, s->mapped);
    if (s->residual)
      spinor_combine(out, 1, s->residual, -1, out);
    add_to_lane(toy, s->lane, batch->places, spinor_norm2(out));
    field_narrow(s->out, out, 1);
  }
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  (void)dirac, (void)error;
  return STATUS_OK;
}

/* Gives a vector arbitrary entries and a norm of 1. */
static void fill(struct field *vector, int seed) {
  const size_t count = vector->storage.bytes / sizeof(double);
  double *values = host_allocate(vector->storage.bytes, &test_error);
  for (size_t i = 0; i < count; i++)
    values[i] = sin((double)(i * i + 1) * (seed + vector->lattice->geometry.origin[TIME_AXIS]));
  device_upload(field_write(vector).data, values, vector->storage.bytes);
  free(values);
  spinor_combine(vector, 1 / sqrt(spinor_norm2(vector)), vector, 0, vector);
}

static struct toy *toy_create(void) {
  static const struct dirac_methods methods = {.prepare = prepare, .schur = schur};
  const struct operator_shape shape = {FIELD_COLOUR, 1, {1, 1, {64, 32, 32}}};
  const int extents[4] = {2, 2, 2, SLICES};
  int grid[4];
  struct toy *toy = host_allocate(sizeof *toy, &test_error);
  toy->dirac = (struct dirac){&methods, shape};
  toy->faulty_from = PRECISION_COUNT;
  test_grid(extents, grid);
  lattice_init(&toy->lattice, &toy->arena, extents, grid);
  struct field *singles[] = {&toy->u, &toy->v, &toy->in, &toy->out, &toy->part, NULL},
               *arrays[] = {toy->b, toy->x, toy->alone, NULL};
  for (int k = 0; singles[k]; k++)
    vector_init(singles[k], &toy->arena, &toy->lattice, shape, PRECISION_64, EVEN);
  for (int k = 0; arrays[k]; k++)
    for (int i = 0; i < SYSTEMS; i++)
      vector_init(&arrays[k][i], &toy->arena, &toy->lattice, shape, PRECISION_64, EVEN);
  krylov_init(&toy->krylov, &toy->arena, &toy->lattice, shape, 0);
  multishift_init(&toy->multishift, &toy->arena, &toy->lattice, shape, SYSTEMS - 1);
  ASSERT_OK(arena_commit(&toy->arena, "the toy", &test_error));
  fill(&toy->u, 1);
  fill(&toy->v, 2);
  for (int i = 0; i < SYSTEMS; i++)
    fill(&toy->b[i], 3 + i);
  return toy;
}

static void toy_destroy(struct toy *toy) {
  arena_release(&toy->arena);
  free(toy);
}

static void assert_solved(struct toy *toy, enum equation equation, struct linear_system system) {
  multiply(toy, system.x, equation == EQUATION_ADJOINT);
  if (equation == EQUATION_NORMAL)
    multiply(toy, &toy->out, true);
  spinor_accumulate(&toy->out, system.shift, system.x);
  ck_assert_double_le(sqrt(spinor_combine_norm2(&toy->out, 1, system.b, -1, &toy->out)),
                      1.001 * system.target.tolerance);
}

static const double SHIFTS[SYSTEMS] = {0.5, 0, 7, 0.01, 100};

START_TEST(cg_solves_colour_vectors_alone_and_in_a_batch) {
  const enum precision precision = _i / 3;
  const enum equation equation = _i % 3;
  struct toy *toy = toy_create();
  ck_assert_int_eq(field_site_shape(FIELD_COLOUR).reals, 6);
  if (precision == PRECISION_64)
    toy->faulty_from = PRECISION_32;
  struct linear_system systems[SYSTEMS], alone[SYSTEMS];
  for (int i = 0; i < SYSTEMS; i++) {
    alone[i] = systems[i] = (struct linear_system){
        &toy->x[i],
        &toy->b[i],
        {1e-11, 2000, SOLVER_CG, .bits = precision == PRECISION_16 ? 16 : 32},
        .shift = equation == EQUATION_NORMAL ? SHIFTS[i] : 0};
    alone[i].x = &toy->alone[i];
    ASSERT_OK(cg_solve(&toy->krylov, &toy->dirac, equation, &alone[i], 1, &test_error));
    assert_solved(toy, equation, alone[i]);
  }
  ck_assert_int_eq(alone[1].report.precision, precision);
  ASSERT_OK(cg_solve(&toy->krylov, &toy->dirac, equation, systems, SYSTEMS, &test_error));
  ck_assert_int_eq(toy->krylov.space.slots, SYSTEMS);
  for (int i = 0; i < SYSTEMS; i++) {
    ck_assert_int_eq(systems[i].report.iterations, alone[i].report.iterations);
    ck_assert_double_eq(spinor_combine_norm2(&toy->out, 1, &toy->x[i], -1, &toy->alone[i]), 0);
  }
  toy_destroy(toy);
}
END_TEST

/* At the two looser tolerances the joint solve must leave nothing to refine. */
START_TEST(multishift_cg_solves_colour_vectors) {
  struct toy *toy = toy_create();
  const struct solve_target target = {(double[]){1e-11, 1e-5, 1e-3}[_i], 2000, SOLVER_CG,
                                      .bits = _i == 2 ? 16 : 32};
  struct shifted_systems shifted = {&toy->dirac, SHIFTS, field_list_of(toy->x, SYSTEMS),
                                    .b = toy->b};
  ASSERT_OK(multishift_solve(&toy->krylov, &toy->multishift, &shifted, target, &test_error));
  for (int i = 0; i < SYSTEMS; i++) {
    assert_solved(toy, EQUATION_NORMAL,
                  (struct linear_system){&toy->x[i], toy->b, target, .shift = SHIFTS[i]});
    ck_assert_int_eq(shifted.reports[i].iterations > 0, _i == 0 || SHIFTS[i] == 0);
  }
  toy_destroy(toy);
}
END_TEST

static const struct face_shape DEEP = {.depth = 3, .multiplicity = 2, {48, 24, 16}};

/* Plays a kernel that packs its region, and counts the sites of the rank and the values of the
 * messages that it comes to. */
static void visit(const struct launch *launch, int *sites, int *values) {
  const struct geometry *g = launch->geometry;
  const struct region *r = &launch->region;
  for (int item = 0; item < launch->items; item++) {
    const struct site x = site_at(g, r->parity, region_item(r, item));
    sites[site_index(x)]++;
    for (int k = 0; k < DIRECTIONS; k++) {
      const int mu = k / 2, at = site_coordinate(x, mu), layer = k % 2 ? g->local[mu] - 1 - at : at;
      for (int i = 0; i < SYSTEMS * DEEP.multiplicity && layer < DEEP.depth; i++) {
        const int value = face_place(r, g, x, mu, layer) * DEEP.multiplicity + i / SYSTEMS;
        const struct face_slot slot = face_slot_of(r, mu, k % 2, i % SYSTEMS, value);
        ck_assert_int_lt(value, r->faces[mu].values);
        values[slot.start + slot.index]++;
      }
    }
  }
}

/* Every axis has a halo, to another rank or to this one. The second lattice has no inner slice. */
START_TEST(faces_three_sites_deep_give_each_value_its_own_place) {
  const int extents[2][4] = {{8, 10, 8, 24}, {4, 6, 8, 6 * comm_size()}};
  int grid[4];
  struct arena arena = {0};
  struct lattice lattice;
  struct faces faces;
  test_grid(extents[_i], grid);
  grid_loop_back(4);
  lattice_init(&lattice, &arena, extents[_i], grid);
  grid_loop_back(0);
  faces_init(&faces, &arena, &lattice.halo, DEEP, SYSTEMS);
  ASSERT_OK(arena_commit(&arena, "the faces", &test_error));
  const struct geometry *g = &lattice.geometry;
  ck_assert_int_eq(faces.region_count, _i == 0 && device_info()->backend == BACKEND_CPU ? 2 : 1);
  struct launch whole = over_parity(&lattice, PRECISION_16);
  whole.batch = &(struct batch){.count = SYSTEMS};
  int *sites = host_allocate((size_t)g->half_volume * sizeof *sites, &test_error), packed = 0;
  struct region_launches each = {whole, .traffic = {&faces, .sends = true, .parity = _i}};
  while (region_launches_next(&each)) {
    const size_t room = swaps_bytes(&each.swaps) / (size_t)DEEP.bytes[PRECISION_16];
    ck_assert_uint_eq(faces.transports[each.count - 1].outgoing.bytes, room * DEEP.bytes[0]);
    int *values = host_allocate(room * sizeof *values, &test_error);
    visit(&each.launch, sites, values);
    for (size_t i = 0; i < room; i++)
      packed += values[i] == 1;
    free(values);
  }
  for (int site = 0; site < g->half_volume; site++)
    ck_assert_int_eq(sites[site], 1);
  ck_assert_int_eq(packed,
                   SYSTEMS * DEEP.multiplicity * DEEP.depth * (g->spinor_sites - g->half_volume));
  free(sites);
  arena_release(&arena);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, cg_solves_colour_vectors_alone_and_in_a_batch, 0, 3 * PRECISION_COUNT);
  tcase_add_loop_test(cases, multishift_cg_solves_colour_vectors, 0, 3);
  tcase_add_loop_test(cases, faces_three_sites_deep_give_each_value_its_own_place, 0, 2);
}
