/* Tests process grids, site numbering and memory limits. */
#include "support.h"

#include "comm/arrangement.h"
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

START_TEST(the_chosen_grid_keeps_the_halo_within_nodes) {
  const struct {
    int lattice[4], ranks, node_size, grid[4];
  } examples[] = {
      {{32, 32, 32, 64}, 8, 8, {1, 1, 1, 8}},  {{48, 48, 48, 96}, 12, 1, {1, 1, 2, 6}},
      {{48, 48, 48, 96}, 12, 3, {1, 1, 3, 4}}, {{48, 48, 48, 96}, 24, 1, {1, 1, 3, 8}},
      {{48, 48, 48, 96}, 24, 4, {1, 1, 4, 6}}, {{48, 48, 48, 96}, 24, 32, {1, 1, 3, 8}}};
  for (int i = 0; i < COUNT(examples); i++) {
    int grid[4] = {0};
    grid_set_node_size(examples[i].node_size);
    ASSERT_OK(grid_resolve(examples[i].lattice, examples[i].ranks, grid, &test_error));
    for (int mu = 0; mu < 4; mu++)
      ck_assert_int_eq(grid[mu], examples[i].grid[mu]);
  }
  grid_set_node_size(1);
}
END_TEST

/* Returns the share of the halo that leaves the nodes, as the neighbours and geometries have it. */
static double share_between_nodes(const int lattice[4], const int grid[4], const char *layout) {
  const int ranks = (int)strlen(layout);
  int nodes[32];
  for (int rank = 0; rank < ranks; rank++)
    nodes[rank] = layout[rank] - 'a';
  ASSERT_OK(arrangement_open(nodes, ranks, &test_error));
  const struct halo_sites told = arrangement_choose(lattice, grid);
  double all = 0, between = 0;
  for (int rank = 0; rank < ranks; rank++)
    for (int mu = 0; mu < 4; mu++) {
      const int above = grid_neighbour(grid, rank, mu, 1);
      ck_assert_int_eq(grid_neighbour(grid, above, mu, -1), rank);
      const struct geometry g = grid_geometry(lattice, grid, rank),
                            next = grid_geometry(lattice, grid, above);
      for (int nu = 0; nu < 4; nu++)
        ck_assert_int_eq(next.origin[nu], (g.origin[nu] + (nu == mu) * g.local[nu]) % lattice[nu]);
      all += 4 * g.face_sites[mu];
      between += nodes[above] == nodes[rank] ? 0 : 4 * g.face_sites[mu];
    }
  arrangement_close();
  ck_assert(told.all == all && told.between_nodes == between);
  return between / all;
}

START_TEST(the_largest_faces_stay_within_a_node) {
  const struct {
    int lattice[4], grid[4];
    const char *nodes; /* a letter for each rank */
    double share;
  } examples[] = {{{8, 8, 8, 8}, {2, 2, 2, 1}, "aaaaaaaa", 0},
                  {{8, 8, 8, 8}, {2, 2, 1, 1}, "abcd", 1},
                  /* The faces across t are four times those across x. */
                  {{16, 4, 4, 4}, {2, 1, 1, 2}, "aabb", 1 / 5.},
                  {{16, 4, 4, 4}, {2, 1, 1, 2}, "abab", 1 / 5.},
                  {{16, 4, 4, 4}, {2, 1, 1, 2}, "abba", 1 / 5.},
                  {{8, 8, 8, 16}, {1, 1, 1, 8}, "abababab", 2 / 8.},
                  {{8, 8, 8, 16}, {1, 1, 1, 8}, "abcabcab", 3 / 8.},
                  /* Each of the full nodes takes a ring along t, and the other two share one. */
                  {{32, 4, 4, 8}, {4, 1, 1, 4}, "aabbbbccccddeeee", (16 + 2 * 4) / 80.},
                  {{8, 8, 8, 16}, {2, 2, 2, 4}, "abcdabcdabcdabcdabcdabcdabcdabcd", 1 / 4.}};
  for (int i = 0; i < COUNT(examples); i++)
    ck_assert_double_eq(
        share_between_nodes(examples[i].lattice, examples[i].grid, examples[i].nodes),
        examples[i].share);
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

/* The first node is the smaller, so rank 0 does not lie at the origin. Two ranks along t share each
 * part of the second lattice. */
START_TEST(a_rank_holds_the_sites_at_its_place_in_the_grid) {
  enum { RANKS = 12 };
  const int nodes[RANKS] = {0, 0, 0, 0, 4, 4, 4, 4, 4, 4, 4, 4}, fine[4] = {4, 4, 12, 16};
  const struct lattice lattice = {.geometry.global = {4, 4, 12, _i ? 2 : 16},
                                  .grid = {1, 1, 3, 4},
                                  .copies = {1, 1, 1, 1 + _i}};
  ASSERT_OK(arrangement_open(nodes, RANKS, &test_error));
  arrangement_choose(fine, lattice.grid);
  int wrong = 0, from_origin = 0;
  for (int rank = 0; rank < RANKS; rank++) {
    const struct geometry g = lattice_geometry_of(&lattice, rank);
    for (int mu = 0; mu < 4; mu++) {
      const int place = rank_coordinate(lattice.grid, rank, mu);
      wrong += g.origin[mu] != place / lattice.copies[mu] * g.local[mu];
      from_origin += rank == 0 ? place : 0;
    }
  }
  arrangement_close();
  ck_assert_int_gt(from_origin, 0);
  ck_assert_int_eq(wrong, 0);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, a_rank_holds_the_sites_at_its_place_in_the_grid, 0, 2);
  tcase_add_test(cases, the_chosen_grid_has_the_least_halo);
  tcase_add_test(cases, the_chosen_grid_keeps_the_halo_within_nodes);
  tcase_add_test(cases, the_largest_faces_stay_within_a_node);
  tcase_add_test(cases, a_bad_grid_is_refused_by_name);
  tcase_add_loop_test(cases, items_visit_every_link_once, 0, 3);
  tcase_add_test(cases, indices_hold_on_a_large_lattice);
  tcase_add_test(cases, a_lattice_too_large_for_memory_is_refused);
}
