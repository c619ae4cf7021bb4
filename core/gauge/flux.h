/* Forces and smearing pass the fluxes of their loops from one kernel to the next: see
 * kernels/site/flux.h. Nothing is kept there, so all on a lattice share one buffer. */
#pragma once

#include "core/fields/field.h"
#include "core/model/params.h"

/* Returns how many fluxes a site has in the force of a gauge action. */
int gauge_flux_count(const struct gauge_params *gauge);

/* Reserves that buffer, for the gauge action, quarks and smearing, and gives it to the lattice. */
void flux_reserve(struct buffer *flux, struct arena *arena, struct lattice *lattice,
                  const struct gauge_params *gauge);

/* Returns room for so many fluxes a site. Without that room the device fails. */
struct view flux_view(const struct lattice *lattice, int count);

/* Returns room for the fluxes of parallelograms, behind those of rectangles. */
struct view parallelogram_flux_view(const struct lattice *lattice);

/* These return the launches of the kernels that make and gather that many fluxes a site. */
struct launch over_loop_bases(const struct lattice *lattice, int count);
struct launch over_flux_links(const struct lattice *lattice, int count);

/* Computes the fluxes of the plaquettes, with that weight within open boundaries. It is collective.
 */
struct view plaquette_flux(struct field *links, double within_boundary);
