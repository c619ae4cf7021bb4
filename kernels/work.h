/* A launch says which items a kernel runs on. Each call of its site function gets a struct work,
 * which names the item and takes its sums and maxima. */
#pragma once

#include "kernels/region.h"
#include "kernels/tally.h"
#include "kernels/view.h"

/* A team kernel gives each item to several threads, for example one for each s. Every member first
 * yields a spinor, and then finds that of member s at site `first` + s of `shared`. */
struct team {
  int s, size;
  struct view shared;
  int first;
};

/* These are the item's places on the stage. The chunks of a spinor lie `pitch` apart. */
struct stage {
  void *legs, *strands;
  int pitch;
};

struct work {
  const struct geometry *geometry;
  const struct region *region;
  int item, group; /* in a batch, the group is the system */
  bool tallied;    /* whether anyone will read the two arrays, which start at zero */
  double sum[MAX_SUMS], max[MAX_MAXIMA];
  struct team team;
  bool staged; /* a hop finds its legs on the stage: see stage.h */
  struct stage stage;
  bool split;     /* is_split() of the geometry, which a launcher may know as a constant */
  bool no_phases; /* a launcher knows that the hop has none */
};

/* A kernel that may be launched by regions calls this in place of reading `item`. */
INLINE int item_on_rank(const struct work *w) {
  return region_item(w->region, w->item);
}

enum { MAX_SYSTEMS = 12 };

/* A lane says where one system's sums go, and what halts it. */
struct lane {
  int64_t *digits; /* on the device, or NULL; the kernel's sums follow each other from here */
  const int *halt; /* as in struct launch */
};

/* A batch runs a kernel for several systems at about the same time, so that they share what they
 * read alike through the cache. Each system has its own arguments, sums and halt, and gets the bits
 * that it would get alone. */
struct batch {
  int count;
  struct places places; /* that the sums keep */
  struct lane lanes[MAX_SYSTEMS];
};

/* A launch runs a kernel on the items 0 ... items - 1. With several groups, each item runs once in
 * every group, all at about the same time, and each group has its own tally. */
struct launch {
  const struct geometry *geometry;
  enum precision precision;
  int items;
  int groups;          /* 0 means 1 */
  int team_size;       /* for the kernels that run in teams, which have no groups */
  struct tally *tally; /* on the device, or NULL; the items' sums and maxima are added to it */
  int sums;            /* if not 0, only the first `sums` sums are needed */
  /* Nothing runs while this flag on the device is set. It may be NULL. Only a launch of one item
   * may set it. */
  const int *halt;
  /* If not NULL, this replaces `tally` and `halt`, and the kernel gets an array of arguments. Such
   * a launch has no groups and no maxima. Only batch kernels take more than one system. */
  const struct batch *batch;
  struct region region;
  /* A kernel that reads neighbours says how many items a time slice has, and about how many bytes
   * each moves. A GPU orders the work by them, so that the neighbours stay in its cache. */
  int slice_items, item_bytes;
};
