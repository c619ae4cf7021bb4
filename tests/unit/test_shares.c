/* Tests how a file is divided among ranks, and what an MPI library is asked about GPUs. */
#include "support.h"

#include "comm/comm.h"
#include "comm/shared_file.h"
#include "core/formats/site_order.h"

#include <stdlib.h>

START_TEST(shares_begin_at_whole_extents_and_have_ranks_of_their_own) {
  const int64_t sizes[] = {1, 1 << 20, (1 << 20) + 1, 2359999, 604000123, 97844723999};
  const int worlds[] = {1, 2, 3, 7, 255, 256, 1536};
  for (int i = 0; i < COUNT(sizes) * COUNT(worlds); i++) {
    const int64_t bytes = sizes[i / COUNT(worlds)];
    const int ranks = worlds[i % COUNT(worlds)];
    const struct shares shares = shares_of(bytes, ranks);
    ck_assert(share_start(&shares, 0) == 0 && share_rank(&shares, 0) == 0);
    ck_assert((shares.count > 1) == (ranks > 1 && bytes > 1 << 20));
    for (int share = 1; share < shares.count; share++) {
      const int64_t start = share_start(&shares, share);
      ck_assert(start % (1 << 20) == 0 && start > share_start(&shares, share - 1) && start < bytes);
      ck_assert(share_rank(&shares, share) > share_rank(&shares, share - 1));
      ck_assert_int_lt(share_rank(&shares, share), ranks);
    }
  }
}
END_TEST

START_TEST(a_production_lattice_takes_few_and_bounded_pieces) {
  const int lattice[4] = {96, 96, 96, 192};
  const enum site_order order = _i;
  const struct box records = order_records(order, box_of_lattice(lattice));
  int64_t pieces = 0, sites = 0;
  for (int64_t next = 0; next < extents_volume(records.extent); pieces++) {
    const int64_t first = next;
    const struct box piece =
        piece_of_records(lattice, order, PIECE_SITES, &next, extents_volume(records.extent));
    const struct box box = box_widened(piece, order_margin(order), 0);
    const struct box own = order_records(order, piece);
    ck_assert_int_le(box_sites(&box), 2 * PIECE_SITES);
    ck_assert(point_position(box_point(&own, 0), records.extent) == first);
    ck_assert(point_position(box_point(&own, box_sites(&own) - 1), records.extent) == next - 1);
    sites += box_sites(&piece);
  }
  ck_assert(sites == extents_volume(lattice));
  ck_assert_int_ge(sites / pieces * (int64_t)sizeof(double[4][MATRIX_REALS]), 1 << 20);
}
END_TEST

START_TEST(a_digest_adds_up_over_any_cut_and_sees_a_shift) {
  unsigned char bytes[41];
  for (int i = 0; i < COUNT(bytes); i++)
    bytes[i] = (unsigned char)(37 * i + 11);
  for (int64_t offset = 0; offset < 4; offset++) {
    const uint64_t whole = file_digest(bytes, sizeof bytes, offset);
    for (size_t cut = 0; cut <= sizeof bytes; cut++)
      ck_assert(file_digest(bytes, cut, offset) +
                    file_digest(bytes + cut, sizeof bytes - cut, offset + (int64_t)cut) ==
                whole);
    ck_assert(file_digest(bytes, sizeof bytes, offset + 4096) != whole);
  }
}
END_TEST

/* These two behave as the queries of MPICH 3.4 do. */
int MPIX_GPU_query_support(int type, int *supported) { // NOLINT(readability-*)
  *supported = type == 0;
  return 0;
}

int MPIX_Query_cuda_support(void) { // NOLINT(readability-*)
  abort();
}

START_TEST(mpich_is_not_asked_the_question_that_aborts) {
  ck_assert_int_eq(comm_cuda_support(), CUDA_SUPPORTED);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, shares_begin_at_whole_extents_and_have_ranks_of_their_own);
  tcase_add_loop_test(cases, a_production_lattice_takes_few_and_bounded_pieces, ORDER_X_FASTEST,
                      ORDER_HIREP + 1);
  tcase_add_test(cases, a_digest_adds_up_over_any_cut_and_sees_a_shift);
  tcase_add_test(cases, mpich_is_not_asked_the_question_that_aborts);
}
