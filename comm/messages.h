/* This module sends messages between any two ranks. Those of one pair arrive in order. */
#pragma once

#include "base/status.h"

#include <stddef.h>

enum direction { SEND, RECEIVE };

/* This holds the non-blocking messages that are under way together. */
struct messages;

/* Collective. Returns room for `most` messages at a time, for free(), or NULL on all ranks. */
struct messages *messages_create(int most, struct error *error);

/* `data` has under 2 GiB, and must be left alone until messages_finish(). */
void messages_start(struct messages *messages, enum direction direction, int rank, void *data,
                    size_t bytes);
void messages_finish(struct messages *messages);

/* Sends or receives one message, and blocks until `data` may be used. */
void message_pass(enum direction direction, int rank, void *data, size_t bytes);
