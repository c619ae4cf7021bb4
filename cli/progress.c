#include "cli/progress.h"

#include "base/clock.h"
#include "cli/show.h"
#include "cli/terminal.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { BAR_WIDTH = 30 };

enum rpc_code progress_begin(struct progress *progress, struct connection *queries, int until,
                             struct error *error) {
  struct json *status;
  const enum rpc_code code = connection_call(queries, "status", NULL, &status, error);
  const int first = json_int(json_get(status, "trajectory"));
  *progress = (struct progress){.queries = queries,
                                .first = first,
                                .shown = first,
                                .until = until,
                                .terminal = terminal_is_capable()};
  json_free(status);
  return code;
}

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

void progress_put_bar(FILE *out, const struct json *status, int first, int until, int columns) {
  const struct json *running = json_get(status, "progress");
  const int trajectory = json_int(json_get(status, "trajectory"));
  const double position = trajectory + fmax(number_of(running, "fraction"), 0);
  const double done = fmin(fmax((position - first) / fmax(until - first, 1), 0), 1);
  /* The daemon's estimate is for the running job, which may have another goal. */
  const double left = number_of(running, "seconds_left") * (until - position) /
                      (number_of(running, "until") - position);
  char figures[96];
  const int length =
      snprintf(figures, sizeof figures, "%3.0f%%  %d/%d", floor(100 * done), trajectory, until);
  if (isfinite(left))
    snprintf(figures + length, sizeof figures - (size_t)length, "  %s left",
             clock_duration(left).text);
  const int width = MIN(BAR_WIDTH, columns - (int)strlen(figures) - 3);
  if (width > 0) {
    fputc('[', out);
    for (int i = 0; i < width; i++)
      fputc(i < (int)(done * width) ? '#' : '.', out);
    fputs("] ", out);
  }
  terminal_put_line(out, figures, columns);
}

void progress_update(struct progress *progress) {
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

void progress_end(struct progress *progress) {
  print_new_records(progress);
  erase_bar(progress);
  fflush(stdout);
}
