/* Each process has one device, a GPU or the CPU. This module owns its memory and its order of work.
 *
 * Copies and kernels run in the order of the calls, but a call may return before its work has
 * begun: a GPU gets the work at the next wait or device_submit(). A fault on the device is sticky:
 * later calls do nothing, and device_status() names the fault. */
#pragma once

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

/* These totals count from device_open(). */
struct device_counters {
  uint64_t allocations;
  uint64_t transferred_bytes; /* to and from the host */
  uint64_t waits;             /* of the host for the device */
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

/* Opens GPU `node_rank` modulo the number visible, or takes this rank's share of the CPU's cores.
 * STATUS_INPUT says that there is no GPU, and STATUS_SYSTEM that there is one that does not
 * work. */
enum status device_open(enum backend backend, int node_rank, int core_sharers, struct error *error);
void device_close(void);
const struct device_info *device_info(void);
struct device_counters device_counters(void);
enum status device_status(struct error *error);

/* Makes a misuse of the kernels a fault on every back end. `reason` must be a string literal. */
void device_fail(const char *reason);

/* Returns the bytes that this process can still allocate, if `sharers` like it use the device. */
size_t device_available_bytes(int sharers);

/* Returns zeroed device memory, or NULL. */
void *device_allocate(size_t bytes);
void device_free(void *memory, size_t bytes);

/* Returns staging memory, or NULL. That is host memory which the device copies at full speed. */
void *device_allocate_staging(size_t bytes);
void device_free_staging(void *memory);

void device_zero(void *memory, size_t bytes);
void device_copy(void *to, const void *from, size_t bytes);

/* Uploads without waiting, so the staging memory must not change until the next wait. */
void device_send(void *to, const void *staging, size_t bytes);

/* Writes the device's clock into device memory, once all earlier work is done. */
void device_stamp(int64_t *nanoseconds);

/* A hold and a submit enclose a sequence that will recur, so that a GPU can make a graph of it,
 * with any collectives in it. A wait also ends the hold. Both are collective, and so is a wait
 * between them.
 */
void device_hold(void);
void device_submit(void);

/* Does what device_download() does, with the copy as the last step of a submitted sequence. */
void device_submit_and_download(void *staging, const void *from, size_t bytes);

/* These three return when the work is done. */
void device_upload(void *to, const void *host, size_t bytes);
void device_download(void *host, const void *from, size_t bytes);
void device_wait(void);

/* These three overlap communication with kernels. device_wait_for_mark() waits only for the work
 * queued before device_mark(), and device_copy_aside() copies at once, while later work runs.
 * There are MARKS marks. */
enum { MARKS = 2 };
void device_mark(int which);
void device_wait_for_mark(int which);
void device_copy_aside(void *to, const void *from, size_t bytes);

/* Waits for the device, then reads a monotonic clock in seconds. */
double device_clock(void);
