/* `hmcctl watch`: notifications, as lines of JSON. */
#ifndef HMCD_CLI_WATCH_H
#define HMCD_CLI_WATCH_H

#include "cli/commands.h"

enum status watch_prepare(struct invocation *invocation, struct error *error);
enum rpc_code watch_command(struct invocation *invocation, struct error *error);

#endif
