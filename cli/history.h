/* Defines `hmcctl history` and `hmcctl spikes`, and helps other commands to ask for records and to
 * read them. */
#pragma once

#include "cli/commands.h"

/* Returns the parameters of a history query. */
struct json *history_range(int from, int to);

/* Says whether md.end dictated the decision, in place of the Metropolis test. */
bool history_is_forced(const struct json *record);

/* Returns "accepted", "rejected" or "warm-up", or "forced" or "vetoed" if md.end dictated it. */
const char *history_decision(const struct json *record);
