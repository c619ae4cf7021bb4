/* These commands start jobs, list them, wait for them and cancel them. */
#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/show.h"
#include "cli/terminal.h"

#include <limits.h>
#include <string.h>

enum { POLL_MILLISECONDS = 200 };

/* A run is shown as a line per trajectory and, on a terminal, a bar below them. */
struct progress {
  struct connection *queries;
  int first, shown, until; /* trajectories: before the run, the last one printed, the goal */
  bool terminal;
};

static void erase_bar(const struct progress *progress) {
  if (progress->terminal)
    fputs("\r\033[K", stdout);
}

static void print_record(const struct json *record) {
  printf("trajectory %6.0f  dH %+11.4e  %-8s  plaquette %.8f  %7.2f s\n",
         number_of(record, "trajectory"), number_of(record, "dh"), history_decision(record),
         number_of(record, "plaquette"), number_of(record, "seconds"));
}

static void print_new_records(struct progress *progress) {
  for (bool more = progress->shown < progress->until; more;) {
    struct json *range = history_range(progress->shown + 1, progress->until), *history;
    struct error ignored;
    connection_call(progress->queries, "history", range, &history, &ignored);
    const struct json *record = json_first(json_get(history, "records"));
    for (; record; record = json_next(record)) {
      erase_bar(progress);
      print_record(record);
      progress->shown = json_int(json_get(record, "trajectory"));
    }
    more = json_get(history, "next") != NULL;
    json_free(history);
  }
}

/* Prints the new lines and the bar. It is silent if the daemon has gone, since the job's answer
 * will say so. */
static void progress_update(struct progress *progress) {
  print_new_records(progress);
  struct json *status;
  struct error ignored;
  if (progress->terminal &&
      connection_call(progress->queries, "status", NULL, &status, &ignored) == RPC_OK) {
    erase_bar(progress);
    /* A line that wraps could not be erased. */
    progress_put_bar(stdout, status, progress->first, progress->until,
                     terminal_window().columns - 1);
    json_free(status);
  }
  fflush(stdout);
}

static enum status run_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->until < 0)
    return error_set(error, STATUS_INPUT, "run needs --until N");
  json_put_integer(invocation->params, "until", invocation->until);
  if (invocation->async)
    json_put_bool(invocation->params, "async", true);
  if (!invocation->key)
    return STATUS_OK;
  json_put_string(invocation->params, "key", invocation->key);
  /* json_put_string() replaces bad bytes, which might make two keys equal. */
  if (strcmp(json_string(json_get(invocation->params, "key")), invocation->key) != 0)
    return error_set(error, STATUS_INPUT, "--key: the text is not UTF-8");
  return STATUS_OK;
}

static void print_id(const struct json *result) {
  printf("%.0f\n", number_of(result, "job"));
}

static enum rpc_code run_command(struct invocation *invocation, struct error *error) {
  if (invocation->json || invocation->async)
    return command_call(invocation, "hmc.run", print_id, error);
  struct connection *connection = &invocation->connection;
  struct json *status, *result;
  enum rpc_code code = connection_call(connection, "status", NULL, &status, error);
  const int first = json_int(json_get(status, "trajectory"));
  json_free(status);
  if (code != RPC_OK)
    return code;
  struct progress progress = {.queries = connection,
                              .first = first,
                              .shown = first,
                              .until = invocation->until,
                              .terminal = terminal_is_capable()};
  const int id = connection_send(connection, "hmc.run", json_copy(invocation->params));
  while (!connection_wait(connection, id, POLL_MILLISECONDS))
    progress_update(&progress);
  code = connection_receive(connection, id, &result, error);
  print_new_records(&progress);
  erase_bar(&progress);
  fflush(stdout);
  command_show(invocation, result, status_print_standing);
  return code;
}

static void print_jobs(const struct json *list) {
  printf("%8s  %-9s  %-18s  %s\n", "job", "state", "method", "key or error");
  EACH_JSON (job, json_get(list, "jobs")) {
    const struct json *failure = json_get(job, "error");
    printf("%8.0f  %-9s  %-18s  %s\n", number_of(job, "job"), text_of(job, "state").text,
           text_of(job, "method").text,
           (failure ? text_of(failure, "message") : text_of(job, "key")).text);
  }
}

static enum status job_prepare(struct invocation *invocation, struct error *error) {
  int job;
  TRY(error_prefix(error, argument_int(invocation->arguments[0], 0, INT_MAX, &job, error), "JOB"));
  json_put_integer(invocation->params, "job", job);
  return STATUS_OK;
}

static bool has(const struct json *job, const char *key, const char *value) {
  return strcmp(json_string(json_get(job, key)), value) == 0;
}

static void print_state(const struct json *job) {
  printf("job %.0f (%s) %s\n", number_of(job, "job"), text_of(job, "method").text,
         text_of(job, "state").text);
}

static void print_outcome(const struct json *job) {
  print_state(job);
  const struct json *result = json_get(job, "result");
  if (result)
    (has(job, "method", "hmc.run") ? status_print_standing : show_json_line)(result);
}

static enum rpc_code wait_command(struct invocation *invocation, struct error *error) {
  struct json *job;
  enum rpc_code code = connection_call(&invocation->connection, "job.wait",
                                       json_copy(invocation->params), &job, error);
  if (has(job, "state", "failed") || has(job, "state", "cancelled"))
    code = connection_read_error(json_get(job, "error"), error);
  command_show(invocation, job, print_outcome);
  return code;
}

static const struct option_row RUN_OPTIONS[] = {
    {"until", "N", INTO(until), .max = MAX_TRAJECTORY, .help = "the trajectory to reach"},
    {"async", NULL, INTO(async), .help = "print the job's ID and return at once"},
    {"key", "TEXT", INTO(key), .help = "run at most once under this key"},
    {0}};

const struct command RUN_COMMAND = {
    "run",
    "run to the trajectory that --until names; Ctrl-C leaves it running",
    NEEDS_DAEMON,
    RUN_OPTIONS,
    .prepare = run_prepare,
    .run = run_command};

const struct command JOBS_COMMAND = {"jobs", "list the jobs", NEEDS_DAEMON, .method = "job.list",
                                     .print = print_jobs};

const struct command WAIT_COMMAND = {"wait JOB", "wait for a job, and exit as it ended",
                                     NEEDS_DAEMON, .prepare = job_prepare, .run = wait_command};

const struct command CANCEL_COMMAND = {"cancel JOB",           "cancel a job",
                                       NEEDS_DAEMON,           .prepare = job_prepare,
                                       .method = "job.cancel", .print = print_state};
