/* `hmcctl proxy`: the daemon's socket on standard input and output. */
#ifndef HMCD_CLI_PROXY_H
#define HMCD_CLI_PROXY_H

#include "cli/commands.h"

enum rpc_code proxy_command(struct invocation *invocation, struct error *error);

#endif
