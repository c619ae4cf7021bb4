#include "cli/connection.h"

#include "base/clock.h"
#include "proto/json/limits.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, RETRY_MICROSECONDS = 100000 };

enum rpc_code connection_read_error(const struct json *failure, struct error *error) {
  const enum rpc_code code = json_int(json_get(failure, "code"));
  error_set(error, STATUS_INPUT, "%s",
            code ? json_string(json_get(failure, "message")) : "the reply is not JSON-RPC");
  return code ? code : RPC_PARSE_ERROR;
}

static void refuse_text(struct connection *connection, const char *text, size_t length) {
  connection->code = RPC_SYSTEM;
  error_set(&connection->failure, STATUS_SYSTEM, "%s sent something that is not hmcd's: %.*s",
            connection->tunnel.pid ? "the transport" : "the socket",
            length < 200 ? (int)length : 200, text);
}

static void take_message(struct connection *connection, const char *line, size_t length) {
  struct json *message = json_of(line, length);
  const struct json *id = json_get(message, "id"), *failure = json_get(message, "error");
  if (id ? json_kind(id) == JSON_NUMBER && (failure || json_get(message, "result"))
         : json_get(message, "method") != NULL) {
    json_put(connection->inbox, numeral_of(json_int(id)).text, message);
    return;
  }
  if (failure) /* an error without an id ends the connection, as for one client too many */
    connection->code = connection_read_error(failure, &connection->failure);
  else
    refuse_text(connection, line, length);
  json_free(message);
}

static void note_end(struct connection *connection) {
  connection->code = RPC_SYSTEM;
  shutdown(connection->socket, SHUT_RDWR);
  connection->hung_up = tunnel_finish(&connection->tunnel, &connection->failure) == STATUS_OK;
  if (connection->hung_up)
    error_set(&connection->failure, STATUS_SYSTEM,
              "the daemon closed the connection without an answer");
}

static void read_some(struct connection *connection) {
  char *start = connection->length < MAX_UNREAD_BYTES
                    ? realloc(connection->partial, connection->length + READ_BYTES)
                    : NULL;
  if (!start) {
    connection->code = rpc_code_of(
        error_set(&connection->failure, STATUS_SYSTEM, "the reply is too large to be read"));
    return;
  }
  connection->partial = start;
  char *unseen = start + connection->length;
  const ssize_t count = read(connection->socket, unseen, READ_BYTES);
  if (count <= 0) {
    if (count == 0 || errno != EINTR)
      note_end(connection);
    return;
  }
  const char *end = unseen + count;
  for (char *newline;
       connection->code == RPC_OK && (newline = memchr(unseen, '\n', (size_t)(end - unseen)));
       start = unseen = newline + 1)
    take_message(connection, start, (size_t)(newline - start));
  connection->length = (size_t)(end - start);
  if (start != connection->partial)
    memmove(connection->partial, start, connection->length);
}

static bool is_settled(const struct connection *connection, int id) {
  return connection->code != RPC_OK || json_get(connection->inbox, numeral_of(id).text);
}

/* A failure shows in connection_receive(), with the daemon's reason if it gave one. */
int connection_send(struct connection *connection, const char *method, struct json *params) {
  struct json *call = json_object();
  json_put_string(call, "jsonrpc", "2.0");
  json_put_integer(call, "id", ++connection->last_id);
  json_put_string(call, "method", method);
  json_put(call, "params", params);
  char *text = json_print_and_free(call);
  if (!text || dprintf(connection->socket, "%s\n", text) < 0)
    shutdown(connection->socket, SHUT_WR);
  free(text);
  return connection->last_id;
}

bool connection_wait(struct connection *connection, int id, int milliseconds) {
  struct pollfd socket = {.fd = connection->socket, .events = POLLIN};
  while (!is_settled(connection, id) && poll(&socket, 1, milliseconds) > 0)
    read_some(connection);
  return is_settled(connection, id);
}

enum rpc_code connection_receive(struct connection *connection, int id, struct json **result,
                                 struct error *error) {
  while (!is_settled(connection, id))
    read_some(connection);
  struct json *message = *result = json_take(connection->inbox, numeral_of(id).text);
  if (!message) {
    *error = connection->failure;
    return connection->code;
  }
  if (id == NOTIFICATION)
    return RPC_OK;
  *result = json_take(message, "result");
  const enum rpc_code code =
      *result ? RPC_OK : connection_read_error(json_get(message, "error"), error);
  json_free(message);
  return code;
}

enum rpc_code connection_call(struct connection *connection, const char *method,
                              struct json *params, struct json **result, struct error *error) {
  return connection_receive(connection, connection_send(connection, method, params), result, error);
}

enum rpc_code connection_await_exit(struct connection *connection, struct error *error) {
  while (connection->code == RPC_OK)
    read_some(connection);
  *error = connection->failure;
  return connection->hung_up ? RPC_OK : connection->code;
}

void connection_close(struct connection *connection) {
  if (!connection->open)
    return;
  close(connection->socket);
  tunnel_finish(&connection->tunnel, &connection->failure);
  free(connection->partial);
  json_free(connection->inbox);
  *connection = (struct connection){0};
}

static enum rpc_code begin(struct connection *connection, enum status connected) {
  if (connected != STATUS_OK)
    return RPC_SYSTEM;
  connection->open = true;
  connection->inbox = json_object();
  return RPC_OK;
}

static enum rpc_code open_tunnel(struct connection *connection, const struct address *address,
                                 const struct endpoint *endpoint, struct error *error) {
  enum rpc_code code = begin(
      connection, tunnel_start(&connection->tunnel, address, endpoint, &connection->socket, error));
  /* Only an answer shows that the daemon is at the other end. */
  struct json *answer = NULL;
  if (code == RPC_OK)
    code = connection_call(connection, "status", NULL, &answer, error);
  json_free(answer);
  if (connection->hung_up)
    error_set(error, STATUS_SYSTEM, "the transport %s ended without an answer from the daemon",
              connection->tunnel.name);
  if (code != RPC_OK)
    connection_close(connection);
  return code;
}

/* Connects by --via slurm or ssh. A daemon listens before it writes endpoint.json, so one login for
 * each endpoint is enough. */
static enum rpc_code open_shorthand(struct connection *connection, const struct address *address,
                                    struct endpoint *tried, struct error *error) {
  struct endpoint endpoint;
  if (address_read_endpoint(address, &endpoint, error) != STATUS_OK) {
    tried->pid = -1;
    return RPC_SYSTEM;
  }
  if (endpoint.pid == tried->pid && strcmp(endpoint.host, tried->host) == 0 &&
      strcmp(endpoint.job, tried->job) == 0)
    return RPC_SYSTEM;
  *tried = endpoint;
  return open_tunnel(connection, address, &endpoint, error);
}

enum rpc_code connection_open(struct connection *connection, const struct address *address,
                              struct error *error) {
  *connection = (struct connection){0};
  if (address->via && !via_is_shorthand(address->via))
    return open_tunnel(connection, address, NULL, error);
  struct endpoint tried = {.pid = -1};
  for (const double deadline = monotonic_seconds() + address->wait;; usleep(RETRY_MICROSECONDS)) {
    const enum rpc_code code =
        address->via ? open_shorthand(connection, address, &tried, error)
                     : begin(connection, address_connect(address, &connection->socket, error));
    if (code == RPC_OK || monotonic_seconds() >= deadline)
      return code;
  }
}
