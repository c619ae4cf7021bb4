/* The rational functions R of K = S^+ S that make up a clover quark, and their ranges. Host
 * arithmetic only.
 *
 * With the Hasenbusch shifts mu_0 < mu_1 < ..., where mu_0 is 0 or a regulator's rho, rung i has z
 * = (K + mu_i^2) / (K + mu_{i+1}^2), and the last one z = K + mu_i^2. A pseudofermion gives 1 / det
 * R, so two flavours have R = 1 / z, and one has R = z^-1/2. */
#pragma once

#include "core/model/params.h"
#include "core/solvers/zolotarev.h"

struct rational two_flavour_weight(const struct quark_params *quark, int rung);

/* A regulator of kind 2 has the further z = (K + rho^2) / (K + 2 rho^2). */
struct rational regulator_weight(const struct quark_params *quark);

/* Collective. A fixed rational is instead cut into factors. Rung i has the poles from mu_i^2 up to
 * mu_{i+1}^2 with their zeros, and the last rung has the constant. */
void fixed_rational_weight(const struct quark_params *quark, int rung, struct rational *r);

/* Collective. The approximation meets the tolerance for K in the range. */
enum status one_flavour_weight(const struct quark_params *quark, int rung, struct interval range,
                               double tolerance, struct rational *r, struct error *error);

/* The spectra that the next two functions take are known to this relative error. */
static const double SPECTRUM_TOLERANCE = 0.01;

/* Collective. Adds a margin to a positive spectrum, and rounds its ends outward to powers of 4. */
struct interval range_around(struct interval spectrum);

/* Moves the ends of a range out by factors of 4, until it holds a positive spectrum. */
struct interval range_covering(struct interval range, struct interval spectrum);
