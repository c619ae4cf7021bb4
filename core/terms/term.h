/* A term of the action, as the molecular dynamics sees it: a heatbath, an action and a force.
 *
 * Each kind in core/model/term_list.h has its methods in a file of this folder. They are
 * collective, and act on `map->links`, which are up to date when they are called. A term of several
 * pseudofermions is a list of parts, each with methods of its own. */
#pragma once

#include "core/fields/pool.h"
#include "core/model/tolerances.h"
#include "core/terms/quark.h"

/* The terms of one sea quark share this. */
struct sea_quark {
  struct quark quark;
  struct preconditioner *preconditioner; /* or NULL */
  struct ranges ranges;
  struct {
    struct approximation force, displacement, action, heatbath;
  } approximations[MAX_HASENBUSCH + 1]; /* by rung */
};

/* EOFA has a system for each chirality. */
enum { MAX_TERM_SYSTEMS = 2 };

/* A term keeps the even sites of its latest solution in a trajectory's force. */
struct kept_solution {
  struct field *x;
  uint64_t position; /* as in struct reuse; 0 if there is no solution */
};

struct term {
  const struct term_methods *methods;
  const struct term_info *info;
  const struct ensemble *ensemble; /* A term reads its parameters from here at every call. */
  struct link_map *map;
  struct sea_quark *sea; /* NULL for a term without a quark */
  int part, flavours;    /* its place among the parts, and the flavours that it stands for */
  struct term *next;     /* the next part, or NULL */

  struct field *phi;  /* the pseudofermion, if it has one */
  int phi_halves;     /* 1 if that lives on even sites, and 2 if on all */
  double noise_norm2; /* the action that the pseudofermion must have where it was drawn */
  struct past_solutions past;
  struct kept_solution kept[MAX_TERM_SYSTEMS]; /* RHMC has none. */
  int force_poles, action_poles;               /* of RHMC's latest approximations, or 0 */
};

/* A force adds dt F to the kick's momentum, and leaves the norms of F here. */
struct force_sink {
  struct kick kick;
  struct force_norms norms;
};

/* A force-gradient kick takes a force that displaces the links, and then one on those links. */
enum kick_stage { KICK_PLAIN, KICK_DISPLACEMENT, KICK_DISPLACED };

/* This says what a force may take from earlier forces, and leave for later ones. With zeros it
 * takes and leaves nothing. */
struct reuse {
  /* A trajectory numbers its links from 1. Its forces keep their solutions and any wider range of
   * RHMC, and multigrid may refresh its subspace. */
  uint64_t position;
  enum kick_stage stage;
  bool chronological; /* The solve starts from a chronological guess, and adds to its basis. */
};

struct term_methods {
  /* Takes the pseudofermion by term_take_pseudofermion(). A term without one has NULL here and in
   * `heatbath`. */
  enum status (*reserve)(struct term *term, struct pool *pool, struct error *error);
  /* Draws a fresh pseudofermion into `out`, from noise that it takes by term_draw_noise(). */
  enum status (*heatbath)(struct term *term, struct noise noise, struct field *out,
                          struct error *error);
  enum status (*action)(struct term *term, double *action, struct error *error);
  /* If the force begins with one CG solve, this may state its shift and source and return its
   * operator, so that it is solved in a batch with those of other terms. The method may be NULL. */
  struct dirac *(*force_system)(struct term *term, struct linear_system *system);
  /* Makes only the force's solves. A term that keeps solutions has this method. */
  enum status (*solve)(struct term *term, struct reuse reuse, struct error *error);
  /* Kicks with the force F, for which dS/de = -sum tr X^+ F under U -> exp(e X) U. */
  enum status (*force)(struct term *term, struct force_sink *sink, struct reuse reuse,
                       struct error *error);
  /* The action is large but hardly changes, so it says nothing of what the momenta can gain. */
  bool is_nearly_constant;
};

#define DECLARE(ID, ...) extern const struct term_methods ID##_TERM;
TERM_LIST(DECLARE, DECLARE)
#undef DECLARE

/* The next four act on a term with all its parts. */

/* This may overwrite the kept solutions of any term, so all must then be forgotten. */
enum status term_refresh(struct term *term, int trajectory, struct error *error);

enum status term_action(struct term *term, double *action, struct error *error);

/* Solves for a force on the present links, so that both it and the action can start from there. */
enum status term_solve_ahead(struct term *term, struct reuse reuse, struct error *error);

/* Each part kicks in turn, so the norms are those of the last. */
enum status term_force(struct term *term, struct force_sink *sink, struct reuse reuse,
                       struct error *error);

/* A term's noise and its place in a checkpoint go by its owner: its quark, or else its kind.
 * DSDR_INDEX coincides with the gauge term, which has neither. */
enum { TERM_OWNERS = MAX_QUARKS + TERM_KIND_COUNT };
int term_owner(const struct term *term);

/* The rest is for the methods of terms. */

/* Takes a 64-bit pseudofermion. */
enum status term_take_pseudofermion(struct term *term, struct pool *pool, int ls, int halves,
                                    struct error *error);

/* Fills one parity with Gaussian noise, and adds its norm to what the action must be. */
void term_draw_noise(struct term *term, struct noise noise, struct field *eta);

/* Returns the noise from which Lanczos's iteration starts for a quark of the ensemble. */
struct noise spectrum_noise(const struct ensemble *ensemble, int quark, int trajectory);
