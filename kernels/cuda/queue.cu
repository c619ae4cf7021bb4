#include "kernels/cuda/queue.cuh"
#include "kernels/cuda/runtime.cuh"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
  QUEUE_WORDS = 1 << 16,
  LONGEST_SEQUENCE = 128, /* kernels, so that the GPU does not wait long for the first */
  SHORTEST_GRAPH = 2,
  SIGHTINGS = 8, /* making a graph costs about what this many uses save */
  COUNTERS = 4096,
  GRAPHS = 512,
};

/* A sequence stores each kernel as a struct queued and then its parameter, in whole words. */
struct sequence {
  uint64_t *words;
  size_t count;
  uint64_t hash;
};

struct graph {
  struct sequence sequence;
  cudaGraphExec_t executable;
  uint64_t last_use;
};

/* A process has one queue, since it has one GPU and one stream of kernels. */
static struct queue {
  int multiprocessors;
  bool starts_early; /* programmatic dependent launch */
  uint64_t words[QUEUE_WORDS];
  size_t count;
  int kernels;
  bool backwards, ends_in_many_items;
  struct {
    uint64_t hash;
    int sightings;
  } counters[COUNTERS];
  struct graph graphs[GRAPHS];
  uint64_t uses;
} queue;

void queue_open(int multiprocessors, int architecture) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  queue.multiprocessors = multiprocessors;
  /* Graphs support early starts from CUDA 12.3 on. */
  queue.starts_early = architecture >= 90 && CUDART_VERSION >= 12030 && driver >= 12030;
}

int cuda_multiprocessors() {
  return queue.multiprocessors;
}

bool queue_reverse() {
  return queue.backwards = !queue.backwards;
}

static size_t words_of(struct queued launch) {
  return (sizeof launch + launch.parameter_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

void queue_add(struct queued launch, const void *parameter, bool many_items) {
  if (queue.kernels == LONGEST_SEQUENCE || queue.count + words_of(launch) > QUEUE_WORDS)
    queue_submit();
  char *place = (char *)&queue.words[queue.count];
  queue.count += words_of(launch);
  queue.words[queue.count - 1] = 0;
  memcpy(place, &launch, sizeof launch);
  memcpy(place + sizeof launch, parameter, launch.parameter_bytes);
  queue.kernels++;
  queue.ends_in_many_items = many_items;
}

bool queue_ends_in_many_items() {
  return queue.kernels > 0 && queue.ends_in_many_items;
}

static cudaError_t launch_each(struct sequence sequence) {
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaError_t result = cudaSuccess;
  bool after_small = true;
  for (size_t at = 0; at < sequence.count && result == cudaSuccess;) {
    struct queued launch;
    memcpy(&launch, &sequence.words[at], sizeof launch);
    void *parameter = (char *)&sequence.words[at] + sizeof launch;
    /* Beside another kernel, blocks are placed unevenly. That matters if all run at once. */
    const int blocks = (int)launch.blocks;
    const bool starts_early =
        queue.starts_early &&
        (after_small || blocks <= queue.multiprocessors || blocks > 8 * queue.multiprocessors);
    after_small = blocks <= queue.multiprocessors;
    const cudaLaunchConfig_t config = {launch.blocks, launch.threads, 0,
                                       cuda_stream(), &early,         starts_early};
    result = cudaLaunchKernelExC(&config, launch.kernel, &parameter);
    at += words_of(launch);
  }
  return result;
}

/* The hash only has to tell most sequences apart, since graph_of() also compares their bytes. */
static uint64_t hash_of(const uint64_t *words, size_t count) {
  uint64_t hash = 0;
  for (size_t i = 0; i < count; i++)
    hash = (hash << 7 | hash >> 57) + words[i];
  return hash * 0x9e3779b97f4a7c15U;
}

static bool has_come_often(uint64_t hash) {
  auto *counter = &queue.counters[(hash >> 32) % COUNTERS];
  counter->sightings = counter->hash == hash ? (counter->sightings + 1) % SIGHTINGS : 1;
  counter->hash = hash;
  return counter->sightings == 0;
}

/* If memory is short, the place stays empty and the kernels are launched one by one. */
static void make_graph(struct graph *place, struct sequence sequence) {
  if (place->executable)
    cuda_note(cudaGraphExecDestroy(place->executable));
  free(place->sequence.words);
  *place = {};
  uint64_t *words = (uint64_t *)malloc(sequence.count * sizeof *words);
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable;
  if (words && cudaStreamBeginCapture(cuda_stream(), cudaStreamCaptureModeRelaxed) == cudaSuccess) {
    const bool whole = launch_each(sequence) == cudaSuccess;
    if (cudaStreamEndCapture(cuda_stream(), &graph) == cudaSuccess && whole &&
        cudaGraphInstantiateWithFlags(&executable, graph, 0) == cudaSuccess) {
      memcpy(words, sequence.words, sequence.count * sizeof *words);
      if (cudaGraphUpload(executable, cuda_stream()) == cudaSuccess)
        *place = {{words, sequence.count, sequence.hash}, executable, 0};
      else
        cudaGraphExecDestroy(executable);
    }
  }
  if (graph)
    cudaGraphDestroy(graph);
  if (!place->executable)
    free(words);
  (void)cudaGetLastError();
}

/* Returns the graph of a sequence, or NULL if it has none yet. A new graph replaces the one that
 * was least recently used. */
static struct graph *graph_of(struct sequence sequence) {
  struct graph *oldest = queue.graphs;
  for (struct graph *graph = queue.graphs; graph < queue.graphs + GRAPHS; graph++) {
    if (graph->sequence.hash == sequence.hash && graph->sequence.count == sequence.count &&
        memcmp(graph->sequence.words, sequence.words, sequence.count * sizeof(uint64_t)) == 0)
      return graph;
    oldest = graph->last_use < oldest->last_use ? graph : oldest;
  }
  if (!has_come_often(sequence.hash))
    return NULL;
  make_graph(oldest, sequence);
  return oldest->executable ? oldest : NULL;
}

void queue_submit() {
  if (queue.kernels == 0)
    return;
  const struct sequence sequence = {queue.words, queue.count, hash_of(queue.words, queue.count)};
  struct graph *graph = queue.kernels >= SHORTEST_GRAPH ? graph_of(sequence) : NULL;
  if (graph)
    graph->last_use = ++queue.uses;
  cuda_note(graph ? cudaGraphLaunch(graph->executable, cuda_stream()) : launch_each(sequence));
  queue.count = queue.kernels = 0;
}
