/* `hmcctl tune`: shows what hmc.tune proposes, and may write it or put it in force. */
#ifndef HMCD_CLI_TUNE_H
#define HMCD_CLI_TUNE_H

#include "cli/commands.h"

enum status tune_prepare(struct invocation *invocation, struct error *error);
enum rpc_code tune_command(struct invocation *invocation, struct error *error);

#endif
