/* The server is the socket thread: it accepts clients, and hands them what the mailbox brings.
 * These functions are for the main thread of rank 0. */
#pragma once

#include "daemon/socket/dispatch.h"

struct server;

/* Takes over `descriptor`, a listening socket. `service` must outlive the server. */
enum status server_start(struct server **started, int descriptor, struct service *service,
                         struct error *error);

/* Sends the replies that are due and ends the thread. The queue must be closed. Clients
 * see their connection close only when the process has gone, so they can wait for that. */
void server_stop(struct server *server);
