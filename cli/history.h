/* `hmcctl history`: the trajectory records, from the daemon or from its file. */
#ifndef HMCD_CLI_HISTORY_H
#define HMCD_CLI_HISTORY_H

#include "cli/commands.h"

/* The parameters of the history query. */
struct json *history_range(int from, int to);

/* Whether md.end dictated the decision, in place of the Metropolis test. */
bool history_is_forced(const struct json *record);

/* "accepted", "rejected" or "warm-up"; if dictated, "forced" or "vetoed". */
const char *history_decision(const struct json *record);

#endif
