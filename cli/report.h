/* `hmcctl report`: hands over to the Python package's hmcd.report. */
#ifndef HMCD_CLI_REPORT_H
#define HMCD_CLI_REPORT_H

#include "cli/commands.h"

/* Returns only after a failure. */
enum rpc_code report_command(struct invocation *invocation, struct error *error);

#endif
