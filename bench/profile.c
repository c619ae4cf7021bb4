/* hmcd-profile shows where a GPU's time goes in the two-flavour trajectories of hmcd-bench. It is a
 * separate program, since it needs CUPTI. */
#include "bench.h"

#include "comm/comm.h"
#include "comm/placement.h"
#include "kernels/device.h"

#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { EVOLUTION = 10, TRAJECTORIES = 3, SHOWN = 16 };
enum { BUFFER_BYTES = 64 << 20, MAX_SPANS = 1 << 22, MAX_NAMES = 256 };

/* A span is the run of one kernel, copy or fill. Its times are in nanoseconds. */
struct span {
  const char *name;
  uint64_t start, end;
};

struct total {
  const char *name;
  double seconds;
  int count;
};

/* CUPTI's callbacks take no context, so the process has one trace. */
static struct {
  struct span spans[MAX_SPANS];
  size_t count; /* may exceed MAX_SPANS */
} trace;

static void give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
  *buffer = malloc(BUFFER_BYTES);
  *bytes = *buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
}

/* Later versions of these records only add to them. */
static struct span span_of(const CUpti_Activity *record) {
  const CUpti_ActivityKernel9 *kernel = (const void *)record;
  const CUpti_ActivityMemcpy5 *copy = (const void *)record;
  const CUpti_ActivityMemset4 *fill = (const void *)record;
  return record->kind == CUPTI_ACTIVITY_KIND_MEMCPY ? (struct span){"copy", copy->start, copy->end}
         : record->kind == CUPTI_ACTIVITY_KIND_MEMSET
             ? (struct span){"fill", fill->start, fill->end}
             : (struct span){kernel->name, kernel->start, kernel->end};
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                        size_t used) {
  (void)context, (void)stream, (void)bytes;
  for (CUpti_Activity *record = NULL;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS; trace.count++)
    if (trace.count < MAX_SPANS)
      trace.spans[trace.count] = span_of(record);
  free(buffer);
}

static int by_end(const void *a, const void *b) {
  const uint64_t x = ((const struct span *)a)->end, y = ((const struct span *)b)->end;
  return (x > y) - (x < y);
}

static int longest_first(const void *a, const void *b) {
  const double x = ((const struct total *)a)->seconds, y = ((const struct total *)b)->seconds;
  return (x < y) - (x > y);
}

/* A kernel may start before the previous one has ended, and only waits until then. */
static double add_up(struct total totals[MAX_NAMES]) {
  qsort(trace.spans, trace.count, sizeof *trace.spans, by_end);
  double busy = 0;
  for (size_t i = 0; i < trace.count; i++) {
    const uint64_t start = MAX(trace.spans[i].start, i > 0 ? trace.spans[i - 1].end : 0);
    struct total *total = totals;
    while (total < totals + MAX_NAMES - 1 && total->name &&
           strcmp(total->name, trace.spans[i].name) != 0)
      total++;
    const double seconds = 1e-9 * (double)(trace.spans[i].end - start);
    *total = (struct total){trace.spans[i].name, total->seconds + seconds, total->count + 1};
    busy += seconds;
  }
  qsort(totals, MAX_NAMES, sizeof *totals, longest_first);
  return busy;
}

/* A kernel's name is mangled as a prefix, its length and itself. */
static void print_total(const struct total *total, double seconds) {
  char *name = strpbrk(total->name, "123456789");
  const int length = name ? (int)strtol(name, &name, 10) : (int)strlen(total->name);
  printf("%-24.*s %8d %10.1f %6.1f%%\n", length, name ? name : total->name,
         total->count / TRAJECTORIES, 1e6 * total->seconds / total->count,
         100 * total->seconds / seconds);
}

/* Repeats one trajectory, so that the work is the same with and without tracing. */
static enum status time_trajectories(struct chain *chain, double *seconds, struct error *error) {
  const double start = device_clock();
  struct trajectory_record record;
  for (int i = 0; i < TRAJECTORIES; i++) {
    TRY(chain_advance(chain, &record, error));
    chain_rewind(chain);
  }
  *seconds = device_clock() - start;
  return STATUS_OK;
}

static enum status profile(struct chain *chain, struct error *error) {
  double seconds, traced;
  TRY(time_trajectories(chain, &seconds, error));
  if (cuptiActivityRegisterCallbacks(give_buffer, take_buffer) != CUPTI_SUCCESS ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) != CUPTI_SUCCESS ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) != CUPTI_SUCCESS)
    return error_set(error, STATUS_SYSTEM, "CUPTI cannot trace this GPU");
  /* Tracing slows the host down, so only the GPU's times are taken from it. */
  TRY(time_trajectories(chain, &traced, error));
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (trace.count == 0 || trace.count > MAX_SPANS)
    return error_set(error, STATUS_SYSTEM, "the trace has %zu records", trace.count);
  struct total totals[MAX_NAMES] = {{0}};
  const double busy = add_up(totals);
  printf("%s: a trajectory takes %.4f s, and the GPU is busy for %.1f%% of that (%.1f%% while "
         "traced)\n",
         device_info()->name, seconds / TRAJECTORIES, 100 * busy / seconds, 100 * busy / traced);
  printf("%-24s %8s %10s %7s\n", "kernel", "calls", "us", "share");
  for (int i = 0; i < SHOWN && totals[i].name; i++)
    print_total(&totals[i], seconds);
  return STATUS_OK;
}

static enum status run(int argc, char **argv, struct error *error) {
  struct bench_options options = {.evolve = EVOLUTION};
  if (argc != 2 || shape_read(argv[1], &options.lattice, error) != STATUS_OK || comm_size() > 1)
    return error_set(error, STATUS_INPUT,
                     "usage, on one rank: hmcd-profile N or X,Y,Z,T, all even");
  TRY(placement_open(CHOOSE_CUDA, error));
  struct chain *chain;
  TRY(two_flavour_chain(&chain, &options, error));
  const enum status status = profile(chain, error);
  chain_destroy(chain);
  return status;
}

int main(int argc, char **argv) {
  struct error error;
  enum status status = comm_start(&error);
  if (status == STATUS_OK)
    status = run(argc, argv, &error);
  if (status != STATUS_OK)
    fprintf(stderr, "hmcd-profile: %s\n", error.message);
  placement_close();
  comm_stop();
  return status_exit_code(status);
}
