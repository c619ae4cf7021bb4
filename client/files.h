/* hmcctl's commands on gauge files, which need no daemon. */
#ifndef HMCD_CLIENT_FILES_H
#define HMCD_CLIENT_FILES_H

#include "client/commands.h"

enum rpc_code verify_command(struct invocation *invocation, struct error *error);
enum rpc_code convert_command(struct invocation *invocation, struct error *error);

#endif
