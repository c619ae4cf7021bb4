/* Slabs reorder the blocks of a launch on a GPU. Each block must still run exactly once. */
#include "support.h"

#include "kernels/slabs.h"

#include <stdlib.h>

START_TEST(every_block_runs_once) {
  const uint64_t random = scramble(1 + (uint64_t)_i);
  const int slice_items = 100 + (int)(random % 20000), slices = 1 + (int)(random >> 16 & 31);
  const struct launch launch = {.items = slice_items * slices - (_i % 2) * (int)(random >> 24 & 63),
                                .slice_items = slice_items,
                                .item_bytes = 1 << (8 + _i % 14)};
  const int blocks = (launch.items - 1) / (1 + (int)(random >> 32 & 127)) + 1;
  const struct slabs slabs = slabs_of(&launch, blocks);
  char *runs = host_allocate((size_t)blocks, &test_error);
  int once = 0;
  for (int n = 0; n < blocks; n++) {
    const int block = block_in_slabs(&slabs, n);
    once += block >= 0 && block < blocks && runs[block]++ == 0;
  }
  ck_assert_int_eq(once, blocks);
  free(runs);
}
END_TEST

START_TEST(a_slab_goes_through_all_slices_first) {
  enum { SLICES = 6, SLICE_BLOCKS = 40, WIDTH = SLICE_BLOCKS / 4 };
  const struct launch launch = {
      .items = SLICES * 4000, .slice_items = 4000, .item_bytes = SLAB_BYTES / 1000};
  const struct slabs slabs = slabs_of(&launch, SLICES * SLICE_BLOCKS);
  ck_assert_int_eq(block_in_slabs(&slabs, WIDTH - 1), WIDTH - 1);
  ck_assert_int_eq(block_in_slabs(&slabs, WIDTH), SLICE_BLOCKS);
  ck_assert_int_eq(block_in_slabs(&slabs, SLICES * WIDTH), WIDTH);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_loop_test(cases, every_block_runs_once, 0, 200);
  tcase_add_test(cases, a_slab_goes_through_all_slices_first);
}
