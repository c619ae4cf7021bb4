/* Tests process grids, site numbering and memory limits. */
#include "support.h"

#include "comm/grid.h"

START_TEST(the_chosen_grid_has_the_least_halo) {
  const struct {
    int lattice[4], ranks, grid[4];
  } examples[] = {{{4, 4, 4, 4}, 1, {1, 1, 1, 1}},    {{8, 8, 8, 8}, 2, {1, 1, 1, 2}},
                  {{8, 8, 8, 4}, 2, {1, 1, 2, 1}},    {{4, 6, 8, 4}, 3, {1, 3, 1, 1}},
                  {{4, 4, 4, 4}, 16, {2, 2, 2, 2}},   {{16, 16, 16, 64}, 4, {1, 1, 1, 4}},
                  {{32, 32, 32, 64}, 8, {1, 1, 1, 8}}};
  for (int i = 0; i < COUNT(examples); i++) {
    int grid[4] = {0};
    ASSERT_OK(grid_resolve(examples[i].lattice, examples[i].ranks, grid, &test_error));
    for (int mu = 0; mu < 4; mu++)
      ck_assert_int_eq(grid[mu], examples[i].grid[mu]);
  }
}
END_TEST

START_TEST(a_bad_grid_is_refused_by_name) {
  const int lattice[4] = {4, 6, 8, 12};
  ASSERT_FAILS(grid_resolve(lattice, 3, (int[]){3, 1, 1, 1}, &test_error), STATUS_INPUT, "along x");
  ASSERT_FAILS(grid_resolve(lattice, 2, (int[]){1, 2, 1, 1}, &test_error), STATUS_INPUT, "along y");
  ASSERT_FAILS(grid_resolve(lattice, 3, (int[]){1, 1, 2, 2}, &test_error), STATUS_INPUT, "4 ranks");
  ASSERT_FAILS(grid_resolve(lattice, 5, (int[4]){0}, &test_error), STATUS_INPUT, "5 ranks");
  ASSERT_FAILS(grid_resolve((int[]){4, 4, 5, 4}, 1, (int[4]){0}, &test_error), STATUS_INPUT,
               "even");
  ASSERT_FAILS(grid_resolve((int[]){256, 256, 256, 64}, 1, (int[4]){0}, &test_error), STATUS_INPUT,
               "memory");
}
END_TEST

START_TEST(items_visit_every_link_once) {
  const int lattices[][4] = {{2, 2, 2, 2}, {6, 2, 2, 6}, {4, 6, 8, 2}};
  const struct geometry g = grid_geometry(lattices[_i], (int[]){1, 1, 1, 1}, 0);
  int visits[4 * 4 * 6 * 8 * 2] = {0};
  for (int item = 0; item < 8 * g.half_volume; item++) {
    const struct part link = part_of_item(&g, item, 4);
    int sum = 0;
    for (int mu = 0; mu < 4; mu++)
      sum += site_coordinate(link.site, mu);
    ck_assert_int_eq(link.site.parity, sum % 2);
    visits[4 * global_index(&g, link.site) + link.index]++;
  }
  for (int link = 0; link < 8 * g.half_volume; link++)
    ck_assert_int_eq(visits[link], 1);
}
END_TEST

START_TEST(indices_hold_on_a_large_lattice) {
  const int lattice[4] = {96, 96, 96, 192};
  int grid[4] = {0};
  ASSERT_OK(grid_resolve(lattice, 1, grid, &test_error));
  const struct geometry g = grid_geometry(lattice, grid, 0);
  const int volume = 96 * 96 * 96 * 192;
  const struct part last = part_of_item(&g, PLANES * volume - 1, PLANES);
  ck_assert_int_eq(bordered_index(&g, last.site), volume - 1);
  ck_assert_uint_eq(global_index(&g, site_from(&g, 95, 95, 95, 191)), volume - 1);
  char start;
  const struct view tensor = {&start, volume, PLANES, 9};
  ck_assert_uint_eq((uintptr_t)chunk_at(tensor, volume - 1, PLANES - 1, 8) - (uintptr_t)&start,
                    864ULL * volume - CHUNK_BYTES);
}
END_TEST

START_TEST(a_lattice_too_large_for_memory_is_refused) {
  struct ensemble ensemble = two_flavour_ensemble();
  memcpy(ensemble.lattice, (int[]){96, 96, 96, 192}, sizeof ensemble.lattice);
  struct chain_options options = {0};
  test_grid(ensemble.lattice, options.grid);
  struct chain *chain;
  ASSERT_FAILS(chain_create(&chain, &ensemble, &options, &test_error), STATUS_SYSTEM,
               "does not fit in memory: it needs");
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, the_chosen_grid_has_the_least_halo);
  tcase_add_test(cases, a_bad_grid_is_refused_by_name);
  tcase_add_loop_test(cases, items_visit_every_link_once, 0, 3);
  tcase_add_test(cases, indices_hold_on_a_large_lattice);
  tcase_add_test(cases, a_lattice_too_large_for_memory_is_refused);
}
