/* `hmcctl metrics` prints a run's state for Prometheus. It sends only queries. Without a daemon it
 * fails, but still prints that there is none. */
#include "cli/commands.h"
#include "cli/show.h"
#include "proto/json/limits.h"

#include <fnmatch.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* All answers are in hand before anything is printed, so that no failure leaves half a scrape. */
struct scrape {
  struct connection *daemon;
  const char *run; /* the value of the label `run` */
  struct json *status, *forces, *window;
  struct json *latest;  /* the last record, or NULL */
  int judged, accepted; /* these and largest_dh cover the window's records */
  double largest_dh;
};

/* A row maps a key of the daemon's answer to a metric. Each table ends with a zero row. */
struct metric {
  const char *key, *name, *help;
};

static const struct metric STATUS_METRICS[] = {
    {"trajectory", "trajectory", "Number of the last complete trajectory."},
    {"plaquette", "plaquette", "Plaquette after the last trajectory."},
    {"acceptance", "acceptance_ratio", "Acceptance of the whole chain after the warm-up."},
    {"queue", "queued_jobs", "Jobs that wait behind the running one."},
    {"stalled_seconds", "stalled_seconds", "Time without progress, or 0 below 5 seconds."},
    {"walltime_left", "walltime_left_seconds", "Time until the time limit."},
    {"open", "open", "Whether md.begin has opened a trajectory."},
    {0}};

static const struct metric PROGRESS_METRICS[] = {
    {"until", "progress_until", "Trajectory that the running hmc.run is to reach."},
    {"fraction", "progress_ratio", "Part of the current trajectory that is done."},
    {"seconds_left", "progress_left_seconds", "Estimated time until hmc.run ends."},
    {0}};

static const struct metric OPEN_METRICS[] = {
    {"next_step", "open_next_step", "Step that the open trajectory expects."},
    {"md_time", "open_md_time", "MD time that the open trajectory has reached."},
    {"age_seconds", "open_age_seconds", "Time since md.begin."},
    {"idle_seconds", "open_idle_seconds", "Time for which the open trajectory has had no step."},
    {0}};

static const struct metric RECORD_METRICS[] = {
    {"dh", "dh", "dH of the last trajectory."},
    {"accepted", "accepted", "Whether the last trajectory was accepted."},
    {"warmup", "warmup", "Whether the last trajectory belongs to the warm-up."},
    {"seconds", "trajectory_seconds", "Time that the last trajectory took."},
    {0}};

static const struct metric KICK_METRICS[] = {
    {"l1", "force_l1", "Largest L1 norm of a link's force in the latest kick."},
    {"l2", "force_l2", "Largest Frobenius norm of a link's force in the latest kick."},
    {"rms", "force_rms", "Root mean square of the force per link in the latest kick."},
    {0}};

static const struct metric TOTAL_METRICS[] = {
    {"count", "force_kicks_total", "Kicks since the daemon started or the terms changed."},
    {"iterations", "force_iterations_total", "Solver iterations of those kicks."},
    {"seconds", "force_seconds_total", "Time of those kicks."},
    {0}};

static const struct metric WINDOW_NORM_METRICS[] = {
    {"l1_mean", "window_force_l1_mean", "Mean of hmcd_force_l1 over the window's kicks."},
    {"l1_max", "window_force_l1_max", "Maximum of hmcd_force_l1 over the window's kicks."},
    {"l2_mean", "window_force_l2_mean", "Mean of hmcd_force_l2 over the window's kicks."},
    {"l2_max", "window_force_l2_max", "Maximum of hmcd_force_l2 over the window's kicks."},
    {"rms_mean", "window_force_rms_mean", "Mean of hmcd_force_rms over the window's kicks."},
    {"rms_max", "window_force_rms_max", "Maximum of hmcd_force_rms over the window's kicks."},
    {0}};

static const struct metric WINDOW_COST_METRICS[] = {
    {"count", "window_kicks", "Kicks in the window."},
    {"iterations", "window_iterations", "Solver iterations in the window."},
    {"seconds", "window_seconds", "Time of the term in the window."},
    {0}};

/* Makes a call with a time limit, and frees `params`. A daemon that hangs must count as down, and
 * must not hold up the collector. */
