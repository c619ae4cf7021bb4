#include "cli/commands.h"

#include "cli/files.h"
#include "cli/fork.h"
#include "cli/history.h"
#include "cli/init.h"
#include "cli/jobs.h"
#include "cli/metrics.h"
#include "cli/proxy.h"
#include "cli/replay.h"
#include "cli/report.h"
#include "cli/status.h"
#include "cli/text.h"
#include "cli/top.h"
#include "cli/tune.h"
#include "cli/verify.h"
#include "cli/watch.h"
#include "proto/ensemble/ensemble_keys.h"

#include <limits.h>
#include <string.h>

static void print_stopped(const struct json *result) {
  (void)result;
  puts("stopped");
}

enum status command_settings(const struct invocation *invocation, struct json **settings,
                             struct error *error) {
  const char *text = invocation->settings;
  *settings = NULL;
  if (!text)
    return STATUS_OK;
  TRY(error_prefix(error, json_parse(text, strlen(text), settings, error), "--settings"));
  if (json_kind(*settings) == JSON_OBJECT)
    return STATUS_OK;
  json_free(*settings);
  return error_set(error, STATUS_INPUT, "--settings: expected an object");
}

void command_show(const struct invocation *invocation, struct json *result,
                  void (*print)(const struct json *)) {
  if (result)
    (invocation->json ? text_print_json : print)(result);
  json_free(result);
}

static bool is_instant(const char *name) {
  enum method method;
  return method_find(name, &method, &(struct error){""}) == STATUS_OK &&
         METHODS[method].kind == QUERY && method != METHOD_JOB_WAIT;
}

enum rpc_code command_call(struct invocation *invocation, const char *method,
                           void (*print)(const struct json *), struct error *error) {
  struct json *result;
  const int id = connection_send(&invocation->connection, method, json_copy(invocation->params));
  if (is_instant(method) && !connection_wait(&invocation->connection, id, PATIENCE_MILLISECONDS))
    fputs("hmcctl: warning: the daemon does not answer; rank 0 may be stopped or suspended\n",
          stderr);
  const enum rpc_code code = connection_receive(&invocation->connection, id, &result, error);
  command_show(invocation, result, print);
  return code;
}

static enum status call_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->argument_count < 2)
    return STATUS_OK;
  const char *text = invocation->arguments[1];
  json_free(invocation->params);
  return error_prefix(error, json_parse(text, strlen(text), &invocation->params, error), "PARAMS");
}

static enum rpc_code call_command(struct invocation *invocation, struct error *error) {
  return command_call(invocation, invocation->arguments[0], text_print_json, error);
}

static enum rpc_code stop_command(struct invocation *invocation, struct error *error) {
  struct json *result;
  enum rpc_code code = connection_call(&invocation->connection, "shutdown", NULL, &result, error);
  if (code == RPC_OK && (code = connection_await_exit(&invocation->connection, error)) != RPC_OK) {
    error_prefix(error, STATUS_SYSTEM, "the daemon is stopping, but may not have gone yet");
    json_free(result);
    return code;
  }
  command_show(invocation, result, print_stopped);
  return code;
}

static enum rpc_code help_command(struct invocation *invocation, struct error *error) {
  if (invocation->argument_count == 0) {
    for (int method = 0; method < METHOD_COUNT; method++)
      printf("%-19s %s\n", METHODS[method].name, METHODS[method].summary);
    return RPC_OK;
  }
  if (strcmp(invocation->arguments[0], "ensemble") == 0) {
    schema_help(&ENSEMBLE_TYPE, 0, stdout);
    return RPC_OK;
  }
  enum method method;
  if (method_find(invocation->arguments[0], &method, error) != STATUS_OK)
    return RPC_UNKNOWN_METHOD;
  method_help(method, stdout);
  return RPC_OK;
}

const struct command COMMANDS[] = {
    {"status", status_command, .needs = NEEDS_DAEMON},
    {"top", top_command, .needs = NEEDS_DAEMON},
    {"forces", forces_command, forces_prepare, .needs = NEEDS_DAEMON, .flags = "L"},
    {"metrics", metrics_command, metrics_prepare, .needs = NEEDS_ADDRESS, .flags = "L"},
    {"history", history_command, history_prepare, .needs = NEEDS_DAEMON_OR_FILES, .flags = "FTLG"},
    {"watch", watch_command, watch_prepare, .max_arguments = INT_MAX, .needs = NEEDS_DAEMON},
    {"run", run_command, run_prepare, .needs = NEEDS_DAEMON, .flags = "uak"},
    {"jobs", jobs_command, .needs = NEEDS_DAEMON},
    {"wait", wait_command, job_prepare, .min_arguments = 1, .max_arguments = 1,
     .needs = NEEDS_DAEMON},
    {"cancel", cancel_command, job_prepare, .min_arguments = 1, .max_arguments = 1,
     .needs = NEEDS_DAEMON},
    {"replay", replay_command, replay_prepare, .min_arguments = 1, .max_arguments = 1,
     .needs = NEEDS_DAEMON, .flags = "SR"},
    {"tune", tune_command, tune_prepare, .needs = NEEDS_DAEMON, .flags = "nAo"},
    {"stop", stop_command, .needs = NEEDS_DAEMON},
    {"call", call_command, call_prepare, .min_arguments = 1, .max_arguments = 2,
     .needs = NEEDS_DAEMON},
    {"proxy", proxy_command, .needs = NEEDS_DAEMON},
    {"report", report_command, .needs = NEEDS_FILES, .flags = "oc"},
    {"spikes", spikes_command, .max_arguments = 1},
    {"fork", fork_command, .min_arguments = 2, .max_arguments = 3, .needs = NEEDS_FILES,
     .flags = "Sr"},
    {"init", init_command, .min_arguments = 1, .max_arguments = 2, .flags = "Srx"},
    {"verify", verify_command, verify_prepare, .max_arguments = INT_MAX, .flags = "ixm"},
    {"convert", convert_command, .min_arguments = 2, .max_arguments = 2, .flags = "ixfpetlO"},
    {"help", help_command, .max_arguments = 1},
    {0}};
