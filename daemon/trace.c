#include "daemon/trace.h"

#include "comm/arena.h"
#include "core/fields/site_name.h"
#include "daemon/spikes.h"
#include "proto/limits.h"
#include "proto/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum status trace_open(struct trace *trace, int64_t kicks, struct error *error) {
  *trace = (struct trace){.step_factor = 1};
  if (kicks > MAX_TRACED_KICKS)
    return error_set(error, STATUS_INPUT,
                     "the trajectory has %" PRId64 " kicks, and a trace holds %d", kicks,
                     MAX_TRACED_KICKS);
  /* The warm-up may take finer steps than were counted. */
  trace->kicks = host_allocate(MAX_TRACED_KICKS * sizeof *trace->kicks, error);
  trace->sizes = host_allocate(MAX_TRACED_KICKS * sizeof *trace->sizes, error);
  return trace->kicks && trace->sizes ? STATUS_OK : STATUS_SYSTEM;
}

void trace_close(struct trace *trace) {
  free(trace->kicks);
  free(trace->sizes);
}

static void on_force(void *context, const struct force_event *event) {
  struct trace *trace = context;
  if (trace->count < MAX_TRACED_KICKS)
    trace->kicks[trace->count++] = *event;
}

static void on_repeat(void *context, struct repeat repeat) {
  struct trace *trace = context;
  trace->count = 0;
  trace->step_factor = repeat.step_factor;
}

struct observer trace_observer(struct trace *trace) {
  return (struct observer){on_force, trace, .locates = true, .on_repeat = on_repeat};
}

/* A kick that two steps share counts to the later one. */
static int step_at(const struct trajectory_params *params, int step_factor, double md_time) {
  const int steps = params->levels[0].steps * step_factor;
  return (int)fmin(fmax(floor(md_time / params->length * steps + 1e-6), 0) + 1, steps);
}

static struct json *describe(const struct trace *trace, const struct force_event *kick,
                             const char *term, const struct ensemble *ensemble) {
  struct json *entry = result_force_event(term, kick);
  int site[4];
  site_coordinates(ensemble->lattice, kick->link / 4, site);
  json_put_integer(entry, "step",
                   step_at(&ensemble->trajectory, trace->step_factor, kick->md_time));
  json_put_ints(entry, "site", site, 4);
  json_put_integer(entry, "direction", kick->link % 4);
  return entry;
}

static double usual_size(struct trace *trace, int term) {
  size_t count = 0;
  for (size_t i = 0; i < trace->count; i++)
    if (trace->kicks[i].term == term)
      trace->sizes[count++] = trace->kicks[i].l2;
  return median_of(trace->sizes, count);
}

void trace_put(struct json *result, struct trace *trace, const struct ensemble *ensemble) {
  struct force_info terms[MAX_OWN_FORCES];
  double usual[MAX_OWN_FORCES], highest = 0;
  const int term_count = ensemble_forces(ensemble, terms);
  for (int term = 0; term < term_count; term++)
    usual[term] = usual_size(trace, term);

  const struct force_event *peak = NULL;
  struct json *entries = json_put(result, "trace", json_array());
  for (const struct force_event *kick = trace->kicks; kick < trace->kicks + trace->count; kick++) {
    json_put(entries, NULL, describe(trace, kick, terms[kick->term].name, ensemble));
    if (kick->l2 / usual[kick->term] > highest) {
      highest = kick->l2 / usual[kick->term];
      peak = kick;
    }
  }
  if (peak)
    json_put_number(
        json_put(result, "peak", describe(trace, peak, terms[peak->term].name, ensemble)), "ratio",
        highest);
  else
    json_put_null(result, "peak");
}
