#include "cli/dashboard.h"

#include "base/clock.h"
#include "cli/show.h"
#include "core/model/record.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { LABEL_WIDTH = 10, VALUE_WIDTH = 10, MAX_NAME_WIDTH = 24, PATIENCE_SECONDS = 3 };
enum { HEAD_ROWS = 4, CHAIN_ROWS = 5, MEASURE_COUNT = 3 };

static const struct {
  const char *label, *key;
} MEASURES[MEASURE_COUNT] = {
    {"max force", "l2_max"}, {"iterations", "iterations"}, {"seconds", "seconds"}};

/* Terms are listed in this order. Forces that are kicked come first, so that a low window shows
 * them. */
enum rank { RANK_GROUP, RANK_KICKED_LATELY, RANK_KICKED_ONCE, RANK_NEVER_KICKED, RANK_COUNT };

struct layout {
  FILE *out;
  const struct json *records[DASHBOARD_RECORDS];
  int record_count, columns, name_width;
  const struct json *terms[MAX_FORCES]; /* the terms of forces.stats, by rank */
  int term_count, kicked_count;
};

static void put_head(FILE *out, const struct dashboard *dashboard, int columns) {
  const struct json *status = dashboard->status, *progress = json_get(status, "progress");
  if (dashboard->silence >= PATIENCE_SECONDS)
    fprintf(out, "NO ANSWER for %.0f s  ", dashboard->silence);
  if (!status)
    return;
  fprintf(out, "%s: ", text_of(status, "name").text);
  status_put_state(out, status);
  fprintf(out, "\ntrajectory %.0f  acceptance %.1f%%", number_of(status, "trajectory"),
          100 * number_of(status, "acceptance"));
  if (!isnan(number_of(status, "walltime_left")))
    fprintf(out, "  time limit in %s", clock_duration(number_of(status, "walltime_left")).text);
  fputc('\n', out);
  if (json_get(progress, "until"))
    progress_put_bar(out, status, json_int(json_get(progress, "from")),
                     json_int(json_get(progress, "until")), columns);
  fputs("\n\n", out);
}

static void put_value(FILE *out, double value) {
  if (isnan(value))
    fprintf(out, " %*s", VALUE_WIDTH, "-");
  else
    fprintf(out, fabs(value) >= 1e3 && fabs(value) < 1e9 ? " %*.0f" : " %*.4g", VALUE_WIDTH, value);
}

static void put_name(const struct layout *layout, const char *name) {
  const int spare = terminal_put_line(layout->out, printable_of(name).text, layout->name_width);
  fprintf(layout->out, "%*s", spare, "");
}

/* Returns the number of records that `width` columns show. */
static int records_shown(const struct layout *layout, int width) {
  return MAX(MIN(layout->record_count, width), 0);
}

static const struct json *term_in(const struct json *record, const char *term) {
  return json_get(json_get(record, "terms"), term);
}

/* A member of a group has no kicks of its own, and its force of 0 is no measurement. */
static bool is_unkicked(const struct json *term) {
  return number_of(term, "count") == 0;
}

/* Returns the Hasenbusch masses of the quark whose term is QUARK.N, and NULL for any other term. */
static const struct json *masses_in(const struct json *record, const char *term) {
  const size_t length = strcspn(term, ".");
  if (!term[length] || !isdigit((unsigned char)term[length + 1]))
    return NULL;
  const struct json *settings = json_get(record, "settings"),
                    *quarks = json_get(settings, "quarks");
  if (json_get(settings, "dsdr") && strncmp(term, "dsdr.", length + 1) == 0)
    return json_get(json_get(settings, "dsdr"), "hasenbusch");
  EACH_JSON (quark, quarks) {
    const char *name = json_string(json_get(quark, "name"));
    if (strlen(name) == length && strncmp(name, term, length) == 0)
      return json_get(quark, "hasenbusch");
  }
  return NULL;
}

/* With other Hasenbusch masses or members, a name stands for another force. */
static bool means_the_same(const struct json *a, const struct json *b, const char *term) {
  const struct json *members = json_get(term_in(a, term), "members");
  EACH_JSON (member, members)
    if (!json_equal(masses_in(a, json_string(member)), masses_in(b, json_string(member))))
      return false;
  return json_equal(members, json_get(term_in(b, term), "members")) &&
         json_equal(masses_in(a, term), masses_in(b, term));
}

