/* Every pseudofermion of a clover quark has the action phi^+ R(S^+ S) phi, for a rational function
 * R of weights.h. The spinors here are even and in 64 bits. Every function is collective. */
#pragma once

#include "core/terms/solutions.h"

struct rational_action {
  struct dirac *dirac; /* The heatbath and the force here need a clover quark's own. */
  const struct rational *r;
  struct solve_target target;
  struct quark_workspace *workspace;
  double least_eigenvalue; /* of S^+ S, or a lower bound, to weigh the poles */
  bool weighs_poles;       /* A pole that adds little to the force has a looser tolerance. */
};

/* Gives the system for shifts[l] with its solution. Call it with l falling from the degree to 0: it
 * solves for POLES_AT_ONCE together, and keeps them for the following calls. `tolerances` may be
 * NULL. */
enum status rational_solve_next(const struct rational_action *a, const double *shifts,
                                const double *tolerances, int l, const struct field *b,
                                struct linear_system *system, struct error *error);

/* Gives the tolerance of each pole in a force. */
void rational_force_tolerances(const struct rational_action *a, double tolerances[MAX_POLES]);

/* Sets phi so that its action is |eta|^2, for the eta in the workspace's x[EVEN]. */
enum status rational_heatbath(const struct rational_action *a, struct field *phi,
                              struct error *error);

/* The action's error is quadratic in the residuals, so the target needs no tolerance. */
enum status rational_action(const struct rational_action *a, const struct field *phi, double *value,
                            struct error *error);

/* If the target has a range, and the solves cannot vouch that the spectrum is within it, this sets
 * saw_outlier in the workspace's solver and does not kick. */
enum status rational_force(const struct rational_action *a, const struct field *phi,
                           struct kick kick, struct force_norms *norms, struct error *error);

/* Returns the tolerance of pole l in that action, for a phi with the squared norm phi2. */
double rational_pole_tolerance(const struct rational_action *a, int l, double phi2);

/* Kicks with the force of a single pole, from its solution. */
struct force_norms rational_kick(struct clover *clover, struct quark_workspace *workspace,
                                 const struct field *solution, double residue, struct kick kick);
