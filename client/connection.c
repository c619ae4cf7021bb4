#include "client/connection.h"

#include "proto/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static enum status find_socket(const char *dir, struct endpoint *endpoint, struct error *error) {
  char path[PATH_SIZE];
  snprintf(path, sizeof path, "%s/" ENDPOINT_FILE, dir);
  return error_prefix(error, stored_read_endpoint(path, endpoint, error),
                      "no daemon is running in %s", dir);
}

/* A path too long for sun_path is reached through a descriptor of its directory. */
static int connect_to(int descriptor, char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  int folder = -1;
  if (strlen(path) < sizeof address.sun_path) {
    memcpy(address.sun_path, path, strlen(path));
  } else {
    char copy[PATH_SIZE];
    snprintf(copy, sizeof copy, "%s", path);
    folder = open(dirname(copy), O_PATH | O_CLOEXEC);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
             basename(path));
  }
  const int result = connect(descriptor, (const struct sockaddr *)&address, sizeof address);
  const int cause = errno;
  if (folder >= 0)
    close(folder);
  return result == 0 ? 0 : cause;
}

enum rpc_code connection_open(struct connection *connection, const struct address *address,
                              struct error *error) {
  connection->replies = NULL;
  struct endpoint endpoint = {0};
  if (address->socket)
    snprintf(endpoint.socket, sizeof endpoint.socket, "%s", address->socket);
  else if (find_socket(address->dir, &endpoint, error) != STATUS_OK)
    return RPC_SYSTEM;

  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int cause = descriptor < 0 ? errno : connect_to(descriptor, endpoint.socket);
  if (cause == 0 && (connection->replies = fdopen(descriptor, "r")))
    return RPC_OK;
  if (descriptor >= 0)
    close(descriptor);
  char host[sizeof endpoint.host] = "";
  gethostname(host, sizeof host - 1);
  if (endpoint.host[0] && strcmp(endpoint.host, host) != 0)
    error_set(error, STATUS_SYSTEM, "the daemon of %s was started on %s; run hmcctl there",
              address->dir, endpoint.host);
  else
    error_set(error, STATUS_SYSTEM, "no daemon answers at %s: %s", endpoint.socket,
              strerror(cause));
  return RPC_SYSTEM;
}

void connection_close(struct connection *connection) {
  if (connection->replies)
    fclose(connection->replies);
}

/* A failure shows in connection_receive(), with the daemon's reason if it gave one. */
void connection_send(struct connection *connection, const char *method, struct json *params) {
  char *text = rpc_call(method, params);
  if (!text || dprintf(fileno(connection->replies), "%s\n", text) < 0)
    shutdown(fileno(connection->replies), SHUT_WR);
  free(text);
}

bool connection_wait(const struct connection *connection, int milliseconds) {
  struct pollfd socket = {.fd = fileno(connection->replies), .events = POLLIN};
  return poll(&socket, 1, milliseconds) > 0;
}

enum rpc_code connection_receive(struct connection *connection, struct json **result,
                                 struct error *error) {
  *result = NULL;
  char *line = NULL;
  size_t capacity = 0;
  const ssize_t length = getline(&line, &capacity, connection->replies);
  const enum rpc_code code =
      length > 0 ? rpc_read_reply(line, (size_t)length, result, error)
                 : rpc_code_of(error_set(error, STATUS_SYSTEM,
                                         "the daemon closed the connection without an answer"));
  free(line);
  return code;
}

enum rpc_code connection_call(struct connection *connection, const char *method,
                              struct json *params, struct json **result, struct error *error) {
  connection_send(connection, method, params);
  return connection_receive(connection, result, error);
}

void connection_await_exit(struct connection *connection) {
  while (fgetc(connection->replies) != EOF)
    continue;
}
