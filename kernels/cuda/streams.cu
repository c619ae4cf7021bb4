#include "kernels/backend.h"
#include "kernels/cuda/block_tally.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/streams.cuh"

#include <string.h>

/* A process has one queue, since it has one GPU. */
static struct launch_queue queue;

static struct streams {
  cudaStream_t kernels, aside; /* the second is for the collectives on a channel */
  cudaEvent_t fork, ends[CHANNELS];
  bool open[CHANNELS]; /* the kernels have not yet waited for that end */
  bool working;
  int multiprocessors;
  bool starts_early; /* programmatic dependent launch */
  bool backwards, ends_in_many_items;
} streams;

struct launch_queue *cuda_queue() {
  return &queue;
}

int cuda_multiprocessors() {
  return streams.multiprocessors;
}

bool queue_reverse() {
  return streams.backwards = !streams.backwards;
}

void queue_kernel(const void *kernel, unsigned blocks, unsigned threads, const void *parameter,
                  size_t bytes, bool many_items, unsigned shared_bytes) {
  launch_queue_add(&queue,
                   {kernel, blocks, threads, ENTRY_KERNEL, IN_LINE, (unsigned)bytes, shared_bytes},
                   parameter);
  streams.ends_in_many_items = many_items;
}

bool queue_ends_in_many_items() {
  return queue.entries > 0 && streams.ends_in_many_items;
}

static void join(int channel) {
  if (streams.open[channel])
    cuda_note(cudaStreamWaitEvent(streams.kernels, streams.ends[channel]));
  streams.open[channel] = false;
}

static void join_all() {
  for (int channel = 0; channel < CHANNELS; channel++)
    join(channel);
}

static void start_collective(const struct entry *entry, const void *parameter) {
  collective_starter *start = (collective_starter *)entry->function;
  if (entry->channel == IN_LINE) {
    join_all();
    start(parameter, entry->parameter_bytes, streams.kernels);
    return;
  }
  cuda_note(cudaEventRecord(streams.fork, streams.kernels));
  cuda_note(cudaStreamWaitEvent(streams.aside, streams.fork));
  start(parameter, entry->parameter_bytes, streams.aside);
  cuda_note(cudaEventRecord(streams.ends[entry->channel], streams.aside));
  streams.open[entry->channel] = true;
}

/* Beside another kernel, blocks are placed unevenly. That matters if all run at once. A kernel that
 * started early would also take the room that a collective on a channel needs. */
static bool may_start_early(const struct entry *entry, const struct entry *previous) {
  const unsigned small = (unsigned)streams.multiprocessors;
  return streams.starts_early && previous->channel == IN_LINE &&
         ((size_t)previous->blocks * previous->threads <= small * BLOCK_THREADS ||
          entry->blocks <= small || entry->blocks > 8 * small);
}

static cudaError_t launch_each(struct sequence sequence) {
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaError_t result = cudaSuccess;
  struct entry entry = {}, previous = {};
  previous.channel = queue.methods.agree ? 0 : IN_LINE; /* as it may have been */
  for (size_t at = 0; at < sequence.count && result == cudaSuccess; previous = entry) {
    memcpy(&entry, &sequence.words[at], sizeof entry);
    void *parameter = (char *)&sequence.words[at] + sizeof entry;
    at += entry_words(entry.parameter_bytes);
    const cudaLaunchConfig_t config = {
        entry.blocks,    entry.threads, entry.shared_bytes,
        streams.kernels, &early,        may_start_early(&entry, &previous)};
    if (entry.kind == ENTRY_KERNEL)
      result = cudaLaunchKernelExC(&config, entry.function, &parameter);
    else if (entry.kind == ENTRY_COLLECTIVE)
      start_collective(&entry, parameter);
    else
      join(entry.channel);
  }
  return result;
}

static void launch(struct sequence sequence) {
  streams.working = true;
  cuda_note(launch_each(sequence));
}

/* A graph must begin and end with no channel open. Its collectives keep their priority. */
static void *capture(struct sequence sequence) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  join_all();
  if (cudaStreamBeginCapture(streams.kernels, cudaStreamCaptureModeRelaxed) == cudaSuccess) {
    const bool whole = launch_each(sequence) == cudaSuccess;
    join_all();
    if (cudaStreamEndCapture(streams.kernels, &graph) != cudaSuccess || !whole ||
        cudaGraphInstantiateWithFlags(&executable, graph,
                                      cudaGraphInstantiateFlagUseNodePriority) != cudaSuccess)
      executable = NULL;
  }
  if (executable && cudaGraphUpload(executable, streams.kernels) != cudaSuccess) {
    cudaGraphExecDestroy(executable);
    executable = NULL;
  }
  if (graph)
    cudaGraphDestroy(graph);
  (void)cudaGetLastError();
  return executable;
}

static void replay(void *graph) {
  join_all();
  streams.working = true;
  cuda_note(cudaGraphLaunch((cudaGraphExec_t)graph, streams.kernels));
}

static void destroy(void *graph) {
  cuda_note(cudaGraphExecDestroy((cudaGraphExec_t)graph));
}

cudaStream_t flushed_stream() {
  launch_queue_flush(&queue);
  streams.working = true;
  return streams.kernels;
}

cudaStream_t stream_to_wait_for() {
  launch_queue_drain(&queue);
  join_all();
  const bool working = streams.working;
  streams.working = false;
  return working ? streams.kernels : NULL;
}

void streams_open(int multiprocessors, int architecture) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  streams.multiprocessors = multiprocessors;
  /* Graphs support early starts from CUDA 12.3 on. */
  streams.starts_early = architecture >= 90 && CUDART_VERSION >= 12030 && driver >= 12030;
  queue.methods = {launch, capture, replay, destroy, NULL};
  if (streams.kernels)
    return;
  cudaEventCreateWithFlags(&streams.fork, cudaEventDisableTiming);
  for (cudaEvent_t &end : streams.ends)
    cudaEventCreateWithFlags(&end, cudaEventDisableTiming);
  cudaStreamCreateWithPriority(&streams.aside, cudaStreamNonBlocking, URGENT);
  cudaStreamCreateWithFlags(&streams.kernels, cudaStreamNonBlocking);
}
