/* `hmcctl status` and `hmcctl forces` show what the daemon is doing. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/show.h"
#include "proto/json/limits.h"

#include <math.h>

static void print_open_trajectory(const struct json *open) {
  if (json_kind(open) != JSON_OBJECT)
    return;
  printf("open       trajectory %.0f at MD time %g, next step %.0f; begun %s ago, idle for %s\n",
         number_of(open, "trajectory"), number_of(open, "md_time"), number_of(open, "next_step"),
         clock_duration(number_of(open, "age_seconds")).text,
         clock_duration(number_of(open, "idle_seconds")).text);
  if (json_kind(json_get(open, "broken")) == JSON_STRING)
    printf("broken     %s\n", text_of(open, "broken").text);
}

static void print_activity(const struct json *status) {
  fputs("state      ", stdout);
  status_put_state(stdout, status);
  putchar('\n');
  print_open_trajectory(json_get(status, "open_trajectory"));
  const struct json *progress = json_get(status, "progress");
  if (!isnan(number_of(progress, "job")))
    printf("job        %.0f\n", number_of(progress, "job"));
  if (json_get(progress, "from"))
    printf("progress   began at %.0f; the current trajectory is %.0f%% done\n",
           number_of(progress, "from"), 100 * number_of(progress, "fraction"));
  if (!isnan(number_of(progress, "seconds_left")))
    printf("time left  %s\n", clock_duration(number_of(progress, "seconds_left")).text);
  if (!isnan(number_of(status, "walltime_left")))
    printf("time limit in %s\n", clock_duration(number_of(status, "walltime_left")).text);
}

static void print_status(const struct json *status) {
  printf("ensemble   %s\n", text_of(status, "name").text);
  print_activity(status);
  status_print_standing(status);
  show_axes("lattice", json_get(status, "lattice"), 'x');
  printf("ranks      %.0f\n", number_of(status, "ranks"));
  show_axes("grid", json_get(status, "grid"), ',');
  printf("backend    %s (%s)\n", text_of(status, "backend").text,
         text_of(json_first(json_get(status, "devices")), "name").text);
  printf("memory     %.1f MiB per rank\n",
         number_of(json_get(status, "memory"), "allocated_bytes") / (1 << 20));
  printf("build      %s\n", text_of(status, "build").text);
  EACH_JSON (warning, json_get(status, "warnings"))
    printf("warning    %s\n", printable_of(json_string(warning)).text);
}

static void print_forces(const struct json *stats) {
  const struct json *first = json_first(json_get(stats, "terms"));
  const int width = longest_key(json_get(stats, "terms"));
  printf("%-*s %8s %9s %9s %9s %9s %9s %10s %8s\n", width, "term", "kicks", "L1", "L2", "rms", "dt",
         "max L2", "iterations", "seconds");
  for (const struct json *term = first; term; term = json_next(term))
    printf("%-*s %8.0f %9.4g %9.4g %9.4g %9.4g %9.4g %10.0f %8.2f\n", width,
           printable_of(json_key(term)).text, number_of(term, "count"), number_of(term, "l1"),
           number_of(term, "l2"), number_of(term, "rms"), number_of(term, "dt"),
           number_of(term, "l2_max"), number_of(term, "iterations"), number_of(term, "seconds"));
}

static void print_window(const struct json *stats) {
  static const char *const NORMS[] = {"l1_mean", "l1_max",   "l2_mean",
                                      "l2_max",  "rms_mean", "rms_max"};
  if (number_of(stats, "trajectories") == 0) {
    puts("no stored trajectory has the present terms");
    return;
  }
  printf("trajectories %.0f to %.0f, %.0f in all\n", number_of(stats, "from"),
         number_of(stats, "to"), number_of(stats, "trajectories"));
  const int width = longest_key(json_get(stats, "terms"));
  printf("%-*s %8s %9s %9s %9s %9s %9s %9s %10s %8s\n", width, "term", "kicks", "mean L1", "max L1",
         "mean L2", "max L2", "mean rms", "max rms", "iterations", "seconds");
  EACH_JSON (term, json_get(stats, "terms")) {
    printf("%-*s %8.0f", width, printable_of(json_key(term)).text, number_of(term, "count"));
    for (size_t i = 0; i < sizeof NORMS / sizeof *NORMS; i++)
      show_cell(9, 4, number_of(term, "count") > 0 ? number_of(term, NORMS[i]) : NAN);
    printf(" %10.0f %8.2f\n", number_of(term, "iterations"), number_of(term, "seconds"));
  }
}

static enum rpc_code forces_command(struct invocation *invocation, struct error *error) {
  if (invocation->last > 0)
    json_put_integer(invocation->params, "last", invocation->last);
  return command_call(invocation, "forces.stats",
                      invocation->last > 0 ? print_window : print_forces, error);
}

const struct command STATUS_COMMAND = {"status", "show what the daemon is doing", NEEDS_DAEMON,
                                       .method = "status", .print = print_status};

static const struct option_row FORCES_OPTIONS[] = {
    {"last", "N", INTO(last), .min = 1, .max = MAX_FORCE_WINDOW,
     .help = "show the statistics of the last N trajectories"},
    {0}};

const struct command FORCES_COMMAND = {"forces", "show each term's latest force, and totals",
                                       NEEDS_DAEMON, FORCES_OPTIONS,

                                       .run = forces_command};