static enum rpc_code ask(const struct scrape *scrape, const char *method, struct json *params,
                         struct json **result, struct error *error) {
  const int id = connection_send(scrape->daemon, method, params);
  if (connection_wait(scrape->daemon, id, PATIENCE_MILLISECONDS))
    return connection_receive(scrape->daemon, id, result, error);
  return rpc_code_of(error_set(error, STATUS_SYSTEM, "the daemon does not answer %s within %d s",
                               method, PATIENCE_MILLISECONDS / 1000));
}

static void add_record(struct scrape *scrape, const struct json *record) {
  const bool judged = !json_true(json_get(record, "warmup")) && !history_is_forced(record);
  scrape->judged += judged;
  scrape->accepted += judged && json_true(json_get(record, "accepted"));
  scrape->largest_dh = fmax(scrape->largest_dh, fabs(number_of(record, "dh")));
  if (json_next(record))
    return;
  json_free(scrape->latest);
  scrape->latest = json_copy(record);
}

static enum rpc_code ask_for_records(struct scrape *scrape, int last, struct error *error) {
  const int to = json_int(json_get(scrape->status, "trajectory"));
  enum rpc_code code = RPC_OK;
  for (int from = MAX(to - last, 0) + 1; from > 0 && from <= to;) {
    struct json *page = NULL;
    code = ask(scrape, "history", history_range(from, to), &page, error);
    EACH_JSON (record, json_get(page, "records"))
      add_record(scrape, record);
    from = json_int(json_get(page, "next"));
    json_free(page);
  }
  return code;
}

static enum rpc_code ask_all(struct scrape *scrape, const struct invocation *invocation,
                             struct error *error) {
  enum rpc_code code = connection_open(scrape->daemon, &invocation->address, error);
  if (code == RPC_OK)
    code = ask(scrape, "status", NULL, &scrape->status, error);
  if (code == RPC_OK)
    code = ask(scrape, "forces.stats", NULL, &scrape->forces, error);
  if (code == RPC_OK)
    code = ask(scrape, "forces.stats", json_copy(invocation->params), &scrape->window, error);
  return code == RPC_OK ? ask_for_records(scrape, invocation->last, error) : code;
}

/* A family is all the samples of one metric. They must be printed together. */
struct family {
  const char *name; /* without the prefix; a counter if it ends in _total, and otherwise a gauge */
  const char *help;
  bool begun;
};

#define PREFIX "hmcd_"

/* No line break is left to escape in a printable text. */
static void put_label(const char *name, const char *value) {
  const struct printable printable = printable_of(value);
  printf("%s=\"", name);
  for (const char *at = printable.text; *at; at++) {
    if (*at == '\\' || *at == '"')
      putchar('\\');
    putchar(*at);
  }
  putchar('"');
}

/* Prints a sample. `labels` holds names and values in turn, and ends with NULL. A value that is not
 * finite is left out, and so is a family without a sample. */
static void exposition_print(struct family *family, const char *const *labels, double value) {
  if (!isfinite(value))
    return;
  if (!family->begun)
    printf("# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", family->name, family->help,
           family->name, fnmatch("*_total", family->name, 0) == 0 ? "counter" : "gauge");
  family->begun = true;
  printf(PREFIX "%s{", family->name);
  for (const char *const *label = labels; *label; label += 2) {
    if (label != labels)
      putchar(',');
    put_label(label[0], label[1]);
  }
  if (value == trunc(value) && fabs(value) < 0x1p53)
    printf("} %.0f\n", value);
  else
    printf("} %s\n", numeral_of(value).text);
}

static void print_value(const struct scrape *scrape, const char *name, const char *help,
                        double value) {
  exposition_print(&(struct family){name, .help = help}, (const char *[]){"run", scrape->run, NULL},
                   value);
}

static void print_table(const struct scrape *scrape, const struct metric *table,
                        const struct json *object) {
  for (const struct metric *metric = table; metric->key; metric++) {
    const struct json *value = json_get(object, metric->key);
    print_value(scrape, metric->name, metric->help,
                json_kind(value) == JSON_BOOL ? json_true(value) : json_number(value));
  }
}

