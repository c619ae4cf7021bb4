#include "daemon/jobs/trace.h"

#include "comm/arena.h"
#include "core/gauge/momentum.h"
#include "core/model/site_name.h"
#include "proto/json/limits.h"
#include "proto/rpc/results.h"
#include "proto/rundir/spike_rule.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

int trace_force_index(struct trace *trace, const char *label) {
  for (int i = 0; i < trace->name_count; i++)
    if (strcmp(trace->names[i], label) == 0)
      return i;
  /* The daemon that made the record had the same limit. */
  trace->name_count += trace->name_count < MAX_FORCES;
  snprintf(trace->names[trace->name_count - 1], TERM_NAME_SIZE, "%.*s", TERM_NAME_SIZE - 1, label);
  return trace->name_count - 1;
}

enum status trace_open(struct trace *trace, const struct ensemble *ensemble, int64_t kicks,
                       struct trace_stop stop, struct error *error) {
  *trace = (struct trace){.ensemble = ensemble, .stop = stop, .step_factor = 1};
  struct force_info forces[MAX_OWN_FORCES];
  for (int i = 0, count = ensemble_forces(ensemble, forces); i < count; i++)
    trace_force_index(trace, forces[i].name);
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

/* A kick that two steps share counts to the later one. */
static int step_at(const struct trace *trace, double md_time) {
  const struct trajectory_params *params = &trace->ensemble->trajectory;
  const int steps = params->levels[0].steps * trace->step_factor;
  return (int)fmin(fmax(floor(md_time / params->length * steps + 1e-6), 0) + 1, steps);
}

static void on_force(void *context, const struct force_event *event) {
  struct trace *trace = context;
  if (trace->count < MAX_TRACED_KICKS)
    trace->kicks[trace->count++] = (struct traced_kick){
        *event, trace->manual_step ? trace->manual_step : step_at(trace, event->md_time)};
}

static enum status on_located(void *context, struct field *links, const struct field *force,
                              struct error *error) {
  const struct trace *trace = context;
  if (trace->count != (size_t)trace->stop.kick)
    return STATUS_OK;
  if (trace->stop.links)
    field_copy(trace->stop.links, links);
  if (trace->stop.force)
    momentum_expand(trace->stop.force, force);
  return trace->stop.final ? error_set(error, STATUS_INTERRUPTED, "the replay has stopped")
                           : STATUS_OK;
}

static void on_repeat(void *context, struct repeat repeat) {
  struct trace *trace = context;
  trace->count = 0;
  trace->step_factor = repeat.step_factor;
}

struct observer trace_observer(struct trace *trace) {
  return (struct observer){
      .on_force = on_force, .context = trace, .on_located = on_located, .on_repeat = on_repeat};
}

bool trace_has_reached_stop(const struct trace *trace) {
  return trace->stop.kick > 0 && trace->count >= (size_t)trace->stop.kick;
}

static struct json *describe(const struct trace *trace, size_t index) {
  const struct force_event *kick = &trace->kicks[index].event;
  struct json *entry = result_force_event(trace->names[kick->term], kick);
  int site[4];
  site_coordinates(trace->ensemble->lattice, kick->link / 4, site);
  json_put_integer(entry, "kick", (int64_t)index + 1);
  json_put_integer(entry, "step", trace->kicks[index].step);
  json_put_ints(entry, "site", site, 4);
  json_put_integer(entry, "direction", kick->link % 4);
  return entry;
}

static double usual_size(struct trace *trace, int term) {
  size_t count = 0;
  for (size_t i = 0; i < trace->count; i++)
    if (trace->kicks[i].event.term == term)
      trace->sizes[count++] = trace->kicks[i].event.l2;
  return median_of(trace->sizes, count);
}

void trace_put(struct json *result, struct trace *trace) {
  if (trace_has_reached_stop(trace)) {
    trace->count = (size_t)trace->stop.kick;
    json_put(result, "stopped", describe(trace, trace->count - 1));
  }
  double usual[MAX_FORCES], highest = 0;
  for (int term = 0; term < trace->name_count; term++)
    usual[term] = usual_size(trace, term);

  size_t peak = 0;
  struct json *entries = json_put(result, "trace", json_array());
  for (size_t i = 0; i < trace->count; i++) {
    const struct force_event *kick = &trace->kicks[i].event;
    json_put(entries, NULL, describe(trace, i));
    if (kick->l2 / usual[kick->term] > highest) {
      highest = kick->l2 / usual[kick->term];
      peak = i;
    }
  }
  if (highest > 0)
    json_put_number(json_put(result, "peak", describe(trace, peak)), "ratio", highest);
  else
    json_put_null(result, "peak");
}
