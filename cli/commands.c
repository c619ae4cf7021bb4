#include "cli/commands.h"

#include "cli/show.h"
#include "core/model/ensemble_keys.h"
#include "proto/ensemble/ensemble_file.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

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

/* The seed has 48 bits, so that no JSON tool rounds it. */
static enum status draw_seed(struct json *file, struct error *error) {
  uint64_t bits;
  if (getentropy(&bits, sizeof bits) != 0)
    return error_set(error, STATUS_SYSTEM, "cannot draw a seed: %s", strerror(errno));
  json_put_integer(file, "seed", (int64_t)(bits >> 16));
  return STATUS_OK;
}

enum status ensemble_customise(struct json *file, const struct invocation *invocation,
                               struct error *error) {
  json_free(json_take(file, "seed"));
  struct json *settings;
  TRY(command_settings(invocation, &settings, error));
  const enum status status = ensemble_merge(file, settings, error);
  json_free(settings);
  TRY(error_prefix(error, status, "--settings"));
  if (!invocation->seed)
    return json_get(file, "seed") ? STATUS_OK : draw_seed(file, error);
  if (json_get(file, "seed"))
    return error_set(error, STATUS_INPUT, "both --seed and --settings give a seed");
  json_put_string(file, "seed", invocation->seed);
  return STATUS_OK;
}

enum status ensemble_validate(const struct json *file, struct ensemble *ensemble,
                              struct error *error) {
  struct json *copy = json_copy(file);
  const enum status status = ensemble_read(copy, ensemble, error);
  json_free(copy);
  return status;
}

void command_show(const struct invocation *invocation, struct json *result,
                  void (*print)(const struct json *)) {
  if (result)
    (invocation->json ? show_json_line : print)(result);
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
  return command_call(invocation, invocation->arguments[0], show_json_line, error);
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

const struct command STOP_COMMAND = {"stop", "shut down after this trajectory, and wait for that",
                                     NEEDS_DAEMON, .run = stop_command};

const struct command CALL_COMMAND = {"call METHOD [PARAMS]",
                                     "call any method with JSON parameters, and print JSON",
                                     NEEDS_DAEMON, .prepare = call_prepare, .run = call_command};

const struct command HELP_COMMAND = {"help [METHOD|ensemble]",
                                     "list the methods, or the keys of one or of an ensemble",
                                     NEEDS_NOTHING, .run = help_command};
