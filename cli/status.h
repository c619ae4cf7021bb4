/* Defines `hmcctl status` and `hmcctl forces`, and the parts of them that other commands use. */
#pragma once

#include "cli/commands.h"

/* Turns --last into the parameters of forces.stats. */
enum status forces_prepare(struct invocation *invocation, struct error *error);

/* Prints the rows that a status shares with the result of hmc.run. */
void status_print_standing(const struct json *result);

/* Prints the state without a newline, such as "running hmc.run until 9, 2 more queued". */
void status_put_state(FILE *out, const struct json *status);
