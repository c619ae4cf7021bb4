/* The files of the CUDA back end share these. */
#pragma once

#include <cuda_runtime.h>

enum { URGENT = -1 }; /* a stream's priority above the default */

/* Keeps the first failure for device_status(). */
void cuda_note(cudaError_t result);

/* While collectives are open, a wait calls `poll` often, and `fault` returns theirs or NULL. */
struct cuda_watch {
  void (*poll)();
  const char *(*fault)();
};
void cuda_set_watch(struct cuda_watch watch);
