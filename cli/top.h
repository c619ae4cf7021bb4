/* `hmcctl top`: keeps a view of the daemon up to date. */
#ifndef HMCD_CLI_TOP_H
#define HMCD_CLI_TOP_H

#include "cli/commands.h"

enum rpc_code top_command(struct invocation *invocation, struct error *error);

#endif
