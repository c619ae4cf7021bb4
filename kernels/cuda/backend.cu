/* An NVIDIA GPU as a device. */
#include "kernels/backend.h"
#include "kernels/cuda/runtime.cuh"

#include <stdio.h>

static cudaStream_t stream;
static cudaError_t first_fault = cudaSuccess;

cudaStream_t cuda_stream() {
  return stream;
}

void cuda_note(cudaError_t result) {
  if (first_fault == cudaSuccess)
    first_fault = result;
}

static __global__ void probe() {}

static cudaError_t take_gpu(int node_rank, struct device_info *info) {
  int visible = 0;
  cudaError_t result = cudaGetDeviceCount(&visible);
  if (result != cudaSuccess || visible == 0)
    return result != cudaSuccess ? result : cudaErrorNoDevice;
  info->index = node_rank % visible;
  info->threads = 1;
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  /* Asking about a kernel fails if the build has no code for this card. */
  if ((result = cudaSetDevice(info->index)) != cudaSuccess ||
      (result = cudaFuncGetAttributes(&attributes, probe)) != cudaSuccess ||
      (result = cudaGetDeviceProperties(&properties, info->index)) != cudaSuccess ||
      (result = cudaDeviceGetPCIBusId(info->place, sizeof info->place, info->index)) != cudaSuccess)
    return result;
  snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, properties.name);
  return stream ? cudaSuccess : cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
}

static enum status cuda_open(int node_rank, int, struct device_info *info, struct error *error) {
  const cudaError_t result = take_gpu(node_rank, info);
  if (result == cudaSuccess)
    return STATUS_OK;
  /* The runtime reports a missing driver as one that is too old. */
  return error_set(error, STATUS_INPUT, "no usable GPU: %s",
                   result == cudaErrorInsufficientDriver ? "the NVIDIA driver is absent or too old"
                                                         : cudaGetErrorString(result));
}

static const char *cuda_fault() {
  return first_fault == cudaSuccess ? NULL : cudaGetErrorString(first_fault);
}

static size_t cuda_available_bytes(size_t, int) {
  size_t available = 0, total = 0;
  cuda_note(cudaMemGetInfo(&available, &total));
  return available;
}

static void cuda_zero(void *memory, size_t bytes) {
  cuda_note(cudaMemsetAsync(memory, 0, bytes, stream));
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
  cuda_note(cudaFree(memory));
}

static void *cuda_allocate_staging(size_t bytes) {
  void *memory = NULL;
  return allocated(cudaMallocHost(&memory, bytes)) ? memory : NULL;
}

static void cuda_release_staging(void *memory) {
  cuda_note(cudaFreeHost(memory));
}

static void cuda_copy(void *to, const void *from, size_t bytes) {
  cuda_note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

static void cuda_wait() {
  cuda_note(cudaStreamSynchronize(stream));
}

const struct backend_methods cuda_backend = {
    cuda_open,
    cuda_fault,
    cuda_available_bytes,
    cuda_allocate,
    cuda_release,
    cuda_allocate_staging,
    cuda_release_staging,
    cuda_zero,
    cuda_copy,
    cuda_wait,
    {cuda_launchers_64, cuda_launchers_32},
};
