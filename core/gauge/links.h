/* Makes, sets, moves and checks gauge fields. Every function is collective.
 *
 * A field of 3x3 matrices counts as SU(3) links once a function here has set, projected or
 * validated it. Updates, smearing and copies keep that standing, and any other write ends it. */
#pragma once

#include "core/fields/field.h"

/* Reserves 64-bit matrices on the links. */
void links_init(struct field *links, struct arena *arena, struct lattice *lattice);

void links_set_cold(struct field *links);

/* Draws each link from the Haar measure. */
void links_set_hot(struct field *links, uint64_t seed);

/* Projects each link onto SU(3). */
void links_project(struct field *links);

/* out = exp(dt P) in; the two may be one field. */
void links_update(struct field *out, struct field *in, struct field *momentum, double dt);

/* F = U F, link by link. */
void links_apply(struct field *force, struct field *links);

/* Fails, naming a link, unless all are finite and within `tolerance` of SU(3). Gives the largest
 * distance found. */
enum status links_validate(struct field *links, double tolerance, double *distance,
                           struct error *error);

/* Returns the largest Frobenius norm of a - b over all links. */
double links_distance(struct field *a, struct field *b);

/* Moves the links along what gauge_kick_by_flow() has summed. */
void links_flow(struct field *links, struct field *generator, double dt);

/* Puts unit matrices in the place of the links that open boundaries lack. The others must be in
 * SU(3). */
void links_clear_missing(struct field *links);
