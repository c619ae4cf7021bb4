/* This back end uses an NVIDIA GPU as the device. */
#include "kernels/backend.h"
#include "kernels/cuda/queue.cuh"
#include "kernels/cuda/runtime.cuh"

#include <stdio.h>

/* Up to this size a kernel copies and zeroes, since a graph with nothing else in it runs faster. */
enum { SMALL_BYTES = 16 << 20, SMALL_HOST_BYTES = 64 << 10 };

enum { URGENT = -1 }; /* a priority above the default */

/* A process uses one GPU. */
static struct gpu {
  cudaStream_t stream, side_stream;
  cudaEvent_t mark;
  cudaError_t first_fault;
  bool working; /* whether the stream has been given work since the last wait */
} gpu;

cudaStream_t cuda_stream() {
  gpu.working = true;
  return gpu.stream;
}

void cuda_note(cudaError_t result) {
  if (gpu.first_fault == cudaSuccess)
    gpu.first_fault = result;
}

static __global__ void probe() {}

static cudaError_t select_gpu(int node_rank, int *index) {
  int visible = 0;
  const cudaError_t result = cudaGetDeviceCount(&visible);
  if (result != cudaSuccess || visible == 0)
    return result != cudaSuccess ? result : cudaErrorNoDevice;
  *index = node_rank % visible;
  return cudaSetDevice(*index);
}

/* Before CUDA 12, only a call such as cudaFree() creates the context. */
void cuda_select(int node_rank) {
  int index;
  if (select_gpu(node_rank, &index) == cudaSuccess)
    cudaFree(NULL);
}

static cudaError_t take_gpu(int node_rank, struct device_info *info) {
  cudaError_t result;
  info->threads = 1;
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  /* Asking about a kernel fails if the build has no code for this card. */
  if ((result = select_gpu(node_rank, &info->index)) != cudaSuccess ||
      (result = cudaFuncGetAttributes(&attributes, probe)) != cudaSuccess ||
      (result = cudaGetDeviceProperties(&properties, info->index)) != cudaSuccess ||
      (result = cudaDeviceGetPCIBusId(info->place, sizeof info->place, info->index)) != cudaSuccess)
    return result;
  snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, properties.name);
  queue_open(properties.multiProcessorCount, attributes.ptxVersion);
  if (gpu.stream ||
      (result = cudaEventCreateWithFlags(&gpu.mark, cudaEventDisableTiming)) != cudaSuccess ||
      (result = cudaStreamCreateWithPriority(&gpu.side_stream, cudaStreamNonBlocking, URGENT)) !=
          cudaSuccess)
    return result;
  return cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking);
}

static enum status cuda_open(int node_rank, int, struct device_info *info, struct error *error) {
  const cudaError_t result = take_gpu(node_rank, info);
  if (result == cudaSuccess)
    return STATUS_OK;
  /* The runtime reports a missing driver as one that is too old, but gives it the version 0. */
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (result == cudaErrorInsufficientDriver && driver == 0)
    return error_set(error, STATUS_INPUT, "no usable GPU: the NVIDIA driver is absent");
  const bool absent = result == cudaErrorNoDevice || result == cudaErrorStubLibrary;
  return error_set(error, absent ? STATUS_INPUT : STATUS_SYSTEM, "no usable GPU: %s",
                   cudaGetErrorString(result));
}

static const char *cuda_fault() {
  return gpu.first_fault == cudaSuccess ? NULL : cudaGetErrorString(gpu.first_fault);
}

static size_t cuda_available_bytes(size_t, int) {
  size_t available = 0, total = 0;
  cuda_note(cudaMemGetInfo(&available, &total));
  return available;
}

struct move_params {
  void *to;
  const void *from; /* NULL for zeros */
  size_t count;
};

template <typename word> static __global__ void move(const struct move_params p) {
  follow_previous_kernel();
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < p.count)
    ((word *)p.to)[i] = p.from ? ((const word *)p.from)[i] : word{};
}

