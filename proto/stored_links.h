/* The files of a run directory that may hold the links of a trajectory. */
#ifndef HMCD_PROTO_STORED_LINKS_H
#define HMCD_PROTO_STORED_LINKS_H

#include "proto/disk.h"

struct stored_links {
  int trajectory;   /* -1 for none */
  struct path path; /* empty for none */
};

/* A smaller file has lost bits. */
double exact_links_bytes(const int lattice[4]);

/* The next one of at least that size after `last`, going back in the chain. Begin with a `last`
 * that has no path, and the latest trajectory that would serve. */
struct stored_links stored_links_next(const char *dir, double least_bytes,
                                      const struct stored_links *last);

#endif
