#include "comm/gather.h"

#include "comm/grid.h"
#include "comm/transport.h"
#include "kernels/box.h"
#include "kernels/device.h"

#include <sys/param.h>

enum { PIECE_WORDS = 1 << 20 }; /* bounds the staging memory */

void gather_init(struct gather *gather, struct arena *arena, const int grid[4], const int box[4],
                 size_t words) {
  *gather = (struct gather){.members = (int)extents_volume(box), .rank = comm_rank()};
  for (int mu = 3; mu >= 0; mu--) {
    const int within = rank_coordinate(grid, comm_rank(), mu) % box[mu];
    gather->grid[mu] = grid[mu];
    gather->box[mu] = box[mu];
    gather->own = gather->own * box[mu] + within;
    gather->rank = grid_neighbour(grid, gather->rank, mu, -within);
  }
  arena_reserve(arena, &gather->staging, MEMORY_STAGING, MIN(words, PIECE_WORDS) * sizeof(int64_t));
}

int gather_rank(const struct gather *gather, int member) {
  int rank = gather->rank;
  for (int mu = 0; mu < 4; member /= gather->box[mu++])
    rank = grid_neighbour(gather->grid, rank, mu, member % gather->box[mu]);
  return rank;
}

static void send_to_all(struct gather *gather, const int64_t *piece, size_t bytes) {
  device_download(gather->staging.data, piece, bytes);
  for (int member = 0; member < gather->members; member++)
    if (member != gather->own)
      message_pass(SEND, gather_rank(gather, member), gather->staging.data, bytes);
}

static void receive_from(struct gather *gather, int member, int64_t *piece, size_t bytes) {
  message_pass(RECEIVE, gather_rank(gather, member), gather->staging.data, bytes);
  device_upload(piece, gather->staging.data, bytes);
}

/* Each message goes so many places ahead among the members, and comes from as many behind. */
static void gather_on_devices(const struct gather *gather, int64_t *words, size_t count) {
  struct message messages[MAX_MESSAGES];
  for (int distance = 1, queued = 0; distance < gather->members; distance++) {
    const int ahead = (gather->own + distance) % gather->members,
              behind = (gather->own + gather->members - distance) % gather->members;
    messages[queued++] =
        (struct message){words + gather->own * count, words + behind * count, count * sizeof *words,
                         gather_rank(gather, ahead), gather_rank(gather, behind)};
    if (queued == MAX_MESSAGES || distance == gather->members - 1) {
      device_collectives()->exchange(messages, queued, IN_LINE);
      queued = 0;
    }
  }
}

/* Through MPI the members send in turn, so that no two wait for each other. */
void gather_words(struct gather *gather, int64_t *device_words, size_t count) {
  if (transport_path() == TRANSPORT_NCCL) {
    gather_on_devices(gather, device_words, count);
    return;
  }
  for (int member = 0; member < gather->members; member++, device_words += count)
    for (size_t first = 0; first < count; first += PIECE_WORDS) {
      const size_t bytes = MIN(count - first, PIECE_WORDS) * sizeof(int64_t);
      if (member == gather->own)
        send_to_all(gather, device_words + first, bytes);
      else
        receive_from(gather, member, device_words + first, bytes);
    }
}
