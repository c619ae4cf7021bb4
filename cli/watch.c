/* `hmcctl watch` prints notifications as lines of JSON. */
#include "cli/commands.h"
#include "cli/show.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* Returns false if the reader of the output leaves first, as `head` does. */
static bool await_notification(struct connection *connection) {
  struct pollfd ends[] = {{.fd = connection->socket, .events = POLLIN}, {.fd = STDOUT_FILENO}};
  while (!connection_wait(connection, NOTIFICATION, 0))
    if (fflush(stdout) != 0 || poll(ends, 2, -1) < 0 || ends[1].revents)
      return false;
  return !ferror(stdout);
}

/* A daemon that stops in order removes its socket and endpoint.json before it hangs up. */
static bool has_left_files(const struct address *address) {
  if (address->socket)
    return access(address->socket, F_OK) == 0;
  return address_read_endpoint(address, &(struct endpoint){0}, &(struct error){""}) == STATUS_OK;
}

/* Succeeds if the daemon hung up because it stopped in order. */
static enum status explain_hang_up(struct connection *connection, struct address address,
                                   struct error *error) {
  /* A transport of the user's own may lead to files that this host does not see. */
  const bool remote = address.via && !via_is_shorthand(address.via);
  /* The files are looked at first, since a restarted daemon removes them. */
  const bool left_files = !remote && has_left_files(&address);
  connection_close(connection);
  address.wait = 0;
  struct json *status = NULL;
  const bool answers = connection_open(connection, &address, error) == RPC_OK &&
                       connection_call(connection, "status", NULL, &status, error) == RPC_OK;
  json_free(status);
  if (answers)
    return error_set(error, STATUS_SYSTEM,
                     "the daemon ended the subscription, since it was read too slowly");
  if (left_files || (remote && strstr(error->message, strerror(ECONNREFUSED))))
    return error_set(error, STATUS_SYSTEM,
                     "the daemon died: it was killed, crashed or stalled; see its log");
  return STATUS_OK;
}

/* Subscribes to the user's topics, and also to `stop`, which tells of a failure. */
static enum rpc_code subscribe(struct invocation *invocation, bool *shows_stop,
                               struct error *error) {
  struct connection *connection = &invocation->connection;
  struct json *asked = json_object(), *chosen, *result;
  if (invocation->argument_count > 0)
    json_put(asked, "topics", json_array());
  for (int i = 0; i < invocation->argument_count; i++)
    json_put_string(json_get(asked, "topics"), NULL, invocation->arguments[i]);
  enum rpc_code code = connection_call(connection, "subscribe", asked, &chosen, error);
  if (code != RPC_OK)
    return code;
  struct json *topics = json_get(chosen, "topics");
  EACH_JSON (topic, topics)
    *shows_stop |= strcmp(json_string(topic), TOPIC_NAMES[TOPIC_STOP]) == 0;
  json_put_string(topics, NULL, TOPIC_NAMES[TOPIC_STOP]);
  code = connection_call(connection, "subscribe", chosen, &result, error);
  json_free(result);
  return connection->hung_up ? RPC_OK : code;
}

static enum rpc_code watch_command(struct invocation *invocation, struct error *error) {
  struct connection *connection = &invocation->connection;
  struct json *message;
  bool shows_stop = false, failed = false;
  enum rpc_code code = subscribe(invocation, &shows_stop, error);
  if (code != RPC_OK)
    return code;
  while (code == RPC_OK && await_notification(connection)) {
    code = connection_receive(connection, NOTIFICATION, &message, error);
    const bool stops =
        strcmp(json_string(json_get(message, "method")), TOPIC_NAMES[TOPIC_STOP]) == 0;
    const char *failure = json_string(json_get(json_get(message, "params"), "failure"));
    failed = stops && failure[0];
    if (failed)
      code = rpc_code_of(error_set(error, STATUS_SYSTEM, "the daemon failed: %s", failure));
    if (!stops || shows_stop)
      command_show(invocation, message, show_json_line);
    else
      json_free(message);
  }
  if (failed || !connection->hung_up)
    return code;
  return rpc_code_of(explain_hang_up(connection, invocation->address, error));
}

const struct command WATCH_COMMAND = {"watch [TOPIC]...",
                                      "print notifications as JSON: by default force, trajectory "
                                      "and job, and on request saved and stop",
                                      NEEDS_DAEMON, .run = watch_command};
