/* `hmcctl fork`: a new run directory that starts from stored links of another. */
#ifndef HMCD_CLIENT_FORK_H
#define HMCD_CLIENT_FORK_H

#include "client/commands.h"

enum rpc_code fork_command(struct invocation *invocation, struct error *error);

#endif
