/* The state that the CUDA back end's files share. */
#ifndef HMCD_KERNELS_CUDA_RUNTIME_CUH
#define HMCD_KERNELS_CUDA_RUNTIME_CUH

#include <cuda_runtime.h>

/* All kernels go through this one stream, in order. Ask for it anew to add work. */
cudaStream_t cuda_stream();

/* Keeps the first failure for device_status(). */
void cuda_note(cudaError_t result);

#endif
