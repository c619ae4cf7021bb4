/* This back end uses an NVIDIA GPU as the device. */
#include "kernels/backend.h"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/streams.cuh"

#include <stdio.h>

/* Up to this size a kernel copies and zeroes, since a graph with nothing else in it runs faster. */
enum { SMALL_BYTES = 16 << 20, SMALL_HOST_BYTES = 64 << 10 };

/* A process uses one GPU. */
static struct gpu {
  cudaStream_t copy_stream;
  cudaEvent_t marks[MARKS];
  cudaError_t first_fault;
  struct cuda_watch watch;
} gpu;

void cuda_set_watch(struct cuda_watch watch) {
  gpu.watch = watch;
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
  (void)cudaGetLastError();
  if (!gpu.copy_stream) {
    for (cudaEvent_t &mark : gpu.marks)
      cudaEventCreateWithFlags(&mark, cudaEventDisableTiming);
    cudaStreamCreateWithPriority(&gpu.copy_stream, cudaStreamNonBlocking, URGENT);
  }
  streams_open(properties.multiProcessorCount, attributes.ptxVersion);
  return cudaGetLastError();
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
  if (gpu.first_fault != cudaSuccess)
    return cudaGetErrorString(gpu.first_fault);
  return gpu.watch.fault ? gpu.watch.fault() : NULL;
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
  queue_kernel((void *)move<word>, (unsigned)(p.count / THREADS + 1), THREADS, &p, sizeof p);
  return true;
}

static bool moved_by_kernel(void *to, const void *from, size_t bytes) {
  return moved_as<uint4>(to, from, bytes) || moved_as<unsigned>(to, from, bytes);
}

static void cuda_zero(void *memory, size_t bytes) {
  if (bytes <= SMALL_BYTES && moved_by_kernel(memory, NULL, bytes))
    return;
  cuda_note(cudaMemsetAsync(memory, 0, bytes, flushed_stream()));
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
  cuda_note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, flushed_stream()));
}

static __global__ void stamp(int64_t *nanoseconds) {
  follow_previous_kernel();
  int64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  *nanoseconds = now;
}

static void cuda_stamp(int64_t *nanoseconds) {
  queue_kernel((void *)stamp, 1, 1, &nanoseconds, sizeof nanoseconds);
}

static void cuda_hold() {
  launch_queue_hold(cuda_queue());
}

static void cuda_submit() {
  launch_queue_submit(cuda_queue());
}

static void cuda_wait() {
  const cudaStream_t stream = stream_to_wait_for();
  if (!stream)
    return;
  while (gpu.watch.poll && cudaStreamQuery(stream) == cudaErrorNotReady)
    gpu.watch.poll();
  cuda_note(cudaStreamSynchronize(stream));
}

static void cuda_mark(int which) {
  cuda_note(cudaEventRecord(gpu.marks[which], flushed_stream()));
}

static void cuda_wait_for_mark(int which) {
  launch_queue_flush(cuda_queue());
  cuda_note(cudaEventSynchronize(gpu.marks[which]));
}

static void cuda_copy_aside(void *to, const void *from, size_t bytes) {
  cuda_note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu.copy_stream));
  cuda_note(cudaStreamSynchronize(gpu.copy_stream));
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

/* NCCL registers the buffers of a graph with the network, which a new buffer at the same address
 * would not be. */
static void cuda_release(void *memory) {
  cuda_wait();
  launch_queue_forget_collectives(cuda_queue());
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
    .hold = cuda_hold,
    .submit = cuda_submit,
    .wait = cuda_wait,
    .mark = cuda_mark,
    .wait_for_mark = cuda_wait_for_mark,
    .copy_aside = cuda_copy_aside,
};
