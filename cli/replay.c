/* `hmcctl replay` calls hmc.replay and summarises its trace. */
#include "cli/commands.h"
#include "cli/show.h"

static enum status replay_prepare(struct invocation *invocation, struct error *error) {
  int trajectory;
  const enum status status =
      argument_int(invocation->arguments[0], 1, MAX_TRAJECTORY, &trajectory, error);
  TRY(error_prefix(error, status, "the trajectory"));
  json_put_integer(invocation->params, "trajectory", trajectory);
  if (invocation->recompute >= 0)
    json_put_integer(invocation->params, "recompute", invocation->recompute);
  struct json *settings;
  TRY(command_settings(invocation, &settings, error));
  if (settings)
    json_put(invocation->params, "settings", settings);
  return STATUS_OK;
}

static void print_outcome(const struct json *replay) {
  printf("trajectory %.0f, from the stored links of %.0f\n", number_of(replay, "trajectory"),
         number_of(replay, "from"));
  if (json_get(replay, "failure")) {
    printf("failure    %s\n", text_of(replay, "failure").text);
  } else {
    printf("dH         %+.4e, %s\n", number_of(replay, "dh"),
           json_true(json_get(replay, "accepted")) ? "accepted" : "rejected");
    printf("plaquette  %.10f\n", number_of(replay, "plaquette"));
    printf("checksum   %s\n", text_of(replay, "checksum").text);
  }
  if (json_kind(json_get(replay, "identical")) == JSON_BOOL)
    printf("identical  %s\n", json_true(json_get(replay, "identical")) ? "yes" : "no");
}

static void put_link(const struct json *kick) {
  const struct json *site = json_get(kick, "site");
  EACH_JSON (axis, site)
    printf("%c%d", axis == json_first(site) ? '(' : ',', json_int(axis));
  printf(") direction %c\n", "xyzt"[json_int(json_get(kick, "direction")) & 3]);
}

static void print_peak(const struct json *peak) {
  printf("peak       %s in step %.0f, at MD time %.4g: L2 %.4g, %.3g times its median\n",
         text_of(peak, "term").text, number_of(peak, "step"), number_of(peak, "md_time"),
         number_of(peak, "l2"), number_of(peak, "ratio"));
  fputs("site       ", stdout);
  put_link(peak);
}

/* Prints, for each term, the kick with the largest force. */
static void print_terms(const struct json *trace) {
  struct json *largest = json_object();
  EACH_JSON (kick, trace) {
    const char *name = json_string(json_get(kick, "term"));
    const struct json *best = json_get(largest, name);
    if (!best || number_of(kick, "l2") > number_of(best, "l2"))
      json_set(largest, name, json_copy(kick));
  }
  const int width = longest_key(largest);
  printf("\n%-*s %9s %6s %10s  %s\n", width, "term", "max L2", "step", "iterations", "site");
  EACH_JSON (kick, largest) {
    printf("%-*s %9.4g %6.0f %10.0f  ", width, text_of(kick, "term").text, number_of(kick, "l2"),
           number_of(kick, "step"), number_of(kick, "iterations"));
    put_link(kick);
  }
  json_free(largest);
}

static void print_replay(const struct json *replay) {
  print_outcome(replay);
  if (json_kind(json_get(replay, "peak")) != JSON_OBJECT)
    return;
  print_peak(json_get(replay, "peak"));
  print_terms(json_get(replay, "trace"));
}

static const struct option_row REPLAY_OPTIONS[] = {
    {"settings", "JSON", INTO(settings),
     .help = "a part of an ensemble file, to lay over the recorded settings"},
    {"recompute", "N", INTO(recompute), .max = MAX_TRAJECTORY,
     .help = "allow N trajectories on the way from stored links"},
    {0}};

const struct command REPLAY_COMMAND = {"replay N",
                                       "compute trajectory N again, and locate its peak force",
                                       NEEDS_DAEMON,
                                       REPLAY_OPTIONS,
                                       .prepare = replay_prepare,
                                       .method = "hmc.replay",
                                       .print = print_replay};
