/* Kernels wait here until they are submitted. A sequence that has often come, byte for byte, then
 * goes as one CUDA graph. So no caller manages graphs, and none can be out of date. */
#ifndef HMCD_KERNELS_CUDA_QUEUE_CUH
#define HMCD_KERNELS_CUDA_QUEUE_CUH

#include <cuda_runtime.h>

/* `architecture` is that of the code that runs, such as 90. */
void queue_open(int multiprocessors, int architecture);

int cuda_multiprocessors();

/* A kernel with one parameter. */
struct queued {
  const void *kernel;
  unsigned blocks, threads;
  size_t parameter_bytes;
};

/* Bulk is a site function with more than one item. */
void queue_add(struct queued launch, const void *parameter, bool bulk = false);
bool queue_ends_in_bulk();
void queue_submit();

/* For a large kernel: whether it should go from its last block to its first. They take turns, so
 * that each begins with what the one before left in the L2 cache. */
bool queue_turn();

/* Every kernel must begin with this, since it may be started before the previous one has ended. */
static __device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#endif
