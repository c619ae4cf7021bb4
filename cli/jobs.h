/* hmcctl's commands that start jobs, list them, wait for them and cancel them. */
#ifndef HMCD_CLI_JOBS_H
#define HMCD_CLI_JOBS_H

#include "cli/commands.h"

enum status run_prepare(struct invocation *invocation, struct error *error);
enum rpc_code run_command(struct invocation *invocation, struct error *error);

enum rpc_code jobs_command(struct invocation *invocation, struct error *error);

/* For the two commands below. */
enum status job_prepare(struct invocation *invocation, struct error *error);
enum rpc_code wait_command(struct invocation *invocation, struct error *error);
enum rpc_code cancel_command(struct invocation *invocation, struct error *error);

#endif
