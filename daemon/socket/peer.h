/* The connections of the socket thread: it splits what clients send into lines, and writes their
 * replies and notifications. */
#ifndef HMCD_DAEMON_SOCKET_PEER_H
#define HMCD_DAEMON_SOCKET_PEER_H

#include "daemon/socket/dispatch.h"

#include <uv.h>

/* Takes the next connection, and keeps it if its user has rights and there is room. */
void peer_accept(uv_stream_t *listener, const struct service *service);

void peers_notify(const struct letter *letter);

/* Reads no more, and closes each connection once it has been served. */
void peers_wind_down(void);
void peers_disconnect(void);

#endif
