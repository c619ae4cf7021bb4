/* A pseudofermion of staggered quarks has the action phi^+ f phi on even sites, where f is a
 * product of powers of K(m) = S^+ S + m^2. Both functions are collective. */
#pragma once

#include "core/solvers/remez.h"
#include "core/terms/rational.h"

/* Approximates such a product on all that the spectrum of S^+ S can be, on any links. */
enum status rooted_function(const struct quark_params *quark, const struct power_product *f,
                            double tolerance, struct rational *r, struct error *error);

/* Kicks with the force of phi^+ R phi, as staggered_sum_kick() does. */
enum status rooted_force(const struct rational_action *a, const struct field *phi, struct kick kick,
                         struct force_norms *norms, struct error *error);
