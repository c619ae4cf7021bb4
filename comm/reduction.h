/* A reduction gives sums and maxima over all ranks, with the same bits on any process grid. Kernels
 * add to a tally, which is an exact accumulator on the device; the host then takes it. */
#pragma once

#include "comm/arena.h"
#include "kernels/tally.h"

struct reduction {
  struct buffer device, host;
};

struct totals {
  double sum[MAX_SUMS], max[MAX_MAXIMA];
};

/* A launch needs a tally for each of its groups. */
void reduction_init(struct reduction *reduction, struct arena *arena, int tallies);

/* Returns the first tally, for a launch to add to. */
struct tally *reduction_tally(const struct reduction *reduction);

/* Collective. Returns the totals and clears the tally. If any rank's device has failed, the sums
 * are NaN on all. */
struct totals reduction_take(struct reduction *reduction);

/* As reduction_take(), for each of the first `count` tallies. */
void reduction_take_each(struct reduction *reduction, int count, struct totals *totals);

/* Takes only the sums of the first `count` tallies, with one all-reduce. The result is valid until
 * the next call. */
const struct tally *reduction_take_sums(struct reduction *reduction, int count);

/* Collective. Replaces the sums of the first `count` tallies by the global ones, for a kernel to
 * read. On one rank, or with NCCL, the host does not wait. */
void reduction_share(struct reduction *reduction, int count);

/* The systems of a batch use a tally's room differently. Each has SYSTEM_SUMS sums in the batch's
 * places, and the next system follows at once, so that a message holds nothing else. */

/* Returns where sum `k` of a system lies on the device. */
int64_t *reduction_digits(const struct reduction *reduction, struct places places, int system,
                          int k);

/* Does what reduction_share() does, for the first `systems` systems. */
void reduction_share_digits(struct reduction *reduction, struct places places, int systems);

/* Collective. Takes the sums of the first `systems` systems, as a reliable update does. They must
 * keep all places, and have no more than UPDATE_SUMS. */
enum { UPDATE_SUMS = 2 };
void reduction_take_digits(struct reduction *reduction, int systems, double sums[][UPDATE_SUMS]);
