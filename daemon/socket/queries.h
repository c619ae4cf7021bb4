/* The answer to status, for the socket thread. */
#ifndef HMCD_DAEMON_SOCKET_QUERIES_H
#define HMCD_DAEMON_SOCKET_QUERIES_H

#include "daemon/run/mailbox.h"

/* Brings `copy` up to date. The result is only for printing. */
struct json *status_report(const struct setup *setup, struct snapshot_copy *copy);

#endif
