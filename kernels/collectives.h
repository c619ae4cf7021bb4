/* Collectives are messages and sums that the devices of all ranks exchange by themselves, in the
 * order of their kernels. So the host waits for none of them, and a graph may hold them. */
#pragma once

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

/* An exchange is some messages, which follow each other in both buffers. They have no tags, so
 * those between two ranks arrive in order. */
struct device_exchange {
  const void *outgoing;
  void *incoming;
  size_t count;
  struct message {
    int to, from;
    size_t bytes;
  } messages[8];
};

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
  void (*exchange)(const struct device_exchange *exchange, int channel);
  void (*join)(int channel);
  void (*sum)(int64_t *words, size_t count); /* in place, and in line */
};

/* Returns NCCL's, or NULL if the open device is no GPU or the build has no NCCL. */
const struct collectives *device_collectives(void);
