/* This module launches the entries of the queue on CUDA's streams, or captures them as a graph. */
#pragma once

#include <cuda_runtime.h>

extern "C" {
#include "kernels/launch_queue.h"
}

/* `architecture` is that of the code that runs, such as 90. A failure shows in cudaGetLastError().
 */
void streams_open(int multiprocessors, int architecture);

/* The function of a collective's entry has this type. */
typedef void collective_starter(const void *parameter, size_t bytes, cudaStream_t stream);

struct launch_queue *cuda_queue();
int cuda_multiprocessors();

/* A queued kernel takes one parameter. `many_items` marks a site function with more than one item,
 * which cannot set a halt flag. */
void queue_kernel(const void *kernel, unsigned blocks, unsigned threads, const void *parameter,
                  size_t bytes, bool many_items = false, unsigned shared_bytes = 0);
bool queue_ends_in_many_items();

/* Says whether the next large kernel should run from its last block to its first. Large kernels
 * alternate, so that each begins with what the previous one left in the L2 cache. */
bool queue_reverse();

/* Returns the stream of the kernels, for work that follows all that was queued. */
cudaStream_t flushed_stream();

/* Ends a hold, and returns that stream if it has been given work since the last call, else NULL. */
cudaStream_t stream_to_wait_for();

/* Every kernel must begin with this, since it may be started before the previous one has ended. */
static __device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
