/* Implements --share: it decides who may do what with this daemon, and opens the way to its socket
 * for the run directory's group. */
#pragma once

#include "base/status.h"

#include <stdbool.h>
#include <sys/types.h>

enum rights {
  RIGHTS_NONE,
  RIGHTS_WATCH, /* queries and notifications */
  RIGHTS_DRIVE, /* all that the owner may do */
};

struct sharing {
  enum rights rights; /* of the group */
  gid_t group;
};

/* Shares the run with the group of `dir`, and lets that group enter `dir` unless `read_only`. */
enum status sharing_open(struct sharing *sharing, enum rights rights, const char *dir,
                         bool read_only, struct error *error);

/* Gives the group a file and these bits of its mode. Does nothing in a private run. */
enum status sharing_grant(const struct sharing *sharing, const char *path, mode_t bits,
                          struct error *error);

/* Warns, and gives false, if a folder above the absolute `path` shuts the group out. */
bool sharing_check_way(const struct sharing *sharing, const char *path);

/* Gives a client's rights, from the credentials with which it has connected. */
enum rights sharing_rights_of_peer(const struct sharing *sharing, int descriptor);
