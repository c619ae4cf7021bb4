/* A field holds values on the device, for one rank's part of the lattice.
 *
 * Kernels reach it through field_read(), field_read_halo() or field_write(). The last raises its
 * version, and whatever is derived from a field, such as its halo, remembers the version it came
 * from. So nothing is stale and nothing is rebuilt without need. */
#pragma once

#include "core/fields/lattice.h"
#include "core/model/field_type.h"

struct field {
  struct lattice *lattice;
  enum field_kind kind;
  enum precision precision;
  int parity; /* only for the kinds on one parity */
  /* A site holds this many values, which lie together. Each kind has its own name for that. */
  union {
    int multiplicity; /* for code that takes any kind */
    int ls;           /* a spinor's fifth extent, or LS_4D */
    int colours;      /* of FIELD_COARSE */
    int rows;         /* of the coarse matrices */
  };
  int parts;
  struct buffer storage;
  uint64_t version;      /* never 0 */
  uint64_t halo_version; /* the version whose halo is in place */
  uint64_t su3_version;  /* the version that is known to hold SU(3) links */
};

struct site_shape {
  int parts, reals; /* links or planes, and the real numbers in each */
};
struct site_shape field_site_shape(enum field_kind kind);

void field_init(struct field *field, struct arena *arena, struct lattice *lattice,
                enum field_kind kind, enum precision precision);
void field_init_on_parity(struct field *field, struct arena *arena, struct lattice *lattice,
                          enum field_kind kind, enum precision precision, int parity,
                          int multiplicity);

/* Takes the lattice, kind and precision from `like`. */
void field_init_like(struct field *field, struct arena *arena, const struct field *like, int parity,
                     int multiplicity);

/* Coarse matrices have 32 bits. Links keep them as two parts of 16 for each column. */
void field_init_coarse_matrix(struct field *field, struct arena *arena, struct lattice *lattice,
                              enum field_kind kind, int parity, int rows, int columns);

/* Gives a field another precision, which is no wider than the one it was reserved in. Its values
 * are lost, unless the precision stays the same. Returns the field. */
struct field *field_recast(struct field *field, enum precision precision);

/* Returns a launch in the field's precision, with an item for each local value of its parity. */
struct launch over_field(const struct field *field);

struct view field_read(const struct field *field);

/* Also brings the neighbours' sites up to date, and so is collective. The field must have a halo
 * and more than 16 bits, and be no colour vector. A hop exchanges less: see hopping.h. */
struct view field_read_halo(struct field *field);

/* Is field_read() for a caller that puts values of its own into the halo. */
struct view field_lend_halo(struct field *field);

struct view field_write(struct field *field);

/* Returns a view without data for NULL. */
static inline struct view field_read_if_any(const struct field *field) {
  return field ? field_read(field) : (struct view){0};
}

/* Declares that the field holds SU(3) links, until it is next written. Only a function that has
 * made or checked the links may say so. Copies inherit it. */
void field_mark_su3(struct field *links);
bool field_is_su3(const struct field *field);

/* These read links for a kernel that relies on SU(3), and the second is like field_read_halo(). On
 * every back end, a field that is not known to hold such links makes the device fail. */
struct su3_view field_read_su3(const struct field *links);
struct su3_view field_read_su3_halo(struct field *links);

void field_zero(struct field *field);

/* Both fields must have the same kind and precision. */
void field_copy(struct field *to, const struct field *from);

/* to = factor from, from 64 bits into any precision. Only the vectors of solvers, blocks and SU(3)
 * links can have 16 bits. */
void field_narrow(struct field *to, const struct field *from, double factor);

/* A derived field is computed from the links, and remembers the version that they had then. Its
 * owner rebuilds it when that version is no longer current. */
struct derived {
  struct field field;
  uint64_t links_version;
};

bool derived_is_current(const struct derived *derived, const struct field *links);

/* Marks the field as current, and returns it for the kernel that rebuilds it. */
struct view derived_write(struct derived *derived, const struct field *links);

/* Returns `low` as a current copy of `high`, which must be current itself. */
const struct field *derived_narrowed(struct derived *low, const struct field *high,
                                     const struct field *links);
