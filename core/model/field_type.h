/* The kinds of field, and the types and fillings that users give to named fields. */
#pragma once

#include "kernels/view.h"

enum field_kind {
  /* These kinds live on one parity. */
  FIELD_SPINOR,
  FIELD_BLOCKS,        /* two Hermitian 6x6 blocks */
  FIELD_COLOUR,        /* a staggered quark's three colours, stored with a zero */
  FIELD_SHORT_LEGS,    /* the links of a staggered hop: see kernels/site/staggered.h */
  FIELD_LONG_LEGS,     /* the same with HISQ's long links */
  FIELD_COARSE,        /* two chiralities for each of its `colours` */
  FIELD_COARSE_MATRIX, /* 2x2 in chirality, for each of its `rows` and `parts` columns */
  FIELD_COARSE_LINKS,  /* the same in fixed point, with `rows` counting directions, and no faces */
  /* These live on all sites. */
  FIELD_MOMENTUM,
  FIELD_MATRIX,      /* 3x3 a link */
  FIELD_TENSOR,      /* 3x3 a plane */
  FIELD_SKEW_TENSOR, /* the same, but anti-Hermitian */
  FIELD_STAPLES,     /* 3x3 for each link and each other axis */
};

static inline bool kind_has_parity(enum field_kind kind) {
  return kind < FIELD_MOMENTUM;
}

enum { BOTH_PARITIES = 2 };

struct resident_type {
  enum field_kind kind; /* one of RESIDENT_KINDS */
  int parity;
  enum precision precision;
  union {
    int multiplicity, ls,
        vectors; /* as in struct field; a coarse field has a colour for each vector */
  };
  int level, lattice[4]; /* of a coarse field, and otherwise zero */
};

/* Are the types the same, but for parity and precision? */
static inline bool types_alike(struct resident_type a, struct resident_type b) {
  return a.kind == b.kind && a.multiplicity == b.multiplicity && a.level == b.level &&
         memcmp(a.lattice, b.lattice, sizeof a.lattice) == 0;
}

enum fill_kind { FILL_ZERO, FILL_GAUSSIAN, FILL_POINT };

struct fill {
  enum fill_kind kind;
  uint64_t seed;
  int site[4], s, spin, colour;
};

enum { RESIDENT_KIND_COUNT = 5 };
static const enum field_kind RESIDENT_KINDS[RESIDENT_KIND_COUNT] = {
    FIELD_SPINOR, FIELD_MATRIX, FIELD_TENSOR, FIELD_COARSE, FIELD_COLOUR};

/* Gauge fields and forces have this type. */
static const struct resident_type LINK_MATRICES = {FIELD_MATRIX, BOTH_PARITIES, PRECISION_64,
                                                   .ls = LS_4D};
