/* Shares the items of a launch between the OpenMP threads, and merges their tallies. */
#pragma once

#include "kernels/work.h"

/* Runs the items from `first` to `end` - 1 of one group. The tally may be NULL. */
typedef void (*item_range)(const struct launch *launch, const void *args, int first, int end,
                           int group, struct tally *tally);

void cpu_run(item_range range, const struct launch *launch, const void *args, size_t args_bytes);

INLINE void raise_to(int64_t *maximum, int64_t value) {
  *maximum = value > *maximum ? value : *maximum;
}
