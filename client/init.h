/* `hmcctl init`: an ensemble file to start from. */
#ifndef HMCD_CLIENT_INIT_H
#define HMCD_CLIENT_INIT_H

#include "client/commands.h"

enum rpc_code init_command(struct invocation *invocation, struct error *error);

#endif
