/* The layout of `hmcctl top`. */
#ifndef HMCD_CLI_DASHBOARD_H
#define HMCD_CLI_DASHBOARD_H

#include "cli/terminal.h"
#include "proto/json/json.h"

struct dashboard {
  struct json *status, *forces; /* the answers to status and forces.stats */
  struct json *records;         /* the latest ones, oldest first */
  double silence;               /* seconds for which an answer is overdue */
};

/* The most records that a sparkline shows. */
enum { DASHBOARD_RECORDS = 240 };

/* Lines to free(), arranged for `window` but not yet cut to it. NULL if memory runs out. */
char *dashboard_text(const struct dashboard *dashboard, struct window window);

#endif
