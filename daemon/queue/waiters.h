/* The calls that wait for a job, and their answers. Answers are collected under the lock, and
 * posted to the socket thread only after what they promise has been synced. */
#pragma once

#include "daemon/queue/ledger.h"
#include "daemon/queue/queue.h"

/* Answers the call with an error. It returns false, for "the call does not wait". */
bool waiter_refuse(struct waiter *waiter, enum rpc_code code, const char *message);

/* Makes the call wait for the job, or answers it at once. Says whether it waits. */
bool waiter_join(struct queue *queue, struct waiter *waiter, struct ticket *ticket);

/* Takes the collected answers, oldest first. Call it under the lock that collected them. */
struct waiter *waiters_take_answered(struct queue *queue);

/* Answers all who wait for the job: with its outcome, or with `stop_message` if that is not
 * NULL. */
void waiters_dismiss(struct queue *queue, struct ticket *ticket, const char *stop_message);

/* Sends a list of answers to the socket thread. */
void waiters_post(struct queue *queue, struct waiter *first);
