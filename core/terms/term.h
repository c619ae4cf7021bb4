/* A term of the action. All methods are collective, and act on the links it was made with. */
#ifndef HMCD_CORE_TERMS_TERM_H
#define HMCD_CORE_TERMS_TERM_H

#include "core/dirac/clover.h"
#include "core/gauge/stout.h"
#include "core/model/ensemble.h"
#include "core/solvers/zolotarev.h"
#include "core/terms/workspace.h"

/* A term has one for each pair of its quark's flavours, and one for a flavour left over. */
struct pseudofermion {
  int flavours;
  struct field *phi; /* two halves for EOFA, else the even one */
  struct past_solutions past;
};

/* Where RHMC must be accurate. */
struct ranges {
  struct interval force, action;
};

/* The latest one made, which takes too long to be made at every kick. */
struct approximation {
  struct interval range;
  double tolerance;
  struct rational r;
};

struct term {
  struct term_info info;
  const struct ensemble *ensemble;
  struct stout *stout; /* the gauge term's has no steps */
  /* For quark terms. */
  const struct quark_params *quark;
  struct clover *clover;       /* NULL for a Moebius quark */
  struct multigrid *multigrid; /* or NULL */
  struct quark_workspace *workspace;
  int pseudofermion_count;
  struct pseudofermion pseudofermions[MAX_FLAVOURS / 2];
  double noise_norm2; /* the action that they must have where they were drawn */
  /* For RHMC. */
  struct ranges *ranges;
  struct approximation for_force, for_action;
};

/* Draws the pseudofermions. */
enum status term_refresh(struct term *term, int trajectory, struct error *error);

enum status term_action(struct term *term, double *action, struct error *error);

/* What a force may leave behind for later ones. */
struct memory {
  bool solutions; /* they are guessed from earlier ones, and remembered */
  bool subspace;  /* multigrid's is refreshed when its iterations have risen */
  bool range;     /* RHMC's stays as wide as this force needed */
};

/* Kicks with the force on the smeared links, once for each pseudofermion; the norms are those of
 * the last. */
enum status term_force(struct term *term, struct kick kick, struct memory memory,
                       struct force_norms *norms, struct error *error);

void term_forget_solutions(struct term *term);

/* Of S^+ S for a clover quark's term. */
enum status term_spectrum(struct term *term, int trajectory, struct interval *spectrum,
                          struct error *error);

#endif
