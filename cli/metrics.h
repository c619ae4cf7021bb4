/* `hmcctl metrics`: a run's state for Prometheus. It sends only queries. */
#ifndef HMCD_CLI_METRICS_H
#define HMCD_CLI_METRICS_H

#include "cli/commands.h"

enum status metrics_prepare(struct invocation *invocation, struct error *error);

/* Without a daemon it fails, but still prints that there is none. */
enum rpc_code metrics_command(struct invocation *invocation, struct error *error);

#endif
