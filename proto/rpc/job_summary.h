/* What the queue must know of a job: which links and fields it needs, and where it leaves the
 * chain. The summary follows from the method and its parameters alone, whatever the settings, so it
 * is made once. */
#pragma once

#include "proto/rpc/methods.h"

#include <argz.h>

/* Where the chain is: on the links of a complete trajectory, or within an open one. */
struct position {
  int trajectory;
  bool open;
};

enum { ANY_TRAJECTORY = -1 };

/* Adds the keys `trajectory` and `open` to an object. */
void position_put(struct json *object, struct position position);

/* Gives a number that rises along the chain, by which positions are compared. */
static inline int64_t position_order(struct position position) {
  return 2 * (int64_t)position.trajectory - position.open;
}

/* Gives the number of the last complete trajectory. */
static inline int position_completed(struct position position) {
  return position.trajectory - position.open;
}

/* Gives the position of the links that the method would work on, with the chain at `chain`. */
struct position position_seen(enum method method, struct position chain);

struct needs {
  bool links;  /* the job's outcome depends on where the chain is */
  bool open;   /* it makes sense only in an open trajectory */
  bool reads;  /* it reads a named field */
  bool writes; /* it writes a named field or the multigrid hierarchy */
  bool memory; /* a restart would lose what it works on */
};

/* Names of fields, as an argz vector of glibc. */
struct name_list {
  char *names;
  size_t bytes;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here. */
#define FOR_EACH_NAME(name, list)                                                                  \
  for (const char *name = NULL; ((name) = argz_next((list).names, (list).bytes, name));)
/* NOLINTEND(bugprone-macro-parentheses) */

struct job_summary {
  struct needs needs;
  struct name_list read, written;
  int until, step;          /* 0 if not given */
  bool completes, discards; /* the two kinds of md.end */
  bool guarded;             /* the keys `trajectory` and `open` ask for the links at `guard` */
  struct position guard;
};

/* `params` need not be valid, since the queue also takes note of calls that were refused. */
struct job_summary job_summary_read(enum method method, const struct json *params);

/* Frees the two lists of names, and leaves the rest. */
void job_summary_free(struct job_summary *summary);
