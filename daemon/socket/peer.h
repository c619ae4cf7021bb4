/* Keeps the clients' connections: it splits what they send into lines, writes their replies and
 * notifications, and limits their number and memory. It is for the socket thread. */
#pragma once

#include "daemon/socket/dispatch.h"

#include <uv.h>

/* Set `service`, and zero the rest. */
struct peers {
  struct service *service;
  LIST_HEAD(, client) connected;
  int count, watchers;
  size_t memory; /* bytes held for the connected clients */
  bool stopping;
  char incoming[1 << 16];
};

/* Takes the next connection, and keeps it if its user has rights and there is room. */
void peers_accept(struct peers *peers, uv_stream_t *listener);

void peers_notify(struct peers *peers, const struct letter *letter);

/* Reads no more, and closes each connection once it has been served. */
void peers_wind_down(struct peers *peers);
void peers_disconnect(struct peers *peers);
