/* This back end uses the host's cores and memory as the device. */
#include "kernels/backend.h"
#include "base/clock.h"
#include "kernels/cpu/host.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum status cpu_open(int node_rank, int core_sharers, struct device_info *info,
                            struct error *error) {
  (void)node_rank, (void)error;
  /* Unbound ranks each see every core, and more spinning threads than cores crawl. */
  const int share = omp_get_num_procs() / core_sharers;
  if (!getenv("OMP_NUM_THREADS"))
    omp_set_num_threads(share > 1 ? share : 1);
  info->threads = omp_get_max_threads();
  snprintf(info->place, sizeof info->place, "cpu");
  snprintf(info->name, sizeof info->name, "CPU");
  host_cpu_model(info->name, sizeof info->name);
  return STATUS_OK;
}

static const char *cpu_fault(void) {
  return NULL;
}

static void *cpu_allocate(size_t bytes) {
  return calloc(1, bytes);
}

static void cpu_zero(void *memory, size_t bytes) {
  memset(memory, 0, bytes);
}

static void cpu_copy(void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
}

static void cpu_stamp(int64_t *nanoseconds) {
  *nanoseconds = (int64_t)(1e9 * monotonic_seconds());
}

/* All work is done before its call returns. */
static void nothing(void) {}

static void no_mark(int which) {
  (void)which;
}

const struct backend_methods cpu_backend = {
    .open = cpu_open,
    .fault = cpu_fault,
    .available_bytes = host_available_bytes,
    .allocate = cpu_allocate,
    .release = free,
    .allocate_staging = malloc,
    .release_staging = free,
    .zero = cpu_zero,
    .copy = cpu_copy,
    .stamp = cpu_stamp,
    .hold = nothing,
    .submit = nothing,
    .wait = nothing,
    .mark = no_mark,
    .wait_for_mark = no_mark,
    .copy_aside = cpu_copy,
};
