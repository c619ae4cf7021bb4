/* Lays out the text of `hmcctl top` from the daemon's answers. It does no I/O. */
#pragma once

#include "cli/terminal.h"
#include "proto/json/json.h"

struct dashboard {
  struct json *status, *forces; /* the answers to status and forces.stats */
  struct json *records;         /* the latest records, oldest first */
  double silence;               /* seconds for which an answer is overdue */
};

/* A sparkline shows at most this many records. */
enum { DASHBOARD_RECORDS = 240 };

/* Returns lines that are arranged for `window` but not yet cut to it, or NULL if memory runs out.
 * The caller frees them. */
char *dashboard_text(const struct dashboard *dashboard, struct window window);
