/* The state that the CUDA back end's files share. */
#ifndef HMCD_KERNELS_CUDA_RUNTIME_CUH
#define HMCD_KERNELS_CUDA_RUNTIME_CUH

#include <cuda_runtime.h>

/* All work goes through this one stream, in order. */
cudaStream_t cuda_stream();

/* Keeps the first failure for device_status(). */
void cuda_note(cudaError_t result);

#endif
