/* The answer to the history query. It bisects the file, so it needs no index and no lock. */
#ifndef HMCD_DAEMON_HISTORY_H
#define HMCD_DAEMON_HISTORY_H

#include "proto/json.h"

/* Reads the records `from` to `to` among the first `bytes` of the file. */
enum status history_read(const char *path, int64_t bytes, int from, int to, struct json **result,
                         struct error *error);

#endif
