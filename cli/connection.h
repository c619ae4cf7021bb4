/* A connection to hmcd, direct or through a transport, with replies matched to calls by id. */
#ifndef HMCD_CLI_CONNECTION_H
#define HMCD_CLI_CONNECTION_H

#include "cli/tunnel.h"
#include "proto/rpc/rpc.h"

/* In place of a call's id: the next notification, whose `result` is the whole message. */
enum { NOTIFICATION = 0 };

/* All zero is a closed one. */
struct connection {
  bool open;
  int socket;
  struct tunnel tunnel;
  int last_id;
  char *partial; /* the start of the next line */
  size_t length;
  struct json *inbox; /* messages that nobody has received yet, by id */
  enum rpc_code fate; /* RPC_OK while messages can come; then `failure` says why not */
  struct error failure;
  bool hung_up; /* by the daemon, with the transport in order */
};

/* Waits as long as `address` says. Failures to reach the daemon have the code RPC_SYSTEM. */
enum rpc_code connection_open(struct connection *connection, const struct address *address,
                              struct error *error);
void connection_close(struct connection *connection);

/* Returns the call's id. Takes over `params`, which may be NULL. */
int connection_send(struct connection *connection, const char *method, struct json *params);

/* Would connection_receive() return without waiting for the daemon? */
bool connection_wait(struct connection *connection, int id, int milliseconds);

/* `result` is for json_free(), and NULL after a failure. */
enum rpc_code connection_receive(struct connection *connection, int id, struct json **result,
                                 struct error *error);

/* Sends, then receives. */
enum rpc_code connection_call(struct connection *connection, const char *method,
                              struct json *params, struct json **result, struct error *error);

/* Returns when the daemon has exited, or the transport has failed. */
enum rpc_code connection_await_exit(struct connection *connection, struct error *error);

/* The code of a JSON-RPC error object, whose message goes to `error`. */
enum rpc_code connection_read_error(const struct json *failure, struct error *error);

#endif
