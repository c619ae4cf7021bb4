/* `hmcctl fork`: a new run directory that starts from stored links of another. */
#ifndef HMCD_CLI_FORK_H
#define HMCD_CLI_FORK_H

#include "cli/commands.h"

enum rpc_code fork_command(struct invocation *invocation, struct error *error);

#endif
