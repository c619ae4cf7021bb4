#include "base/clock.h"
#include "kernels/backend.h"
#include "kernels/cpu/host.h"
#include "kernels/kernel.h"

/* A process has one device, on which all of its fields lie. */
static struct device {
  const struct backend_methods *backend;
  struct device_info info;
  struct device_counters counters;
  const char *misuse; /* the reason that device_fail() was given, or NULL */
} device = {.backend = &cpu_backend};

void device_select_gpu(int node_rank) {
#ifdef HMCD_WITH_CUDA
  cuda_select(node_rank);
#else
  (void)node_rank;
#endif
}

bool device_host_has_gpu(void) {
  return host_shows_gpu();
}

enum status device_open(enum backend backend, int node_rank, int core_sharers,
                        struct error *error) {
  const struct backend_methods *methods = &cpu_backend;
  if (backend == BACKEND_CUDA) {
#ifdef HMCD_WITH_CUDA
    methods = &cuda_backend;
#else
    return error_set(error, STATUS_INPUT, "no usable GPU: this build has no CUDA back end");
#endif
  }
  struct device_info info = {.backend = backend};
  const enum status status = methods->open(node_rank, core_sharers, &info, error);
  /* A card that has failed, or that the job was not given, looks to CUDA like none. */
  if (status == STATUS_INPUT && host_shows_gpu())
    return error_prefix(error, STATUS_SYSTEM, "the host has a GPU that CUDA does not offer");
  TRY(status);
  device.backend = methods;
  device.info = info;
  device.counters = (struct device_counters){0};
  device.misuse = NULL;
  return STATUS_OK;
}

void device_close(void) {
  device_wait();
  device.backend = &cpu_backend;
}

const struct device_info *device_info(void) {
  return &device.info;
}

const struct collectives *device_collectives(void) {
#ifdef HMCD_WITH_NCCL
  if (device.backend == &cuda_backend)
    return &nccl_collectives;
#endif
  return NULL;
}

struct device_counters device_counters(void) {
  return device.counters;
}

void device_fail(const char *reason) {
  device.misuse = reason;
}

enum status device_status(struct error *error) {
  if (device.misuse)
    return error_set(error, STATUS_SYSTEM, "internal error: %s", device.misuse);
  const char *fault = device.backend->fault();
  if (!fault)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM, "the GPU at %s failed: %s", device.info.place, fault);
}

size_t device_available_bytes(int sharers) {
  return device.backend->available_bytes(device.counters.allocated_bytes, sharers) /
         (size_t)sharers;
}

void *device_allocate(size_t bytes) {
  void *memory = device.backend->allocate(bytes);
  if (memory) {
    device.counters.allocations++;
    device.counters.allocated_bytes += bytes;
  }
  return memory;
}

void device_free(void *memory, size_t bytes) {
  if (!memory)
    return;
  device.backend->release(memory);
  device.counters.allocated_bytes -= bytes;
}

void *device_allocate_staging(size_t bytes) {
  device.counters.allocations++;
  return device.backend->allocate_staging(bytes);
}

void device_free_staging(void *memory) {
  if (memory)
    device.backend->release_staging(memory);
}

void device_zero(void *memory, size_t bytes) {
  device.backend->zero(memory, bytes);
}

void device_copy(void *to, const void *from, size_t bytes) {
  device.backend->copy(to, from, bytes);
}

void device_send(void *to, const void *staging, size_t bytes) {
  device_copy(to, staging, bytes);
  device.counters.transferred_bytes += bytes;
}

void device_stamp(int64_t *nanoseconds) {
  device.backend->stamp(nanoseconds);
}

void device_hold(void) {
  device.backend->hold();
}

void device_submit(void) {
  device.backend->submit();
}

void device_upload(void *to, const void *host, size_t bytes) {
  device_send(to, host, bytes);
  device_wait();
}

static void finish_download(void *host, size_t bytes) {
  device_wait();
  device.counters.transferred_bytes += bytes;
  if (device.misuse || device.backend->fault())
    memset(host, 0, bytes);
}

void device_download(void *host, const void *from, size_t bytes) {
  device_copy(host, from, bytes);
  finish_download(host, bytes);
}

void device_submit_and_download(void *staging, const void *from, size_t bytes) {
  device_copy(staging, from, bytes);
  device_submit();
  finish_download(staging, bytes);
}

void device_wait(void) {
  device.counters.waits++;
  device.backend->wait();
}

void device_mark(int which) {
  device.backend->mark(which);
}

void device_wait_for_mark(int which) {
  device.counters.waits++;
  device.backend->wait_for_mark(which);
}

void device_copy_aside(void *to, const void *from, size_t bytes) {
  device.backend->copy_aside(to, from, bytes);
  device.counters.transferred_bytes += bytes;
}

double device_clock(void) {
  device_wait();
  return monotonic_seconds();
}

void device_launch(const struct launchers *kernel, const struct launch *launch, const void *args) {
  launcher *const *by_precision = device.backend == &cpu_backend ? kernel->cpu : kernel->cuda;
  /* A rank with one coarse site has no items of the other parity. */
  if (launch->items > 0 && !device.misuse)
    by_precision[launch->precision](launch, args);
}
