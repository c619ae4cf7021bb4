/* A connection to hmcd, with one call under way at a time. */
#ifndef HMCD_CLIENT_CONNECTION_H
#define HMCD_CLIENT_CONNECTION_H

#include "proto/rpc.h"

/* One of the two is set. */
struct address {
  const char *dir, *socket;
};

struct connection {
  FILE *replies; /* owns the socket */
};

/* Failures to reach the daemon have the code RPC_SYSTEM. */
enum rpc_code connection_open(struct connection *connection, const struct address *address,
                              struct error *error);
void connection_close(struct connection *connection);

/* Takes over `params`, which may be NULL. */
void connection_send(struct connection *connection, const char *method, struct json *params);

/* Would connection_receive() return without waiting for the daemon? */
bool connection_wait(const struct connection *connection, int milliseconds);

/* `result` is for json_free(), and NULL after a failure. */
enum rpc_code connection_receive(struct connection *connection, struct json **result,
                                 struct error *error);

/* Sends, then receives. */
enum rpc_code connection_call(struct connection *connection, const char *method,
                              struct json *params, struct json **result, struct error *error);

/* Returns when the daemon has exited. */
void connection_await_exit(struct connection *connection);

#endif
