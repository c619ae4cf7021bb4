/* SMD carries the momenta and pseudofermions from one cycle to the next. They are kept apart from
 * those of the open cycle, so that neither a failure nor a trial of other settings touches them.
 * Functions that take a term set are collective. For HMC nothing is ever present. */
#pragma once

#include "core/quarks/term_set.h"

/* It must not move in memory. */
struct carried {
  bool present;
  double masses[MAX_LADDERS][MAX_HASENBUSCH]; /* the Hasenbusch masses that it belongs to */
  struct field momentum;
  struct pool pool;
  /* A pseudofermion keeps its place, by term_owner(), 1 + rung and part. */
  struct place {
    struct field *halves;
    int count;
  } places[TERM_OWNERS][MAX_HASENBUSCH + 2][MAX_FLAVOURS / 2];
};

/* Reserves the fields of the set's present terms, in a struct that is zero. */
void carried_init(struct carried *carried, struct arena *arena, const struct term_set *set);

/* Allocates what new settings need besides. */
enum status carried_follow(struct carried *carried, const struct term_set *set,
                           struct error *error);

/* Call this after the release of the arena. */
void carried_release(struct carried *carried);

/* Says whether the next cycle goes on from these fields. Under other Hasenbusch masses it draws
 * them all afresh. */
bool carried_serves(const struct carried *carried, const struct term_set *set);

/* Returns a number by which fields that serve are recognised, and else 0. */
uint64_t carried_digest(const struct carried *carried, const struct term_set *set);

void carried_copy(struct carried *to, const struct carried *from);

/* An SMD cycle begins by mixing the carried fields, if they serve, into fresh draws. */
void carried_mix_momenta(const struct carried *carried, const struct term_set *set,
                         struct field *momentum);
void carried_mix_pseudofermions(const struct carried *carried, struct term_set *set);

/* Ends a cycle, by taking `sign` times the momenta, and the terms' pseudofermions. */
void carried_take(struct carried *carried, const struct term_set *set, const struct field *momentum,
                  double sign);

/* The files lie beside that of the links, named by carried_file_path(). Writing does nothing
 * unless the fields serve. Reading fails unless they have that digest. */
enum status carried_write(struct carried *carried, const struct term_set *set,
                          const char *links_path, struct error *error);
enum status carried_read(struct carried *carried, const struct term_set *set,
                         const char *links_path, uint64_t digest, struct error *error);

/* Checks that all those files have their sizes, on this rank alone. The fields may be a plan's. */
enum status carried_check(struct carried *carried, const struct term_set *set,
                          const char *links_path, struct error *error);
