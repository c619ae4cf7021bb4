/* backend.cu owns the stream and the first fault, and shares them with the queue through these. */
#pragma once

#include <cuda_runtime.h>

/* All kernels run in this one stream. Every call notes that there is work to wait for, so callers
 * must not keep the result. */
cudaStream_t cuda_stream();

/* Keeps the first failure for device_status(). */
void cuda_note(cudaError_t result);
