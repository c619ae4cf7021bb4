/* Runs the launch queue on a back end that records, to show that ranks agree on their graphs. */
#include "support.h"

#include "comm/comm.h"
#include "kernels/launch_queue.h"

#include <stdlib.h>

enum { MOST_STEPS = 1 << 20, MOST_COLLECTIVES = 1 << 14 };

/* A graph is named by the collectives that had run before it was captured, as NCCL would pair it.
 */
struct recorded_graph {
  struct sequence sequence;
  int64_t name;
};

static struct {
  struct launch_queue queue;
  uint64_t queued[MOST_STEPS], ran[MOST_STEPS]; /* the parameters */
  int queued_count, ran_count;
  int64_t ways[MOST_COLLECTIVES]; /* in which graph each collective ran, or 0 */
  int collectives, replayed, captures, graphs, votes;
  bool capture_fails;
} seen;

static void run(struct sequence sequence, int64_t name) {
  struct entry entry;
  for (size_t at = 0; at < sequence.count; at += entry_words(entry.parameter_bytes)) {
    memcpy(&entry, &sequence.words[at], sizeof entry);
    seen.ran[seen.ran_count++] = sequence.words[at + sizeof entry / sizeof(uint64_t)];
    if (entry.kind == ENTRY_COLLECTIVE) {
      seen.ways[seen.collectives++] = name;
      seen.replayed += name != 0;
    }
  }
}

static void launch(struct sequence sequence) {
  run(sequence, 0);
}

static void *capture(struct sequence sequence) {
  seen.captures++;
  if (seen.capture_fails)
    return NULL;
  const size_t bytes = sequence.count * sizeof *sequence.words;
  struct recorded_graph *graph = malloc(sizeof *graph + bytes);
  *graph = (struct recorded_graph){{memcpy(graph + 1, sequence.words, bytes), sequence.count},
                                   1 + seen.collectives};
  seen.graphs++;
  return graph;
}

static void replay(void *graph) {
  run(((struct recorded_graph *)graph)->sequence, ((struct recorded_graph *)graph)->name);
}

static void destroy(void *graph) {
  seen.graphs--;
  free(graph);
}

static void agree(int64_t *values, int count) {
  seen.votes++;
  comm_max(values, count);
}

static void begin(void) {
  memset(&seen, 0, sizeof seen);
  seen.queue.methods = (struct launch_queue_methods){launch, capture, replay, destroy, agree};
}

static void add_kernels(int count, uint64_t address) {
  for (int i = 0; i < count; i++) {
    seen.queued[seen.queued_count++] = address;
    launch_queue_add(&seen.queue, (struct entry){.parameter_bytes = sizeof address}, &address);
  }
}

static void add_collective(uint64_t size, uint64_t address) {
  seen.queued[seen.queued_count++] = address;
  launch_queue_add_collective(
      &seen.queue, (struct entry){.kind = ENTRY_COLLECTIVE, .parameter_bytes = sizeof address},
      &address, size);
}

/* The ranks have different addresses, and the last has more kernels than a sequence may. */
static void add_iteration(uint64_t size, uint64_t address) {
  address = scramble(address + 1000 * (uint64_t)comm_rank());
  add_collective(size, address);
  add_kernels(comm_rank() == comm_size() - 1 ? 140 : comm_rank(), address);
  add_collective(1, address);
}

static void hold_iteration(uint64_t size, uint64_t address) {
  launch_queue_hold(&seen.queue);
  add_iteration(size, address);
  launch_queue_submit(&seen.queue);
}

/* All that was queued has run in order, and each collective in the same way on all ranks. */
static void end(void) {
  launch_queue_drain(&seen.queue);
  ck_assert_int_eq(seen.ran_count, seen.queued_count);
  ck_assert_mem_eq(seen.ran, seen.queued, (size_t)seen.ran_count * sizeof *seen.ran);
  static int64_t first[MOST_COLLECTIVES];
  memcpy(first, seen.ways, sizeof first);
  comm_broadcast(first, sizeof first);
  ck_assert_int_eq(memcmp(first, seen.ways, sizeof first), 0);
  launch_queue_forget_collectives(&seen.queue);
  for (struct graph *g = seen.queue.graphs; g < seen.queue.graphs + QUEUE_GRAPHS; g++)
    if (g->executable) {
      destroy(g->executable);
      free(g->sequence.words);
    }
  ck_assert_int_eq(seen.graphs, 0);
}