template <typename word> static bool moved_as(void *to, const void *from, size_t bytes) {
  enum { THREADS = 256 };
  if (((uintptr_t)to | (uintptr_t)from | bytes) % sizeof(word) != 0)
    return false;
  const struct move_params p = {to, from, bytes / sizeof(word)};
  queue_add({(void *)move<word>, (unsigned)(p.count / THREADS + 1), THREADS, sizeof p}, &p);
  return true;
}

static bool moved_by_kernel(void *to, const void *from, size_t bytes) {
  return moved_as<uint4>(to, from, bytes) || moved_as<unsigned>(to, from, bytes);
}

static void cuda_zero(void *memory, size_t bytes) {
  if (bytes <= SMALL_BYTES && moved_by_kernel(memory, NULL, bytes))
    return;
  queue_submit();
  cuda_note(cudaMemsetAsync(memory, 0, bytes, cuda_stream()));
}

/* A kernel can reach the host's memory too, if that is pinned. */
static bool suits_a_kernel(const void *memory, size_t bytes) {
  cudaPointerAttributes attributes = {};
  cuda_note(cudaPointerGetAttributes(&attributes, memory));
  return attributes.devicePointer == memory &&
         bytes <= (attributes.type == cudaMemoryTypeDevice ? SMALL_BYTES : SMALL_HOST_BYTES);
}

static void cuda_copy(void *to, const void *from, size_t bytes) {
  if (bytes == 0 || (suits_a_kernel(to, bytes) && suits_a_kernel(from, bytes) &&
                     moved_by_kernel(to, from, bytes)))
    return;
  queue_submit();
  cuda_note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda_stream()));
}

static __global__ void stamp(int64_t *nanoseconds) {
  follow_previous_kernel();
  int64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  *nanoseconds = now;
}

static void cuda_stamp(int64_t *nanoseconds) {
  queue_add({(void *)stamp, 1, 1, sizeof nanoseconds}, &nanoseconds);
}

static void cuda_wait() {
  queue_submit();
  if (gpu.working)
    cuda_note(cudaStreamSynchronize(gpu.stream));
  gpu.working = false;
}

static void cuda_mark() {
  queue_submit();
  cuda_note(cudaEventRecord(gpu.mark, cuda_stream()));
}

static void cuda_wait_for_mark() {
  queue_submit();
  cuda_note(cudaEventSynchronize(gpu.mark));
}

static void cuda_copy_aside(void *to, const void *from, size_t bytes) {
  cuda_note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu.side_stream));
  cuda_note(cudaStreamSynchronize(gpu.side_stream));
}

/* Running out of memory is the caller's to report, and no fault of the device. */
static bool allocated(cudaError_t result) {
  if (result == cudaErrorMemoryAllocation)
    (void)cudaGetLastError();
  else
    cuda_note(result);
  return result == cudaSuccess;
}

static void *cuda_allocate(size_t bytes) {
  void *memory = NULL;
  if (!allocated(cudaMalloc(&memory, bytes)))
    return NULL;
  cuda_zero(memory, bytes);
  return memory;
}

static void cuda_release(void *memory) {
  cuda_wait();
  cuda_note(cudaFree(memory));
}

static void *cuda_allocate_staging(size_t bytes) {
  void *memory = NULL;
  return allocated(cudaMallocHost(&memory, bytes)) ? memory : NULL;
}

static void cuda_release_staging(void *memory) {
  cuda_wait();
  cuda_note(cudaFreeHost(memory));
}

const struct backend_methods cuda_backend = {
    .open = cuda_open,
    .fault = cuda_fault,
    .available_bytes = cuda_available_bytes,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .allocate_staging = cuda_allocate_staging,
    .release_staging = cuda_release_staging,
    .zero = cuda_zero,
    .copy = cuda_copy,
    .stamp = cuda_stamp,
    .submit = queue_submit,
    .wait = cuda_wait,
    .mark = cuda_mark,
    .wait_for_mark = cuda_wait_for_mark,
    .copy_aside = cuda_copy_aside,
};
