/* Messages between any two ranks. Those from one rank to another arrive in their order. */
#ifndef HMCD_COMM_MESSAGES_H
#define HMCD_COMM_MESSAGES_H

#include "base/status.h"

#include <stddef.h>

enum direction { SEND, RECEIVE };

/* Messages that are under way together. */
struct messages;

/* Collective: room for `most` at a time, to be passed to free(), or NULL on all ranks. */
struct messages *messages_create(int most, struct error *error);

/* `data` has under 2 GiB, and must be left alone until messages_finish(). */
void messages_start(struct messages *messages, enum direction direction, int rank, void *data,
                    size_t bytes);
void messages_finish(struct messages *messages);

/* Returns when `data` may be used. */
void message_pass(enum direction direction, int rank, void *data, size_t bytes);

#endif
