/* An exchange carries boxes of a field between the ranks that hold their sites on their devices and
 * the ranks that write or read them. Collective. */
#pragma once

#include "core/fields/staging.h"

/* A parcel is a box of sites that `rank` has whole, in an array on its host. */
struct parcel {
  int rank;
  struct box box;
  struct box piece; /* if that is smaller, only links with their odd end in it are scattered */
};

struct exchange {
  struct arena arena;
  struct staging staging;
  const struct lattice *lattice;
  struct box held; /* this rank's sites */
  size_t site_bytes;
  char *array;  /* this rank's parcel */
  char *packed; /* the same sites, sorted by the rank that holds them */
  struct messages *messages;
};

/* Parcels may have up to `sites` sites. exchange_close() must follow, also after a failure. */
enum status exchange_open(struct exchange *exchange, struct field *halves, int half_count,
                          size_t site_bytes, int sites, struct error *error);
void exchange_close(struct exchange *exchange);

/* Returns the array that has this rank's parcel after a gather, and must have it before a
 * scatter. */
double *exchange_array(const struct exchange *exchange, const struct box *box);

/* All ranks give the same list, in which each has at most one parcel. */
void exchange_gather(struct exchange *exchange, const struct parcel *parcels, int count);
void exchange_scatter(struct exchange *exchange, const struct parcel *parcels, int count);
