#include "daemon/run/rank_counts.h"

#include "base/byte_size.h"
#include "core/hmc/chain.h"
#include "daemon/options.h"

#include <stdio.h>
#include <sys/param.h>

enum status rank_count_complete(struct rank_count *count, const struct ensemble *ensemble,
                                struct error *error) {
  TRY(chain_resolve_grid(ensemble, count->ranks, count->grid, error));
  return chain_memory(ensemble, count->grid, &count->memory, error);
}

void rank_counts_list(struct rank_counts *list, const struct ensemble *ensemble,
                      struct rank_limits limits) {
  list->limits = limits;
  list->length = 0;
  const int64_t cells = extents_volume(ensemble->lattice) / 16;
  for (int ranks = 1; ranks <= MIN(cells, MAX_RANKS) && list->length < MAX_RANK_COUNTS; ranks++) {
    if (cells % ranks || (limits.node_size && ranks > limits.node_size && ranks % limits.node_size))
      continue;
    struct rank_count count = {.ranks = ranks};
    if (rank_count_complete(&count, ensemble, &(struct error){""}) == STATUS_OK &&
        (!limits.memory || (int64_t)count.memory <= limits.memory))
      list->counts[list->length++] = count;
  }
}

int rank_counts_nearest(const struct rank_counts *list, int ranks, int nearest[2]) {
  int found = 0;
  for (int i = 0; i < list->length; i++) {
    const int other = list->counts[i].ranks;
    if (other < ranks) {
      nearest[0] = other;
      found = 1;
    } else if (other > ranks) {
      nearest[found] = other;
      return found + 1;
    }
  }
  return found;
}

enum status rank_counts_advise(const struct rank_counts *list, const struct rank_count *refused,
                               enum status status, struct error *error) {
  const struct error cause = *error;
  for (int i = 0; i < list->length; i++) {
    const int *grid = list->counts[i].grid;
    if (list->counts[i].ranks != refused->ranks)
      continue;
    if (memcmp(grid, refused->grid, sizeof refused->grid) == 0)
      return status; /* the count is not to blame */
    return error_set(error, status, "%.900s; without --grid, hmcd takes %d,%d,%d,%d", cause.message,
                     grid[0], grid[1], grid[2], grid[3]);
  }
  char limits[96] = "";
  if (list->limits.memory)
    snprintf(limits, sizeof limits, " within %s a rank",
             byte_size_name((double)list->limits.memory).text);
  const char *nodes = list->limits.node_size > 1 ? " on whole nodes" : "";
  int nearest[2];
  const int found = rank_counts_nearest(list, refused->ranks, nearest);
  if (found == 2)
    return error_set(error, status, "%.800s; the nearest rank counts that work%s%s are %d and %d",
                     cause.message, nodes, limits, nearest[0], nearest[1]);
  if (found == 1)
    return error_set(error, status, "%.800s; the nearest rank count that works%s%s is %d",
                     cause.message, nodes, limits, nearest[0]);
  return error_set(error, status, "%.800s; no rank count works%s%s", cause.message, nodes, limits);
}

enum status rank_count_require(const struct ensemble *ensemble, int ranks, const int given[4],
                               int grid[4], struct error *error) {
  struct rank_count count = {ranks, {given[0], given[1], given[2], given[3]}};
  const enum status status = rank_count_complete(&count, ensemble, error);
  memcpy(grid, count.grid, sizeof count.grid);
  if (status == STATUS_OK)
    return STATUS_OK;
  struct rank_counts list;
  rank_counts_list(&list, ensemble, (struct rank_limits){0});
  return rank_counts_advise(&list, &count, status, error);
}