static const struct json *latest_record(const struct layout *layout) {
  return layout->record_count > 0 ? layout->records[layout->record_count - 1] : NULL;
}

/* Returns a term's value in a record, or NaN if it is not comparable with the latest one. */
static double term_value(const struct layout *layout, const struct json *record, const char *term,
                         const char *key) {
  if (!means_the_same(record, latest_record(layout), term) ||
      (strcmp(key, "l2_max") == 0 && is_unkicked(term_in(record, term))))
    return NAN;
  return number_of(term_in(record, term), key);
}

/* Prints a column for each value, scaled from the least to the greatest. NaN leaves a gap. */
static void sparkline_put(FILE *out, const double *values, int count) {
  enum { LEVELS = 8 };
  static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  static const char *const ascii[LEVELS] = {"_", ".", "-", "~", "=", "+", "*", "#"};
  const char *const *marks = terminal_is_utf8() ? blocks : ascii;
  double least = INFINITY, greatest = -INFINITY;
  for (int i = 0; i < count; i++) {
    least = fmin(least, values[i]);
    greatest = fmax(greatest, values[i]);
  }
  for (int i = 0; i < count; i++) {
    /* fmax() turns the 0 / 0 of a flat series into 0. */
    const double height = fmax((values[i] - least) / (greatest - least), 0);
    fputs(isnan(values[i]) ? " " : marks[lround(height * (LEVELS - 1))], out);
  }
}

/* Prints the latest value of `key` and a sparkline of its magnitudes. The key is one of `term`, or
 * of the record itself if `term` is NULL. */
static void put_series(const struct layout *layout, const char *term, const char *key, int width) {
  double values[DASHBOARD_RECORDS], latest = NAN;
  for (int i = 0; i < layout->record_count; i++) {
    const struct json *record = layout->records[i];
    latest = term ? term_value(layout, record, term, key) : number_of(record, key);
    values[i] = fabs(latest);
  }
  put_value(layout->out, latest);
  fputc(' ', layout->out);
  sparkline_put(layout->out, values + layout->record_count - records_shown(layout, width),
                records_shown(layout, width));
}

/* Returns the width of a sparkline that has a row to itself. */
static int full_width(const struct layout *layout) {
  return layout->columns - layout->name_width - LABEL_WIDTH - VALUE_WIDTH - 3;
}

static void put_chain(const struct layout *layout) {
  static const char *const rows[][2] = {
      {"dH", "dh"}, {"plaquette", "plaquette"}, {"seconds", "seconds"}};
  FILE *out = layout->out;
  const int indent = layout->name_width + 1 + LABEL_WIDTH, width = full_width(layout);
  const int count = layout->record_count, first = count - records_shown(layout, width);
  fprintf(out, "%*s", indent + 1 + VALUE_WIDTH, "latest");
  if (first < count)
    fprintf(out, " since trajectory %.0f", number_of(layout->records[first], "trajectory"));
  for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
    fprintf(out, "\n%-*s", indent, rows[row][0]);
    put_series(layout, NULL, rows[row][1], width);
  }
  fprintf(out, "\n%-*s", indent + 2 + VALUE_WIDTH, "rejections");
  for (int i = first; i < count; i++)
    fputc(json_true(json_get(layout->records[i], "accepted")) ? '.' : 'x', out);
  fputc('\n', out);
}

/* Prints a row for each measure of a term, with the trajectories lined up under those of dH. */
static void put_term_tall(const struct layout *layout, const struct json *term) {
  for (int i = 0; i < MEASURE_COUNT; i++) {
    put_name(layout, i == 0 ? json_key(term) : "");
    fprintf(layout->out, " %-*s", LABEL_WIDTH, MEASURES[i].label);
    put_series(layout, json_key(term), MEASURES[i].key, full_width(layout));
    fputc('\n', layout->out);
  }
}

/* Prints all measures of a term in one row, or the heading of such rows if `term` is NULL. */
static void put_term_flat(const struct layout *layout, const struct json *term) {
  const int width =
      MAX((layout->columns - layout->name_width) / MEASURE_COUNT - VALUE_WIDTH - 2, 0);
  put_name(layout, term ? json_key(term) : "term");
  for (int i = 0; i < MEASURE_COUNT; i++) {
    if (term)
      put_series(layout, json_key(term), MEASURES[i].key, width);
    else
      fprintf(layout->out, " %*s ", VALUE_WIDTH, MEASURES[i].label);
    fprintf(layout->out, "%*s", term ? width - records_shown(layout, width) : width, "");
  }
  fputc('\n', layout->out);
}

