/* The terms that an ensemble's action has, and the forces into which they are grouped. Users
 * declare quarks, and the terms are derived from them. */
#pragma once

#include "core/model/ensemble.h"
#include "core/model/term_list.h"

enum { GAUGE_INDEX = 0, NO_QUARK = -1, NO_RUNG = -1 };

struct term_part {
  enum term_kind kind;
  int flavours;
};

/* This describes a term as users name it. It has a part for each pseudofermion of its flavours. */
struct term_info {
  char name[TERM_NAME_SIZE];
  int quark; /* an index of the ensemble's quarks, DSDR_INDEX or NO_QUARK */
  int rung;  /* i of NAME.i in the quark's Hasenbusch ladder, or NO_RUNG */
  int part_count;
  struct term_part parts[MAX_FLAVOURS / 2];
};

/* Lists the terms that have no quark, with the gauge term first, and then those of each quark and
 * of DSDR. It returns their number. An index into this list identifies a term everywhere. */
int ensemble_terms(const struct ensemble *ensemble, struct term_info terms[MAX_TERMS]);

/* Lists NAME.0, NAME.1, ... for a quark's family, and returns their number. Each has a part of the
 * kind `pair` for every two flavours, and one of the kind `single` for a flavour left over. */
int terms_of_ladder(const struct ensemble *ensemble, int quark, enum term_kind pair,
                    enum term_kind single, struct term_info *terms);

/* Returns a bit for each term of a quark, or of NO_QUARK. */
uint64_t ensemble_terms_of(const struct ensemble *ensemble, int quark);

/* Returns a bit for each term of a level. */
uint64_t level_terms(const struct level_params *level);

/* Refuses an action with over MAX_TERMS terms, with a quark that is named like a term, or with two
 * filters for one chain rule. Nothing else here may be called before that. */
enum status ensemble_check_terms(const struct ensemble *ensemble, struct error *error);

/* A force is what is kicked and logged as one: a term, or a group of terms on the same smearing. */
struct force_info {
  char name[TERM_NAME_SIZE];
  uint64_t terms; /* a bit for each */
};

static inline bool force_is_group(const struct force_info *force) {
  return force->terms & (force->terms - 1);
}

/* A group has at least two terms. */
enum { MAX_OWN_FORCES = MAX_TERMS + MAX_TERMS / 2 };

/* Lists the terms in their order, then the groups, such as stout:0 or hisq:1. It returns their
 * number. */
int ensemble_forces(const struct ensemble *ensemble, struct force_info forces[MAX_OWN_FORCES]);

/* Have two ensembles of one chain the same Hasenbusch masses? */
bool ensemble_has_same_masses(const struct ensemble *a, const struct ensemble *b);

/* Does each name stand for the same force in both ensembles? */
bool ensemble_has_same_forces(const struct ensemble *a, const struct ensemble *b);

struct kick_order {
  int count;
  struct {
    int force; /* an index of ensemble_forces() */
    uint64_t terms;
  } kicks[MAX_TERMS];
};

/* Orders the kicks of the terms whose bits are set. Rounding depends on the order, so it is always
 * that in which the levels list them. A group with all its terms takes the place of the first. */
struct kick_order ensemble_kicks(const struct ensemble *ensemble, uint64_t terms);
