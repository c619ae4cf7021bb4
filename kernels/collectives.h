/* Collectives are messages and sums that the devices of all ranks exchange by themselves, in the
 * order of their kernels. So the host waits for none of them, and a graph may hold them. */
#pragma once

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

/* A message sends `outgoing` to one rank, and receives as many bytes from one. There are no tags,
 * so the messages between two ranks arrive in order. */
struct message {
  const void *outgoing;
  void *incoming;
  size_t bytes;
  int to, from;
};

/* An exchange is up to this many messages, which travel together. */
enum { MAX_MESSAGES = 16 };

/* An exchange on one of the channels runs beside later kernels, until join() of that channel or the
 * next wait. One that is in line holds them up. */
enum { IN_LINE = -1, CHANNELS = 2 };

/* One rank makes an invitation, and all open their collectives with it. */
struct invitation {
  char bytes[128];
};

struct group_of_ranks {
  struct invitation invitation;
  int rank, size;
  void (*agree)(int64_t *values, int count); /* gives each its maximum over the hosts */
};

struct collectives {
  /* Loads the library, and fails with STATUS_INPUT if there is none. The other ranks pass NULL. */
  enum status (*invite)(struct invitation *invitation, struct error *error);
  enum status (*open)(const struct group_of_ranks *group, struct error *error);
  /* Also forgets a fault of the collectives, which device_status() has shown until then. */
  void (*close)(void);
  void (*exchange)(const struct message messages[], int count, int channel);
  void (*join)(int channel);
  void (*sum)(int64_t *words, size_t count); /* in place, and in line */
};

/* Returns NCCL's, or NULL if the open device is no GPU or the build has no NCCL. */
const struct collectives *device_collectives(void);
