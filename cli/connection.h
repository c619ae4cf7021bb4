/* Talks JSON-RPC to hmcd, directly or through a tunnel. Several calls may be outstanding, since
 * replies are matched to them by id. */
#pragma once

#include "cli/tunnel.h"
#include "proto/rpc/rpc.h"

/* Give this in place of a call's id to receive the next notification. Its `result` is the whole
 * message. */
enum { NOTIFICATION = 0 };

/* A zero-initialised connection is closed. */
struct connection {
  bool open;
  int socket;
  struct tunnel tunnel;
  int last_id;
  char *partial; /* the start of the next line */
  size_t length;
  struct json *inbox; /* messages that nobody has received yet, by id */
  enum rpc_code code; /* RPC_OK while messages can come; else `failure` says why not */
  struct error failure;
  bool hung_up; /* the daemon closed the connection, and the tunnel did not fail */
};

/* Connects, and retries for as long as `address` says. Failing to reach the daemon gives
 * RPC_SYSTEM. */
enum rpc_code connection_open(struct connection *connection, const struct address *address,
                              struct error *error);
void connection_close(struct connection *connection);

/* Sends a call and returns its id. It frees `params`, which may be NULL. */
int connection_send(struct connection *connection, const char *method, struct json *params);

/* Waits for the reply until the daemon has been silent for `milliseconds`, and says whether
 * connection_receive() would now return at once. */
bool connection_wait(struct connection *connection, int id, int milliseconds);

/* Waits for a reply. The caller frees `result`, which is NULL after a failure. */
enum rpc_code connection_receive(struct connection *connection, int id, struct json **result,
                                 struct error *error);

/* Sends a call and waits for its reply. */
enum rpc_code connection_call(struct connection *connection, const char *method,
                              struct json *params, struct json **result, struct error *error);

/* Returns when the daemon has exited, or the transport has failed. */
enum rpc_code connection_await_exit(struct connection *connection, struct error *error);

/* Returns the code of a JSON-RPC error object, and copies its message to `error`. */
enum rpc_code connection_read_error(const struct json *failure, struct error *error);
