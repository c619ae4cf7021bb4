/* `hmcctl top` polls the daemon and keeps a dashboard up to date. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/dashboard.h"
#include "cli/screen.h"
#include "cli/show.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { REFRESH_MILLISECONDS = 500 };

struct top {
  struct connection *connection;
  struct screen *screen; /* NULL for a single frame */
  struct dashboard dashboard;
  int fetched; /* the last trajectory whose record has been fetched */
};

static void draw(const struct top *top) {
  const struct window window = terminal_window();
  char *text = dashboard_text(&top->dashboard, window);
  if (text)
    screen_show(top->screen, text, window);
  free(text);
}

/* Waits for a reply, and meanwhile handles keys and resizing, since a daemon or a tunnel may hang.
 */
static enum rpc_code receive(struct top *top, int id, struct json **result, struct error *error) {
  const double start = monotonic_seconds();
  while (top->screen && !connection_wait(top->connection, id, 0)) {
    if (top->screen->quit)
      return RPC_CANCELLED;
    top->dashboard.silence = monotonic_seconds() - start;
    draw(top);
    screen_wait(top->screen, top->connection->socket, REFRESH_MILLISECONDS);
  }
  top->dashboard.silence = 0;
  return connection_receive(top->connection, id, result, error);
}

static enum rpc_code fetch_records(struct top *top, int latest, struct error *error) {
  struct json *records = top->dashboard.records;
  enum rpc_code code = RPC_OK;
  while (code == RPC_OK && top->fetched < latest) {
    struct json *range = history_range(MAX(top->fetched, latest - DASHBOARD_RECORDS) + 1, latest);
    struct json *page = NULL;
    code = receive(top, connection_send(top->connection, "history", range), &page, error);
    /* Every record has the empty key, so that json_take() removes the oldest. */
    EACH_JSON (record, json_get(page, "records"))
      json_put(records, "", json_copy(record));
    while (json_count(records) > DASHBOARD_RECORDS)
      json_free(json_take(records, ""));
    top->fetched = json_get(page, "next") ? json_int(json_get(page, "next")) - 1 : latest;
    json_free(page);
  }
  return code;
}

static enum rpc_code refresh(struct top *top, struct error *error) {
  const int status_id = connection_send(top->connection, "status", NULL);
  const int forces_id = connection_send(top->connection, "forces.stats", NULL);
  struct json *status = NULL, *forces = NULL;
  enum rpc_code code = receive(top, status_id, &status, error);
  if (code == RPC_OK)
    code = receive(top, forces_id, &forces, error);
  if (code == RPC_OK)
    code = fetch_records(top, json_int(json_get(status, "trajectory")), error);
  json_free(top->dashboard.status);
  json_free(top->dashboard.forces);
  top->dashboard.status = status;
  top->dashboard.forces = forces;
  return code;
}

static enum rpc_code show_live(struct top *top, struct error *error) {
  struct screen screen;
  if (screen_open(&screen, error) != STATUS_OK)
    return RPC_SYSTEM;
  top->screen = &screen;
  enum rpc_code code = RPC_OK;
  while (!screen.quit && (code = refresh(top, error)) == RPC_OK) {
    const double due = monotonic_seconds() + REFRESH_MILLISECONDS / 1e3;
    for (int left; !screen.quit && (left = (int)(1e3 * (due - monotonic_seconds()))) > 0;) {
      draw(top);
      screen_wait(&screen, -1, left);
    }
  }
  /* Ctrl-C also kills the tunnel, whose end may be seen first. So look for a pending signal. */
  screen_wait(&screen, -1, 0);
  screen_close(&screen);
  top->screen = NULL;
  if (top->connection->hung_up)
    error_set(error, STATUS_SYSTEM, "the daemon has gone; it was last seen at trajectory %d",
              top->fetched);
  return screen.quit ? RPC_OK : code;
}

static void print_frame(const struct dashboard *dashboard) {
  char *text = dashboard_text(dashboard, (struct window){INT_MAX, terminal_window().columns});
  for (const char *line = text; line && *line; line = strchr(line, '\n') + 1) {
    terminal_put_line(stdout, line, INT_MAX);
    putchar('\n');
  }
  free(text);
}

static void print_json_frame(const struct dashboard *dashboard) {
  struct json *frame = json_object();
  json_put(frame, "status", json_copy(dashboard->status));
  json_put(frame, "terms", json_copy(json_get(dashboard->forces, "terms")));
  struct json *records = json_put(frame, "records", json_array());
  EACH_JSON (record, dashboard->records)
    json_put(records, NULL, json_copy(record));
  show_json_line(frame);
  json_free(frame);
}

static enum rpc_code top_command(struct invocation *invocation, struct error *error) {
  setlocale(LC_CTYPE, ""); /* only this category, so that numbers keep their decimal point */
  struct top top = {.connection = &invocation->connection, .dashboard.records = json_object()};
  enum rpc_code code;
  if (!invocation->json && terminal_is_capable())
    code = show_live(&top, error);
  else if ((code = refresh(&top, error)) == RPC_OK)
    (invocation->json ? print_json_frame : print_frame)(&top.dashboard);
  json_free(top.dashboard.status);
  json_free(top.dashboard.forces);
  json_free(top.dashboard.records);
  return code;
}

const struct command TOP_COMMAND = {"top", "show progress, dH, forces and warnings live; q leaves",
                                    NEEDS_DAEMON, .run = top_command};
