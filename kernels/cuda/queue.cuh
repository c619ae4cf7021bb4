/* Kernels wait in a queue until they are submitted. A sequence that has often recurred, byte for
 * byte, is launched as one CUDA graph. So no caller manages graphs, and none can be out of date. */
#pragma once

#include <cuda_runtime.h>

/* `architecture` is that of the code that runs, such as 90. */
void queue_open(int multiprocessors, int architecture);

int cuda_multiprocessors();

/* A queued kernel takes one parameter. */
struct queued {
  const void *kernel;
  unsigned blocks, threads;
  size_t parameter_bytes;
};

/* `many_items` marks a site function with more than one item, which cannot set a halt flag. */
void queue_add(struct queued launch, const void *parameter, bool many_items = false);
bool queue_ends_in_many_items();
void queue_submit();

/* Says whether the next large kernel should run from its last block to its first. Large kernels
 * alternate, so that each begins with what the previous one left in the L2 cache. */
bool queue_reverse();

/* Every kernel must begin with this, since it may be started before the previous one has ended. */
static __device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
