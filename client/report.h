/* `hmcctl report`: hands over to the Python package's hmcd.report. */
#ifndef HMCD_CLIENT_REPORT_H
#define HMCD_CLIENT_REPORT_H

#include "client/commands.h"

/* Returns only after a failure. */
enum rpc_code report_command(struct invocation *invocation, struct error *error);

#endif