static enum rank rank_of(const struct layout *layout, const struct json *term) {
  if (strchr(json_key(term), ':')) /* as in stout:0 or hisq:0 */
    return RANK_GROUP;
  /* The counts of forces.stats start again with the daemon, and those of a record stay. */
  if (number_of(term_in(latest_record(layout), json_key(term)), "count") > 0)
    return RANK_KICKED_LATELY;
  return is_unkicked(term) ? RANK_NEVER_KICKED : RANK_KICKED_ONCE;
}

static void order_terms(struct layout *layout, const struct json *terms) {
  for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
    if (rank == RANK_NEVER_KICKED)
      layout->kicked_count = layout->term_count;
    EACH_JSON (term, terms)
      if (rank_of(layout, term) == rank && layout->term_count < MAX_FORCES)
        layout->terms[layout->term_count++] = term;
  }
}

static void put_terms(const struct layout *layout, int rows) {
  const int count = layout->term_count;
  const bool tall = count * MEASURE_COUNT <= rows;
  if (!tall && rows-- > 1)
    put_term_flat(layout, NULL);
  for (int i = 0; i < count && i < rows; i++) {
    /* The line that counts the hidden terms must not displace the last force that is kicked. */
    if (i + 1 == rows && rows < count && rows != layout->kicked_count)
      fprintf(layout->out, "and %d more terms\n", count - i);
    else
      (tall ? put_term_tall : put_term_flat)(layout, layout->terms[i]);
  }
}

/* Prints the latest kicks, the only figures that move within a trajectory, on up to `rows` rows.
 * Returns how many rows it took. If `out` is NULL it only counts. */
static int put_latest_forces(FILE *out, const struct layout *layout, int rows) {
  int taken = 0, column = 0;
  for (int i = 0; i < layout->term_count && rows > 0; i++) {
    const struct json *term = layout->terms[i];
    if (is_unkicked(term))
      continue;
    char item[sizeof(struct printable) + VALUE_WIDTH + 4];
    const int width = snprintf(item, sizeof item, " %s %.4g", printable_of(json_key(term)).text,
                               number_of(term, "l2"));
    const char *lead = taken == 0 ? "force now " : ",";
    if (taken == 0 || (column + width + 2 > layout->columns && taken < rows)) {
      lead = taken++ == 0 ? lead : ",\n          ";
      column = LABEL_WIDTH - 1;
    }
    column += width + 1;
    if (out)
      fprintf(out, "%s%s", lead, item);
  }
  if (out && taken > 0)
    fputc('\n', out);
  return taken;
}

static void put_warnings(FILE *out, const struct json *warnings, int rows) {
  int left = json_count(warnings);
  EACH_JSON (warning, warnings)
    if (left-- <= rows)
      fprintf(out, "warning: %s\n", printable_of(json_string(warning)).text);
}

static void put_body(FILE *out, const struct dashboard *dashboard, struct window window) {
  const struct json *terms = json_get(dashboard->forces, "terms");
  const struct json *warnings = json_get(dashboard->status, "warnings");
  struct layout layout = {
      .out = out, .columns = window.columns, .name_width = MIN(longest_key(terms), MAX_NAME_WIDTH)};
  for (const struct json *record = json_first(dashboard->records);
       record && layout.record_count < DASHBOARD_RECORDS; record = json_next(record))
    layout.records[layout.record_count++] = record;
  put_chain(&layout);
  order_terms(&layout, terms);

  /* Rows go to the latest warning, to each force that is kicked and their heading, to the latest
   * kicks, to the other terms, and then to all else. */
  const int rows = window.rows - HEAD_ROWS - CHAIN_ROWS, least = MIN(json_count(warnings), 1);
  const int now_rows = put_latest_forces(NULL, &layout, rows - least - layout.kicked_count - 1);
  const int warning_rows =
      MIN(json_count(warnings), MAX(rows - now_rows - layout.term_count - 1, least));
  put_terms(&layout, rows - warning_rows - now_rows);
  put_latest_forces(out, &layout, now_rows);
  put_warnings(out, warnings, warning_rows);
}

char *dashboard_text(const struct dashboard *dashboard, struct window window) {
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out)
    return NULL;
  put_head(out, dashboard, window.columns);
  if (dashboard->status)
    put_body(out, dashboard, window);
  fclose(out);
  return text;
}
