/* The one device of this process, a GPU or the CPU: its memory and its order of work.
 *
 * Copies and kernels run in the order of the calls, and may return before they have begun: a GPU
 * gets them at the next wait or device_submit(), and as one graph if it has often got the same. A
 * fault on the device is sticky: later calls do nothing, and device_status() names it. */
#ifndef HMCD_KERNELS_DEVICE_H
#define HMCD_KERNELS_DEVICE_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum backend { BACKEND_CPU, BACKEND_CUDA };

struct device_info {
  enum backend backend;
  int index;      /* among the GPUs that this process sees */
  int threads;    /* on the CPU */
  char name[96];  /* the model */
  char place[32]; /* a GPU's PCI address, or "cpu": equal on one host when ranks share it */
};

/* Totals since device_open(). */
struct device_counters {
  uint64_t allocations;
  uint64_t transferred_bytes; /* to and from the host */
  uint64_t allocated_bytes;   /* held now */
};

static inline const char *backend_name(enum backend backend) {
  return backend == BACKEND_CUDA ? "cuda" : "cpu";
}

/* Makes the GPU that device_open() would take the current one of this process, for libraries that
 * look for it when they start. A failure shows again in device_open(). */
void device_select_gpu(int node_rank);

/* Whether the host has a GPU, usable or not. */
bool device_host_has_gpu(void);

/* Takes GPU `node_rank` modulo the number visible, or a share of the cores that it may run on.
 * STATUS_INPUT says that there is no GPU to take, and STATUS_SYSTEM that one does not work. */
enum status device_open(enum backend backend, int node_rank, int core_sharers, struct error *error);
void device_close(void);
const struct device_info *device_info(void);
struct device_counters device_counters(void);
enum status device_status(struct error *error);

/* Makes a misuse of the kernels a fault on every back end. `reason` must be a string literal. */
void device_fail(const char *reason);

/* Bytes that this process can still allocate, if `sharers` like it use the device. */
size_t device_available_bytes(int sharers);

/* Zeroed memory, or NULL. */
void *device_allocate(size_t bytes);
void device_free(void *memory, size_t bytes);

/* Host memory that the device copies to and from at full speed, or NULL. */
void *device_allocate_staging(size_t bytes);
void device_free_staging(void *memory);

void device_zero(void *memory, size_t bytes);
void device_copy(void *to, const void *from, size_t bytes);

/* As device_upload() from staging memory, which must then stay as it is until the next wait. */
void device_send(void *to, const void *staging, size_t bytes);

/* Writes the device's clock to its memory, once the work before is done. */
void device_stamp(int64_t *nanoseconds);

/* Ends a sequence of work that will come again, and lets it begin. */
void device_submit(void);

/* These three return when the work is done. */
void device_upload(void *to, const void *host, size_t bytes);
void device_download(void *host, const void *from, size_t bytes);
void device_wait(void);

/* For overlapping: the second waits only for the work that came before the first, and the third
 * copies at once, beside the work that came after it. */
void device_mark(void);
void device_wait_for_mark(void);
void device_copy_aside(void *to, const void *from, size_t bytes);

/* Waits for the device, then reads a monotonic clock in seconds. */
double device_clock(void);

#endif
