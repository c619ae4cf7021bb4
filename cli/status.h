/* What the daemon is doing: `hmcctl status` and `forces`. */
#ifndef HMCD_CLI_STATUS_H
#define HMCD_CLI_STATUS_H

#include "cli/commands.h"

/* Turns --last into the parameters of forces.stats. */
enum status forces_prepare(struct invocation *invocation, struct error *error);

/* The rows that a status shares with the result of hmc.run. */
void status_print_standing(const struct json *result);

/* Such as "running hmc.run until 9, 2 more queued", without a newline. */
void status_put_state(FILE *out, const struct json *status);

#endif
