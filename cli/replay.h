/* `hmcctl replay`: a summary of hmc.replay. */
#ifndef HMCD_CLI_REPLAY_H
#define HMCD_CLI_REPLAY_H

#include "cli/commands.h"

enum status replay_prepare(struct invocation *invocation, struct error *error);
enum rpc_code replay_command(struct invocation *invocation, struct error *error);

#endif
