/* This module knows where a file keeps each site, and cuts a region of a file into pieces. */
#pragma once

#include "kernels/box.h"

/* In each order a file is a box of equal records. */
enum site_order {
  ORDER_X_FASTEST, /* a record is a site, with its parts in their order */
  /* openQCD: the records' axes are z / 2, y, x, t. A record has the eight links at an odd site:
   * forward, then backward, along t, x, y, z. */
  ORDER_ODD_SITES,
  ORDER_DDALPHAAMG, /* x runs fastest, and a site has its links along t, z, y, x */
  ORDER_HIREP,      /* z runs fastest, then y, x, t; a site has its links along t, x, y, z */
};

/* Returns how many sites beyond a box the records of its links reach. The links of its records
 * begin as many sites before it. */
int order_margin(enum site_order order);

/* Returns the records that lie on these sites. */
struct box order_records(enum site_order order, struct box sites);

/* Finds where each part of a site lies in a box of records, in parts; negative means outside. */
void order_slots(enum site_order order, const struct box *records, const struct box *sites,
                 struct point site, int parts, int slots[]);

enum { PIECE_SITES = 16384 };

/* Returns the sites of as many consecutive records from `*next` on as form a box of at most
 * `most_sites`, or twice that with its margin. It ends before record `end`, and `*next` moves past
 * it. */
struct box piece_of_records(const int lattice[4], enum site_order order, int most_sites,
                            int64_t *next, int64_t end);

/* Returns the first piece of a region that does not wrap around. No later piece is larger. */
struct box piece_first(const struct box *region, enum site_order order);

/* Moves on to the next piece, or returns false. */
bool piece_next(const struct box *region, enum site_order order, struct box *piece);
