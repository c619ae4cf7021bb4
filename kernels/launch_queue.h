/* A GPU's work waits in a queue until it is submitted. A sequence that has often recurred, byte for
 * byte, is launched as one graph. So no caller manages graphs, and none can be out of date.
 *
 * A collective must be captured on all ranks or on none, and all must replay the same capture. So
 * only a held sequence with collectives can become a graph, and the ranks vote on it. This file has
 * no CUDA in it, so that a machine without a GPU can test it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum entry_kind { ENTRY_KERNEL, ENTRY_COLLECTIVE, ENTRY_JOIN };

/* The struct must have no padding. An entry's parameter follows it in the queue. */
struct entry {
  const void *function;
  unsigned blocks, threads; /* of a kernel */
  enum entry_kind kind;
  int channel; /* of a collective or a join */
  unsigned parameter_bytes;
  unsigned shared_bytes; /* of a kernel, beyond those that it declares */
};

struct sequence {
  uint64_t *words;
  size_t count;
};

static inline size_t entry_words(size_t parameter_bytes) {
  return (sizeof(struct entry) + parameter_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

struct launch_queue_methods {
  void (*launch)(struct sequence sequence);   /* entry by entry */
  void *(*capture)(struct sequence sequence); /* runs nothing, and returns a graph or NULL */
  void (*replay)(void *graph);
  void (*destroy)(void *graph);
  void (*agree)(int64_t *values, int count); /* gives each its maximum over the ranks */
};

enum { QUEUE_WORDS = 1 << 18, QUEUE_COUNTERS = 4096, QUEUE_GRAPHS = 512 };

/* A queue begins as zeros and its methods. */
struct launch_queue {
  struct launch_queue_methods methods;
  uint64_t words[QUEUE_WORDS];
  size_t count;
  int entries, collectives;
  uint64_t key; /* of those collectives; it has no address in it */
  bool held, must_vote;
  struct counter {
    uint64_t hash;
    int sightings;
  } counters[QUEUE_COUNTERS];
  struct graph {
    struct sequence sequence;
    uint64_t hash, last_use;
    void *executable;
    int64_t capture; /* counts the captures that the ranks made together; 0 for a rank's own */
  } graphs[QUEUE_GRAPHS];
  uint64_t uses;
  int64_t captures;
};

void launch_queue_add(struct launch_queue *queue, struct entry entry, const void *parameter);

/* `size` must be the same on all ranks, and should tell this collective from others. */
void launch_queue_add_collective(struct launch_queue *queue, struct entry entry,
                                 const void *parameter, uint64_t size);

/* device_hold() and device_submit() state what a hold and a submit do. */
void launch_queue_hold(struct launch_queue *queue);
void launch_queue_submit(struct launch_queue *queue);

/* Launches what is queued, without a vote. A rank may do so alone, at any time. */
void launch_queue_flush(struct launch_queue *queue);

/* Does that before a wait, which also ends a hold. */
void launch_queue_drain(struct launch_queue *queue);

/* Destroys the graphs that have collectives. A rank may do so alone. */
void launch_queue_forget_collectives(struct launch_queue *queue);
