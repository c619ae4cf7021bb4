/* Only these functions rebuild a clover operator's derived fields. They are private to this
 * folder. */
#pragma once

#include "core/dirac/clover.h"

/* Returns the clover term A. Rebuilding it overwrites the scratch tensor. */
struct view clover_term(struct clover *clover, enum precision precision, int parity);

/* Makes the 64-bit A^-1 and its log determinant current, or names a singular site. */
enum status clover_invert(struct clover *clover, int parity, struct error *error);

/* Returns A^-1, which clover_invert() must have made current. */
struct view clover_inverse(struct clover *clover, enum precision precision, int parity);
