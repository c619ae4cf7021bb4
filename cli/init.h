/* `hmcctl init`: an ensemble file to start from. */
#ifndef HMCD_CLI_INIT_H
#define HMCD_CLI_INIT_H

#include "cli/commands.h"

enum rpc_code init_command(struct invocation *invocation, struct error *error);

#endif
