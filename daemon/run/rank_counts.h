/* Finds the numbers of ranks on which an ensemble can run. It needs neither MPI nor a device. */
#pragma once

#include "core/model/ensemble.h"

/* A member that is zero sets no limit. */
struct rank_limits {
  int64_t memory; /* the device bytes that a rank may take */
  int node_size;  /* ranks on several nodes must fill them all */
};

struct rank_count {
  int ranks, grid[4];
  size_t memory; /* as chain_memory() */
};

/* A count divides the lattice's cells of 2^4 sites, and no number up to 2^28 has more divisors. */
enum { MAX_RANK_COUNTS = 1024 };

struct rank_counts {
  struct rank_limits limits;
  int length;
  struct rank_count counts[MAX_RANK_COUNTS]; /* ascending */
};

/* Resolves the grid of `count`, as chain_resolve_grid() does, and fills in its memory. */
enum status rank_count_complete(struct rank_count *count, const struct ensemble *ensemble,
                                struct error *error);

/* Lists the counts that work within the limits, each with the grid that hmcd would choose. */
void rank_counts_list(struct rank_counts *list, const struct ensemble *ensemble,
                      struct rank_limits limits);

/* Gives the listed counts just below and just above `ranks`, and returns how many there are. */
int rank_counts_nearest(const struct rank_counts *list, int ranks, int nearest[2]);

/* Ends the message of a refusal with what would work instead of `refused`, and returns `status`. */
enum status rank_counts_advise(const struct rank_counts *list, const struct rank_count *refused,
                               enum status status, struct error *error);

/* Gives the `grid` of a start, from the user's `given` one or zeros. A refusal has that advice. */
enum status rank_count_require(const struct ensemble *ensemble, int ranks, const int given[4],
                               int grid[4], struct error *error);
