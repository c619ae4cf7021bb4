/* `hmcctl verify`: gauge files by themselves, and a run's configurations against its history. */
#ifndef HMCD_CLI_VERIFY_H
#define HMCD_CLI_VERIFY_H

#include "cli/commands.h"

enum status verify_prepare(struct invocation *invocation, struct error *error);
enum rpc_code verify_command(struct invocation *invocation, struct error *error);

#endif
