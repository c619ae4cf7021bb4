/* `hmcctl proxy` relays the daemon's socket on standard input and output. Each direction has a
 * thread, so that neither waits for the other. Non-blocking descriptors would do too, but that mode
 * would reach every process that shares them. */
#include "cli/commands.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 16, DRAIN_SECONDS = 1 };

/* Says whether a failed read or write should be tried again. It waits if need be, since an
 * inherited descriptor may be non-blocking. */
static bool becomes_ready(int descriptor, short event) {
  struct pollfd entry = {.fd = descriptor, .events = event};
  return errno == EINTR || (errno == EAGAIN && poll(&entry, 1, -1) > 0);
}

static bool write_all(int descriptor, const char *data, ssize_t length) {
  while (length > 0) {
    const ssize_t count = write(descriptor, data, (size_t)length);
    if (count < 0 && !becomes_ready(descriptor, POLLOUT))
      return false;
    if (count > 0) {
      data += count;
      length -= count;
    }
  }
  return true;
}

static void *relay_requests(void *context) {
  const int socket = *(const int *)context;
  char buffer[BUFFER_BYTES];
  for (ssize_t count; (count = read(STDIN_FILENO, buffer, sizeof buffer)) != 0;)
    if (count < 0 ? !becomes_ready(STDIN_FILENO, POLLIN) : !write_all(socket, buffer, count))
      break;
  shutdown(socket, SHUT_WR);
  return NULL;
}

/* Returns 0 when the daemon has gone, EPIPE when the reader has, or why a write failed. */
static int relay_replies(int socket) {
  char buffer[BUFFER_BYTES];
  struct pollfd ends[] = {{.fd = socket, .events = POLLIN}, {.fd = STDOUT_FILENO}};
  for (;;) {
    if (poll(ends, 2, -1) < 0)
      return errno;
    if (ends[1].revents)
      return EPIPE;
    const ssize_t count = read(socket, buffer, sizeof buffer);
    if (count <= 0)
      return 0;
    if (!write_all(STDOUT_FILENO, buffer, count))
      return errno == ECONNRESET ? EPIPE : errno;
  }
}

static enum rpc_code proxy_command(struct invocation *invocation, struct error *error) {
  struct connection *connection = &invocation->connection;
  pthread_t requests;
  int cause = pthread_create(&requests, NULL, relay_requests, &connection->socket);
  if (cause == 0) {
    cause = relay_replies(connection->socket);
    /* A client's leaving cancels no job, so what it sent before it left must still reach the
     * daemon. */
    const struct timespec deadline = {.tv_sec =
                                          cause == EPIPE ? time(NULL) + 1 + DRAIN_SECONDS : 0};
    if (pthread_timedjoin_np(requests, NULL, &deadline) != 0)
      pthread_detach(requests); /* the thread waits for input, and ends with the process */
  }
  if (cause == 0)
    return connection_await_exit(connection, error);
  if (cause == EPIPE)
    return RPC_OK;
  return rpc_code_of(error_set(error, STATUS_SYSTEM, "cannot relay: %s", strerror(cause)));
}

const struct command PROXY_COMMAND = {"proxy", "relay the protocol on standard input and output",
                                      NEEDS_DAEMON, .run = proxy_command};
