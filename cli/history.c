/* `hmcctl history` lists a run's trajectories, and `hmcctl spikes` those that stand out. */
#include "proto/rundir/history.h"
#include "cli/commands.h"
#include "cli/show.h"
#include "proto/rundir/spike_rule.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

struct source {
  struct connection *daemon; /* NULL if the file is read */
  char path[PATH_SIZE];
  int64_t bytes;
};

static enum rpc_code find_latest(const struct source *source, int *latest, struct error *error) {
  if (!source->daemon)
    return rpc_code_of(history_latest(source->path, source->bytes, latest, error));
  struct json *status;
  const enum rpc_code code = connection_call(source->daemon, "status", NULL, &status, error);
  *latest = json_int(json_get(status, "trajectory"));
  json_free(status);
  return code;
}

/* After a failure, `page` may hold the records before it. */
static enum rpc_code read_page(const struct source *source, int from, int to, struct json **page,
                               struct error *error) {
  if (source->daemon)
    return connection_call(source->daemon, "history", history_range(from, to), page, error);
  return rpc_code_of(history_read(source->path, source->bytes, from, to, page, error));
}

static void print_heading(bool long_rows) {
  printf("%10s %11s  %-8s %11s %9s  %-*s", "trajectory", "dH", "decision", "plaquette", "seconds",
         long_rows ? 16 : 0, "checksum");
  if (long_rows)
    printf("  %-20s %5s %7s %6s %9s %9s %9s %7s %9s", "time", "ranks", "devices", "cores", "job",
           "measure", "io", "md_time", "extra_dh");
  putchar('\n');
}

/* The short table needs only the keys before `terms`, which are a small part of the text, unless
 * the record is a manual one with its decision. */
static struct json *parse_record(const char *line, bool whole) {
  const char *terms = whole ? NULL : strstr(line, ",\"terms\":");
  char head[1024] = "";
  if (terms)
    snprintf(head, sizeof head, "%.*s}", (int)(terms - line), line);
  struct json *record = terms ? json_of(head, strlen(head)) : NULL;
  if (json_get(record, "trajectory") && json_get(record, "seconds") &&
      !json_true(json_get(record, "manual")))
    return record;
  json_free(record);
  return json_of(line, strlen(line));
}

static void put_word(int width, const struct json *object, const char *key) {
  const struct printable word = text_of(object, key);
  printf(" %*s", width, word.text[0] ? word.text : "-");
}

static void put_long_columns(const struct json *record) {
  const struct json *provenance = json_get(record, "provenance"),
                    *phases = json_get(record, "phases");
  putchar(' ');
  put_word(-20, provenance, "time");
  show_cell(5, 9, number_of(provenance, "ranks"));
  show_cell(7, 9, number_of(provenance, "devices"));
  show_cell(6, 9, number_of(provenance, "cores"));
  put_word(9, provenance, "slurm_job");
  show_cell(9, 3, number_of(json_get(phases, "measure"), "seconds"));
  show_cell(9, 3, number_of(json_get(phases, "io"), "seconds"));
  show_cell(7, 4, number_of(record, "md_time"));
  show_cell(9, 3, number_of(record, "extra_dh"));
}

static void print_row(const struct json *record, bool long_rows) {
  /* history_read() leaves the records as text. */
  struct json *parsed =
      json_kind(record) == JSON_OBJECT ? NULL : parse_record(json_spelling(record), long_rows);
  if (parsed)
    record = parsed;
  printf("%10.0f %+11.4e  %-8s %11.8f %9.2f  %s", number_of(record, "trajectory"),
         number_of(record, "dh"), history_decision(record), number_of(record, "plaquette"),
         number_of(record, "seconds"), text_of(record, "checksum").text);
  if (long_rows)
    put_long_columns(record);
  putchar('\n');
  json_free(parsed);
}

/* Prints one page of records at a time. A failure leaves the JSON unfinished, so that no reader
 * takes it for complete. */
static enum rpc_code print_records(const struct source *source, int from, int to,
                                   const struct invocation *invocation, struct error *error) {
  const bool as_json = invocation->json;
  enum rpc_code code = RPC_OK;
  bool begun = false;
  for (bool more = true; more && !ferror(stdout);) {
    struct json *page;
    code = read_page(source, from, to, &page, error);
    for (const struct json *record = json_first(json_get(page, "records")); record;
         record = json_next(record), begun = true) {
      if (as_json) {
        fputs(begun ? "," : "{\"records\":[", stdout);
        show_json(record);
        continue;
      }
      if (!begun)
        print_heading(invocation->long_rows);
      print_row(record, invocation->long_rows);
    }
    more = json_int(json_get(page, "next")) > from;
    from = json_int(json_get(page, "next"));
    json_free(page);
  }
  if (code == RPC_OK && as_json)
    puts(begun ? "]}" : "{\"records\":[]}");
  else if (code == RPC_OK && !begun)
    print_heading(invocation->long_rows);
  return code;
}

