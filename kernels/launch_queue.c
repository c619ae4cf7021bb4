#include "kernels/launch_queue.h"

#include "kernels/portable.h"

#include <stdlib.h>

enum {
  LONGEST_SEQUENCE = 128, /* entries, so that the GPU does not wait long for the first */
  SHORTEST_GRAPH = 2,
  SIGHTINGS = 8, /* making a graph costs about what this many uses save */
};

static struct sequence queued(struct launch_queue *queue) {
  return (struct sequence){queue->words, queue->count};
}

static void clear(struct launch_queue *queue) {
  queue->count = queue->key = 0;
  queue->entries = queue->collectives = 0;
}

/* The hash only has to tell most sequences apart, since find_graph() also compares their bytes. */
static uint64_t hash_of(struct sequence sequence) {
  uint64_t hash = 0;
  for (size_t i = 0; i < sequence.count; i++)
    hash = (hash << 7 | hash >> 57) + sequence.words[i];
  return scramble(hash);
}

static struct graph *find_graph(struct launch_queue *queue, uint64_t hash) {
  for (struct graph *graph = queue->graphs; graph < queue->graphs + QUEUE_GRAPHS; graph++)
    if (graph->hash == hash && graph->executable && graph->sequence.count == queue->count &&
        memcmp(graph->sequence.words, queue->words, queue->count * sizeof(uint64_t)) == 0)
      return graph;
  return NULL;
}

/* Counts a sighting, and says whether the sequence has come often. */
static bool has_come_often(struct launch_queue *queue, uint64_t hash) {
  struct counter *counter = &queue->counters[hash % QUEUE_COUNTERS];
  if (counter->hash != hash)
    *counter = (struct counter){.hash = hash};
  counter->sightings += counter->sightings < SIGHTINGS;
  return counter->sightings == SIGHTINGS;
}

static void forget(struct launch_queue *queue, struct graph *graph) {
  if (graph->executable)
    queue->methods.destroy(graph->executable);
  free(graph->sequence.words);
  *graph = (struct graph){0};
}

/* A new graph replaces the one that was least recently used. If memory is short, there is none. */
static struct graph *make_graph(struct launch_queue *queue, uint64_t hash) {
  queue->counters[hash % QUEUE_COUNTERS].sightings = 0;
  struct graph *oldest = queue->graphs;
  for (struct graph *graph = queue->graphs; graph < queue->graphs + QUEUE_GRAPHS; graph++)
    oldest = graph->last_use < oldest->last_use ? graph : oldest;
  forget(queue, oldest);
  const size_t bytes = queue->count * sizeof(uint64_t);
  uint64_t *words = malloc(bytes);
  void *executable = words ? queue->methods.capture(queued(queue)) : NULL;
  if (!executable) {
    free(words);
    return NULL;
  }
  memcpy(words, queue->words, bytes);
  *oldest = (struct graph){{words, queue->count}, hash, .executable = executable};
  return oldest;
}

static struct graph *own_graph(struct launch_queue *queue) {
  const uint64_t hash = hash_of(queued(queue));
  struct graph *graph = find_graph(queue, hash);
  return graph || !has_come_often(queue, hash) ? graph : make_graph(queue, hash);
}

static struct graph *capture_together(struct launch_queue *queue, uint64_t hash) {
  struct graph *graph = make_graph(queue, hash);
  int64_t failed = !graph;
  queue->methods.agree(&failed, 1);
  queue->captures++;
  if (graph && failed)
    forget(queue, graph);
  else if (graph)
    graph->capture = queue->captures;
  return failed ? NULL : graph;
}

/* Whether its bytes have come before is something that each rank sees alone, so the ranks vote. A
 * value is the same on all if its maximum and that of its complement agree. */
static struct graph *shared_graph(struct launch_queue *queue) {
  enum { KEY, NOT_KEY, CAPTURE, NOT_CAPTURE, TOO_RARE, VOTES };
  const uint64_t hash = hash_of(queued(queue));
  struct graph *graph = queue->collectives ? find_graph(queue, hash) : NULL;
  const int64_t key = (int64_t)queue->key, capture = graph ? graph->capture : 0;
  const bool often = graph || (queue->collectives && has_come_often(queue, hash));
  int64_t votes[VOTES] = {key, ~key, capture, ~capture, !often};
  queue->methods.agree(votes, VOTES);
  if (votes[KEY] != ~votes[NOT_KEY] || votes[TOO_RARE])
    return NULL;
  if (votes[CAPTURE] == ~votes[NOT_CAPTURE] && graph)
    return graph;
  if (graph)
    forget(queue, graph);
  return capture_together(queue, hash);
}

static void launch(struct launch_queue *queue, struct graph *graph) {
  if (graph) {
    graph->last_use = ++queue->uses;
    queue->methods.replay(graph->executable);
  } else if (queue->entries > 0) {
    queue->methods.launch(queued(queue));
  }
  clear(queue);
}

void launch_queue_flush(struct launch_queue *queue) {
  launch(queue, queue->entries >= SHORTEST_GRAPH && !queue->collectives ? own_graph(queue) : NULL);
}

void launch_queue_drain(struct launch_queue *queue) {
  launch_queue_flush(queue);
  queue->held = queue->must_vote = false;
}

void launch_queue_hold(struct launch_queue *queue) {
  queue->held = true;
}

void launch_queue_submit(struct launch_queue *queue) {
  if (queue->must_vote)
    launch(queue, shared_graph(queue));
  launch_queue_drain(queue);
}

/* Ranks may have different kernels, so their number must not cut a sequence with collectives. */
void launch_queue_add(struct launch_queue *queue, struct entry entry, const void *parameter) {
  const size_t words = entry_words(entry.parameter_bytes);
  if ((queue->entries >= LONGEST_SEQUENCE && !queue->collectives) ||
      queue->count + words > QUEUE_WORDS)
    launch_queue_flush(queue);
  char *place = (char *)&queue->words[queue->count];
  queue->count += words;
  queue->words[queue->count - 1] = 0;
  memcpy(place, &entry, sizeof entry);
  if (parameter)
    memcpy(place + sizeof entry, parameter, entry.parameter_bytes);
  queue->entries++;
}

/* Without a hold a collective starts at once, since another rank may be about to wait for it. */
void launch_queue_add_collective(struct launch_queue *queue, struct entry entry,
                                 const void *parameter, uint64_t size) {
  if (!queue->held)
    launch_queue_flush(queue);
  launch_queue_add(queue, entry, parameter);
  queue->collectives++;
  queue->key = scramble(queue->key + size + 1);
  queue->must_vote = queue->held;
  if (!queue->held)
    launch_queue_flush(queue);
}

void launch_queue_forget_collectives(struct launch_queue *queue) {
  for (struct graph *graph = queue->graphs; graph < queue->graphs + QUEUE_GRAPHS; graph++)
    if (graph->capture)
      forget(queue, graph);
}
