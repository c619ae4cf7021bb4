/* A back end implements these methods for device.c, and device.h states their contracts. This
 * header is private to kernels/. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/collectives.h"
#include "kernels/device.h"

struct backend_methods {
  enum status (*open)(int node_rank, int core_sharers, struct device_info *info,
                      struct error *error);
  const char *(*fault)(void);                          /* NULL if there was none */
  size_t (*available_bytes)(size_t held, int sharers); /* for all sharers together */
  void *(*allocate)(size_t bytes);
  void (*release)(void *memory);
  void *(*allocate_staging)(size_t bytes);
  void (*release_staging)(void *memory);
  void (*zero)(void *memory, size_t bytes);
  void (*copy)(void *to, const void *from, size_t bytes); /* either side may be the host */
  void (*stamp)(int64_t *nanoseconds);
  void (*hold)(void);
  void (*submit)(void);
  void (*wait)(void);
  void (*mark)(int which);
  void (*wait_for_mark)(int which);
  void (*copy_aside)(void *to, const void *from, size_t bytes);
};

extern const struct backend_methods cpu_backend, cuda_backend;
extern const struct collectives nccl_collectives;

/* Implements device_select_gpu(). */
void cuda_select(int node_rank);

#ifdef __cplusplus
}
#endif
