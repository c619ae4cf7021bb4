#include "cli/show.h"

#include "base/clock.h"
#include "cli/terminal.h"
#include "proto/rpc/methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct printable text_of(const struct json *object, const char *key) {
  return printable_of(json_string(json_get(object, key)));
}

double number_of(const struct json *object, const char *key) {
  return json_number(json_get(object, key));
}

int longest_key(const struct json *object) {
  int width = 0;
  EACH_JSON (member, object)
    if ((int)strlen(json_key(member)) > width)
      width = (int)strlen(json_key(member));
  return width;
}

void show_json(const struct json *value) {
  char *text = json_print(value);
  if (!text)
    return;
  const char *written = text, *end = text + strlen(text);
  /* json_print() has escaped the C0 controls already. */
  for (const char *at = text; at < end; at++) {
    const int length = (unsigned char)*at < 0x7f ? 0 : utf8_length(at, end);
    if (length > 0 && utf8_is_control(utf8_code_point(at, length))) {
      printf("%.*s\\u%04x", (int)(at - written), written, utf8_code_point(at, length));
      written = at + length;
    }
  }
  fputs(written, stdout);
  free(text);
}

void show_json_line(const struct json *value) {
  show_json(value);
  putchar('\n');
}

void show_cell(int width, int digits, double value) {
  if (isnan(value))
    printf(" %*s", width, "-");
  else
    printf(" %*.*g", width, digits, value);
}

void show_axes(const char *label, const struct json *list, char separator) {
  printf("%-11s", label);
  EACH_JSON (item, list)
    printf("%d%c", json_int(item), json_next(item) ? separator : '\n');
}

struct json *history_range(int from, int to) {
  struct json *range = json_object();
  json_put_integer(range, "from", from);
  json_put_integer(range, "to", to);
  return range;
}

bool history_is_forced(const struct json *record) {
  const struct json *decision = json_get(record, "decision");
  return decision && strcmp(json_string(decision), ENDING_NAMES[DECIDE_METROPOLIS]) != 0;
}

const char *history_decision(const struct json *record) {
  if (history_is_forced(record))
    return json_true(json_get(record, "accepted")) ? "forced" : "vetoed";
  if (!json_true(json_get(record, "accepted")))
    return "rejected";
  return json_true(json_get(record, "warmup")) ? "warm-up" : "accepted";
}

void status_print_standing(const struct json *result) {
  printf("trajectory %.0f\n", number_of(result, "trajectory"));
  printf("plaquette  %.10f\n", number_of(result, "plaquette"));
  printf("checksum   %s\n", text_of(result, "checksum").text);
  printf("acceptance %.1f%%\n", 100 * number_of(result, "acceptance"));
}

void status_put_state(FILE *out, const struct json *status) {
  fputs(text_of(status, "state").text, out);
  const struct json *progress = json_get(status, "progress");
  if (json_get(progress, "method"))
    fprintf(out, " %s", text_of(progress, "method").text);
  if (json_get(progress, "until"))
    fprintf(out, " until %.0f", number_of(progress, "until"));
  if (number_of(status, "queue") > 0)
    fprintf(out, ", %.0f more queued", number_of(status, "queue"));
  if (json_true(json_get(status, "open")))
    fputs(", with a trajectory open", out);
  if (json_kind(json_get(json_get(status, "open_trajectory"), "broken")) == JSON_STRING)
    fputs(" and broken", out);
}

enum { BAR_WIDTH = 30 };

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
