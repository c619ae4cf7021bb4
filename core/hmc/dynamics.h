/* The molecular dynamics: links, momenta and the terms that act on them, with an account of the
 * work. It makes no accept step and keeps no history. All functions but dynamics_init() are
 * collective. */
#pragma once

#include "core/hmc/backlog.h"
#include "core/hmc/state.h"
#include "core/model/record.h"
#include "core/quarks/term_set.h"

struct cost {
  double seconds, solver_seconds;
  int64_t iterations;
};

struct dynamics {
  const struct ensemble *ensemble;
  struct field links, momentum;
  struct field spare_links, spare_momentum; /* for force-gradient kicks and checks */
  struct term_set set;
  struct carried carried;
  struct backlog backlog; /* empty outside dynamics_integrate() */

  /* Since dynamics_refresh(): the terms' statistics, the spectra and the time by phase. */
  struct trajectory_record account;
  double md_time;
  uint64_t position;            /* numbers the links of trajectories; it rises whenever they move */
  struct cost ahead[MAX_TERMS]; /* of solves on these links that no kick has reported yet */
  uint64_t spectra_version;     /* of the links that the latest spectra belong to */

  struct force_event hardest_kick; /* by |dt| rms, since the momenta were drawn */

  /* If not 0, dynamics_integrate() fails with `ran_away` once the kinetic energy is above this. */
  double kinetic_limit;
  bool ran_away;

  bool without_guesses; /* A check switches the chronological guesses off. */
  struct observer observer;
};

void dynamics_init(struct dynamics *md, struct arena *arena, struct lattice *lattice,
                   const struct ensemble *ensemble, int solver_batch);

/* energy.c */

void dynamics_draw_momenta(const struct dynamics *md, struct field *momentum, int trajectory);

/* Chooses RHMC's ranges, draws the momenta and pseudofermions of a trajectory and gives its energy.
 * Unless SMD has mixed them with older ones, it fails if an action differs from the norm of its
 * noise. */
enum status dynamics_refresh(struct dynamics *md, int trajectory, struct energy *energy,
                             struct error *error);

/* Ends a cycle of SMD. After a rejection it carries on the opposite of the momenta that it began
 * with. */
void dynamics_carry(struct dynamics *md, bool accepted);

/* Gives RHMC the ranges of a trajectory that would begin on the links of the latest energy. */
void dynamics_choose_ranges(struct dynamics *md);

/* Widens the forces' ranges to the present spectra. `widened` says whether this or a kick has
 * widened any since the latest energy. */
enum status dynamics_widen_ranges(struct dynamics *md, bool *widened, struct error *error);

/* Begins the trajectory again from that state, with its momenta and pseudofermions. */
enum status dynamics_repeat(struct dynamics *md, const struct state *start, struct repeat repeat,
                            struct energy *energy, struct error *error);

/* RHMC's actions are accurate on any links, since their ranges follow the spectra. */
enum status dynamics_energy(struct dynamics *md, struct energy *energy, struct error *error);

/* Gives one term's action, with the ranges of the latest energy. */
enum status dynamics_action(struct dynamics *md, int term, double *action, struct error *error);

/* Sums the changes term by term, which cancels less than a difference of totals. */
double energy_change(const struct dynamics *md, const struct energy *from, const struct energy *to);

/* dynamics.c */

/* Leaves the sum of the forces of the terms whose bits are set in `spare_momentum`. It neither
 * guesses nor remembers solutions, and keeps no wider range or refreshed subspace. */
enum status dynamics_spare_force(struct dynamics *md, uint64_t terms, struct error *error);

/* Gives that sum on any links, as matrices. `out` changes only on success. */
enum status dynamics_force(struct dynamics *md, uint64_t terms, struct field *links,
                           struct field *out, struct force_event *event, struct error *error);

/* P += dt TA(force), accounted for as force number `index`. */
enum status dynamics_kick_by(struct dynamics *md, const struct field *force, double dt, int index,
                             struct error *error);

enum status dynamics_kick(struct dynamics *md, uint64_t terms, double dt, struct error *error);

/* A force-gradient kick has these two halves. The first leaves a rough force F in `spare_momentum`,
 * and the second kicks with the force at exp(shift F) U. */
enum status dynamics_displacement(struct dynamics *md, uint64_t terms, struct error *error);
enum status dynamics_displaced_kick(struct dynamics *md, uint64_t terms, double shift,
                                    struct kick kick, struct error *error);

/* U = exp(dt P) U, or if `along` is not NULL with TA(along) for P. */
enum status dynamics_drift(struct dynamics *md, double dt, const struct field *along,
                           struct error *error);

/* P = TA(from). Gives the kinetic energy before and after. */
enum status dynamics_set_momenta(struct dynamics *md, const struct field *from, double *before,
                                 double *after, struct error *error);

/* Makes those solves of a kick on the present links that are still lacking. The actions at both
 * ends of a trajectory start from them. */
enum status dynamics_solve_ahead(struct dynamics *md, struct error *error);

/* Integrates with the ensemble's levels and the account's step factor. */
enum status dynamics_integrate(struct dynamics *md, double length, struct error *error);

void dynamics_forget_solutions(struct dynamics *md);

/* Makes multigrid build its next subspace from the trajectory's noise. */
void dynamics_forget_subspaces(struct dynamics *md);

/* proposal.c repeats a whole trajectory until its outcome can be used. */

struct proposal {
  const struct state *start;
  bool judged; /* no accept step follows, so its steps are refined until dH per link is small */
  struct energy initial, final;
};

/* Integrates collectively, after dynamics_refresh() has given the initial energy. It leaves the
 * links projected onto SU(3). */
enum status proposal_make(struct dynamics *md, struct proposal *proposal, struct error *error);

/* May the warm-up take that change of energy without an accept step? */
bool warmup_accepts(const struct dynamics *md, double dh, double kinetic_change);

/* check.c tests the forces against finite differences, and a trajectory against its reverse. Both
 * run from `start` with the noise of `trajectory`, and overwrite all of `md`. */

enum status check_forces(struct dynamics *md, struct state *start, int trajectory,
                         struct check_report *report, struct error *error);
enum status check_reversal(struct dynamics *md, struct state *start, int trajectory,
                           struct check_report *report, struct error *error);

/* account.c charges time and iterations to phases and forces, for the files of this folder. */

enum { NO_TERM = -1 };

/* Returns running totals, which mean something only as differences. */
struct cost meter(const struct dynamics *md);

struct cost cost_since(const struct dynamics *md, struct cost start);

void charge_cost(struct dynamics *md, struct cost cost, enum phase phase, int force);

/* Charges the work since `start` to a phase and a force, and returns it. */
struct cost charge(struct dynamics *md, struct cost start, enum phase phase, int force);

/* Names the step, the term and the MD time in a failure. */
enum status blame(const struct dynamics *md, int term, const char *step, enum status status,
                  struct error *error);