/* A term without kicks, such as a group's member, has costs but no force. */
static void print_terms(const struct scrape *scrape, const struct metric *table,
                        const struct json *stats, bool only_kicked) {
  for (const struct metric *metric = table; metric->key; metric++) {
    struct family family = {metric->name, .help = metric->help};
    EACH_JSON (term, json_get(stats, "terms"))
      if (!only_kicked || number_of(term, "count") > 0)
        exposition_print(&family,
                         (const char *[]){"run", scrape->run, "term", json_key(term), NULL},
                         number_of(term, metric->key));
  }
}

static void print_status(const struct scrape *scrape) {
  const struct json *status = scrape->status, *open = json_get(status, "open_trajectory");
  exposition_print(&(struct family){"info", .help = "What runs, in the labels."},
                   (const char *[]){"run", scrape->run, "ensemble",
                                    json_string(json_get(status, "name")), "backend",
                                    json_string(json_get(status, "backend")), "version",
                                    json_string(json_get(status, "version")), NULL},
                   1);
  print_value(scrape, "busy", "Whether a job runs or waits.",
              strcmp(json_string(json_get(status, "state")), "idle") != 0);
  print_table(scrape, STATUS_METRICS, status);
  print_table(scrape, PROGRESS_METRICS, json_get(status, "progress"));
  print_table(scrape, OPEN_METRICS, open);
  if (json_kind(open) == JSON_OBJECT)
    print_value(scrape, "open_broken", "Whether the open trajectory can only be discarded.",
                json_kind(json_get(open, "broken")) == JSON_STRING);
}

static void print_window(const struct scrape *scrape) {
  print_value(scrape, "window_trajectories", "Trajectories that the window's forces cover.",
              number_of(scrape->window, "trajectories"));
  print_value(scrape, "window_acceptance_ratio", "Acceptance of the window's Metropolis tests.",
              scrape->judged > 0 ? (double)scrape->accepted / scrape->judged : NAN);
  print_value(scrape, "window_abs_dh_max", "Largest |dH| in the window.", scrape->largest_dh);
  print_terms(scrape, WINDOW_NORM_METRICS, scrape->window, true);
  print_terms(scrape, WINDOW_COST_METRICS, scrape->window, false);
}

static enum status metrics_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->json)
    return error_set(error, STATUS_INPUT, "metrics prints Prometheus's format, and no JSON");
  json_put_integer(invocation->params, "last", invocation->last);
  return STATUS_OK;
}

static enum rpc_code metrics_command(struct invocation *invocation, struct error *error) {
  /* The label must be the same while the daemon is down, so it cannot come from the daemon. */
  const char *dir = invocation->address.dir;
  char *resolved = dir ? realpath(dir, NULL) : NULL;
  const char *given = dir ? dir : invocation->address.socket;
  struct scrape scrape = {
      .daemon = &invocation->connection, .run = resolved ? resolved : given, .largest_dh = NAN};
  const enum rpc_code code = ask_all(&scrape, invocation, error);
  print_value(&scrape, "up", "Whether the daemon answered every query.", code == RPC_OK);
  print_value(&scrape, "collected_timestamp_seconds", "When these metrics were collected.",
              (double)time(NULL));
  if (code == RPC_OK) {
    print_status(&scrape);
    print_table(&scrape, RECORD_METRICS, scrape.latest);
    print_terms(&scrape, KICK_METRICS, scrape.forces, true);
    print_terms(&scrape, TOTAL_METRICS, scrape.forces, false);
    print_window(&scrape);
  }
  json_free(scrape.status);
  json_free(scrape.forces);
  json_free(scrape.window);
  json_free(scrape.latest);
  free(resolved);
  return code;
}

static const struct option_row METRICS_OPTIONS[] = {{"last", "N", INTO(last), .min = 1,
                                                     .max = MAX_FORCE_WINDOW, .fallback = "20",
                                                     .help = "cover the last N trajectories"},
                                                    {0}};

const struct command METRICS_COMMAND = {"metrics",
                                        "print forces, dH and progress for Prometheus",
                                        NEEDS_ADDRESS,
                                        METRICS_OPTIONS,
                                        .prepare = metrics_prepare,
                                        .run = metrics_command};