static enum status history_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->from > invocation->to)
    return error_set(error, STATUS_INPUT, "--from %d is after --to %d", invocation->from,
                     invocation->to);
  return STATUS_OK;
}

static enum rpc_code history_command(struct invocation *invocation, struct error *error) {
  struct source source = {.daemon = invocation->connection.open ? &invocation->connection : NULL};
  if (!source.daemon) {
    snprintf(source.path, sizeof source.path, "%s/%s", invocation->address.dir,
             LOG_FILES[LOG_HISTORY]);
    source.bytes = history_length(source.path);
  }
  int from = invocation->from, to = invocation->to;
  if (invocation->last > 0) {
    int latest;
    const enum rpc_code code = find_latest(&source, &latest, error);
    if (code != RPC_OK)
      return code;
    /* Trajectories are numbered without gaps. */
    from = MAX(from, MIN(to, latest) - invocation->last + 1);
    to = MAX(from, MIN(to, latest));
  }
  return print_records(&source, from, to, invocation, error);
}

struct spike_search {
  struct spike_watch watch;
  int latest;   /* the trajectory of the last sound record */
  bool has_gap; /* a line after that is no record, as a torn last one may be */
  bool damaged; /* a sound record has followed such a line */
};

static void print_if_spike(struct json *record, void *context) {
  struct spike_search *search = context;
  struct spike_watch *watch = &search->watch;
  const struct json *trajectory = json_get(record, "trajectory");
  search->has_gap |= json_kind(trajectory) != JSON_NUMBER;
  search->damaged |= search->has_gap && json_kind(trajectory) == JSON_NUMBER;
  if (search->has_gap)
    return;
  search->latest = json_int(trajectory);
  struct spike spike;
  if (spikes_find(watch, record, &spike)) {
    struct json *line = json_object();
    json_put_integer(line, "trajectory", json_int(json_get(record, "trajectory")));
    json_put_string(line, "term", spike.term);
    /* JSON has no infinity, so an overflow is printed as the largest double. */
    json_put_number(line, "size", fmin(spike.size, DBL_MAX));
    json_put_number(line, "ratio", fmin(spike.ratio, DBL_MAX));
    show_json_line(line);
    json_free(line);
  }
  spikes_add(watch, record);
}

static enum rpc_code spikes_command(struct invocation *invocation, struct error *error) {
  const char *dir = invocation->argument_count ? invocation->arguments[0] : invocation->address.dir;
  if (!dir)
    return rpc_code_of(error_set(error, STATUS_INPUT, "name the run directory: spikes RUN"));
  const struct path history = path_of("%s/%s", dir, LOG_FILES[LOG_HISTORY]);
  /* A run that has just begun has a checkpoint, but may have no history. */
  if (disk_is_absent(path_of("%s/" CHECKPOINT_FILE, dir).text) && disk_size(history.text) < 0)
    return rpc_code_of(disk_error(error, "read", history.text));
  struct spike_search search = {0};
  enum status status = notes_read(history.text, print_if_spike, &search, error);
  spikes_free(&search.watch);
  if (status == STATUS_OK && search.damaged)
    status = error_set(error, STATUS_INPUT, "%s: the record after trajectory %d is damaged",
                       history.text, search.latest);
  return rpc_code_of(status);
}

static const struct option_row HISTORY_OPTIONS[] = {
    {"from", "N", INTO(from), .max = MAX_TRAJECTORY, .help = "begin with trajectory N"},
    {"to", "N", INTO(to), .max = MAX_TRAJECTORY, .help = "end with trajectory N"},
    {"last", "N", INTO(last), .min = 1, .max = MAX_TRAJECTORY, .help = "only the last N of those"},
    {"long", NULL, INTO(long_rows), .help = "add when and where each ran, and what else it cost"},
    {0}};

const struct command HISTORY_COMMAND = {
    "history",       "list the trajectories",    NEEDS_DAEMON_OR_FILES,
    HISTORY_OPTIONS, .prepare = history_prepare, .run = history_command};

const struct command SPIKES_COMMAND = {"spikes [RUN]",
                                       "print a JSON line for each spike in a run's history",
                                       NEEDS_NOTHING, .run = spikes_command};