START_TEST(kernels_alone_become_a_graph_without_a_vote) {
  begin();
  for (int i = 0; i < 20; i++) {
    launch_queue_hold(&seen.queue);
    add_kernels(5, 1);
    launch_queue_submit(&seen.queue);
    ck_assert_int_eq(seen.captures, i >= 7);
  }
  ck_assert_int_eq(seen.votes, 0);
  end();
}
END_TEST

START_TEST(a_held_sequence_becomes_one_graph_on_all_ranks) {
  begin();
  for (int i = 0; i < 20; i++)
    hold_iteration(5, 1);
  ck_assert_int_eq(seen.captures, 1);
  ck_assert_int_eq(seen.replayed, 2 * (20 - 7));
  ck_assert_int_eq(seen.votes, 20 + 1);
  end();
}
END_TEST

START_TEST(a_collective_without_a_hold_starts_at_once) {
  begin();
  for (int i = 0; i < 20; i++) {
    if (i % 2) { /* a wait ends the hold */
      launch_queue_hold(&seen.queue);
      launch_queue_drain(&seen.queue);
    }
    add_iteration(5, 1);
    ck_assert_int_eq(seen.ran_count, seen.queued_count);
  }
  ck_assert_int_eq(seen.replayed + seen.votes, 0);
  end();
}
END_TEST

/* One rank's buffers keep moving, or its memory is too short for a graph. */
START_TEST(one_rank_can_keep_all_from_a_graph) {
  begin();
  seen.capture_fails = _i && comm_rank() == 0;
  for (int i = 0; i < 40; i++)
    hold_iteration(5, !_i && comm_rank() == 0 ? i : 0);
  ck_assert_int_eq(seen.replayed, 0);
  ck_assert_int_eq(seen.captures, _i ? 40 / 8 : 0);
  end();
}
END_TEST

/* Two sequences are the same bytes on rank 0 alone, so its graph would pair with the wrong one. */
START_TEST(equal_bytes_on_one_rank_do_not_mix_up_two_graphs) {
  begin();
  for (int i = 0; i < 100; i++)
    hold_iteration(5, comm_rank() == 0 ? 0 : i / 10 % 2);
  ck_assert_int_gt(seen.replayed, 100);
  end();
}
END_TEST

static uint64_t draw(uint64_t *state, uint64_t choices) {
  return scramble(++*state) % choices;
}

/* All ranks run one program, and each has mishaps of its own. */
START_TEST(ranks_agree_whatever_each_does_alone) {
  begin();
  uint64_t shared = (uint64_t)_i << 32, own = shared + ((uint64_t)(1 + comm_rank()) << 24);
  for (int i = 0; i < 1500; i++) {
    const uint64_t which = draw(&shared, 6), moved = draw(&own, 50) == 0;
    if (draw(&shared, 10) > 0)
      launch_queue_hold(&seen.queue);
    for (uint64_t k = 0; k <= which % 2; k++) {
      add_iteration(which % 3, which + 10 * moved);
      if (draw(&own, 40) == 0)
        launch_queue_flush(&seen.queue);
    }
    if (draw(&own, 300) == 0)
      launch_queue_forget_collectives(&seen.queue);
    seen.capture_fails = draw(&own, 20) == 0;
    (draw(&shared, 10) > 0 ? launch_queue_submit : launch_queue_drain)(&seen.queue);
  }
  ck_assert_int_gt(seen.replayed, seen.collectives / 5);
  end();
}
END_TEST

/* There are more sequences than places for graphs, and one is longer than the queue. */
START_TEST(full_tables_lose_nothing) {
  begin();
  for (int i = 0; i < 9 * (QUEUE_GRAPHS + 50); i++)
    hold_iteration(5, (uint64_t)i / 9);
  ck_assert_int_eq(seen.graphs, QUEUE_GRAPHS);
  launch_queue_hold(&seen.queue);
  add_collective(5, 1);
  add_kernels(comm_rank() == 0 ? QUEUE_WORDS / 4 : 1, 1);
  add_collective(5, 1);
  launch_queue_submit(&seen.queue);
  end();
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, kernels_alone_become_a_graph_without_a_vote);
  tcase_add_test(cases, a_held_sequence_becomes_one_graph_on_all_ranks);
  tcase_add_test(cases, a_collective_without_a_hold_starts_at_once);
  tcase_add_loop_test(cases, one_rank_can_keep_all_from_a_graph, 0, 2);
  tcase_add_test(cases, equal_bytes_on_one_rank_do_not_mix_up_two_graphs);
  tcase_add_loop_test(cases, ranks_agree_whatever_each_does_alone, 0, 4);
  tcase_add_test(cases, full_tables_lose_nothing);
}
