/* The Markov chain: the links, their number, and the trajectory that may be open on them.
 *
 * Every function but the getters is collective, and returns the same status and the same numbers
 * (timings aside) on all ranks. A step that fails numerically discards the open trajectory, so any
 * failure leaves the chain at its last complete one. Steps out of order give STATUS_STATE. */
#pragma once

#include "core/hmc/state.h"
#include "core/io/gauge_file.h"
#include "core/model/record.h"

struct chain;

struct chain_options {
  int grid[4];       /* resolved by chain_resolve_grid() */
  int solver_batch;  /* iterations between looks at a solver's state, 0 to choose; changes no bit */
  bool blind_warmup; /* the warm-up takes any dH, as in chains that hmcd 0.1.0 began */
};

/* Works as grid_resolve(), but the grid also suits the ensemble's solvers. */
enum status chain_resolve_grid(const struct ensemble *ensemble, int ranks, int grid[4],
                               struct error *error);

/* Gives the device bytes that one rank would need, with its scheduled measurements. It fails if no
 * rank could hold its part, and needs neither MPI nor a device. */
enum status chain_memory(const struct ensemble *ensemble, const int grid[4], size_t *bytes,
                         struct error *error);

/* Checks that SMD's files lie beside those links and have their sizes. It too needs neither. */
enum status chain_check_carried(const struct ensemble *ensemble, const char *links_path,
                                struct error *error);

/* Allocates all that a trajectory needs, or says how much is missing. Copies its arguments.
 * chain_start() or chain_resume() must follow. */
enum status chain_create(struct chain **chain, const struct ensemble *ensemble,
                         const struct chain_options *options, struct error *error);
void chain_destroy(struct chain *chain);

/* Sets the links and the number from the ensemble's `start`. `info` is filled for a file. */
enum status chain_start(struct chain *chain, struct gauge_file_info *info, struct error *error);

/* Works as chain_start(), for a start file that now has the path `file`. */
enum status chain_start_from(struct chain *chain, const char *file, struct gauge_file_info *info,
                             struct error *error);

/* Writes the state after the last complete trajectory, or with `starting` the state from which the
 * latest one started. */
enum status chain_write_state(struct chain *chain, bool starting, const char *path,
                              const struct gauge_label *label, struct error *error);

/* Reads the files of chain_write_state(), bit for bit, and sets the trajectory's number. With 0 for
 * `carried` it reads only the links. */
enum status chain_resume(struct chain *chain, const char *path, int trajectory, uint64_t carried,
                         struct gauge_file_info *info, struct error *error);

/* Returns the digest of what SMD will carry into its next cycle, or 0 if that draws all afresh. */
uint64_t chain_carried(const struct chain *chain);
void chain_drop_carried(struct chain *chain);

/* Sets the links and the number from a field, which may be the chain's own. */
void chain_place(struct chain *chain, const struct field *links, int trajectory);

/* Takes on the settings of `ensemble`, whose lattice and actions are the chain's. A failure changes
 * nothing, and going back to settings that it has had cannot fail. Refused while a trajectory is
 * open. */
enum status chain_configure(struct chain *chain, const struct ensemble *ensemble,
                            struct error *error);

/* Declares that the chain will not go back to earlier settings, which frees the hierarchies that
 * it no longer uses, and drops what SMD has carried under other Hasenbusch masses. */
void chain_settle(struct chain *chain);

/* A replay and the tuner borrow the chain, since a second one might not fit into memory. This holds
 * all that they may change. It must not move in memory. */
struct chain_backup {
  struct arena arena;
  struct state state;
  struct ensemble ensemble;
  struct observer observer;
  int trajectory;
};

/* Saves the chain's state, number and settings, and removes its observer. It is refused while a
 * trajectory is open. After a success, chain_return() must put everything back. */
enum status chain_borrow(struct chain *chain, struct chain_backup *backup, struct error *error);
void chain_return(struct chain *chain, struct chain_backup *backup);

/* Sets the observer, and returns the one before it. chain_check() reports to none. */
struct observer chain_observe(struct chain *chain, struct observer observer);

int chain_trajectory(const struct chain *chain); /* the last one completed */
bool chain_is_open(const struct chain *chain);
double chain_md_time(const struct chain *chain); /* of the open trajectory */
struct lattice *chain_lattice(struct chain *chain);

/* Returns the links as they are now: while a trajectory is open, the proposal. */
struct field *chain_links(struct chain *chain);

/* Returns the links of the last complete trajectory. */
struct field *chain_completed_links(struct chain *chain);

/* Returns the links from which the latest trajectory started. */
struct field *chain_starting_links(struct chain *chain);

/* Returns how many forces chain_advance() reports in one attempt. An open trajectory of the warm-up
 * may have refined its steps, and counts with those. */
int64_t chain_forces_per_trajectory(const struct chain *chain);

/* Runs one whole trajectory: begin, the ensemble's integrator, end. It is repeated if it has left a
 * range of RHMC, and in the warm-up with finer steps if its dH is too large. */
enum status chain_advance(struct chain *chain, struct trajectory_record *record,
                          struct error *error);

/* Finds the ends of the spectrum of S^+ S for one of the ensemble's quarks. */
enum status chain_spectrum(struct chain *chain, int quark, struct interval *spectrum,
                           struct error *error);

/* Returns the terms, whose quarks a measurement may borrow between trajectories. */
struct term_set *chain_terms(struct chain *chain);

/* Takes back the trajectory just completed, for a caller that could not store its record. */
void chain_rewind(struct chain *chain);

/* Opens the next trajectory and draws its momenta and pseudofermions. */
enum status chain_begin(struct chain *chain, struct energy *energy, struct error *error);

/* P += dt F for each term whose bit is set, in the order that the levels list them. */
enum status chain_kick(struct chain *chain, double dt, uint64_t terms, struct error *error);

/* P += dt TA(force), reported as force number `index`. */
enum status chain_kick_by(struct chain *chain, const struct field *force, double dt, int index,
                          struct error *error);

/* Sums the forces of the terms whose bits are set on any links, as matrices. The terms of quarks
 * need an open trajectory. Nothing moves, and a failure discards nothing. */
enum status chain_force(struct chain *chain, uint64_t terms, struct field *links, struct field *out,
                        struct force_event *event, struct error *error);

/* Gives the momenta of the open trajectory, to be read. */
enum status chain_momentum(struct chain *chain, struct field **momentum, struct error *error);

/* U = exp(dt P) U, or if `along` is not NULL with TA(along) for P. */
enum status chain_drift(struct chain *chain, double dt, const struct field *along,
                        struct error *error);

/* Sets P = TA(from), and gives the new kinetic energy. The jump in that energy is no part of dH. */
enum status chain_set_momenta(struct chain *chain, const struct field *from, double *kinetic,
                              struct error *error);

enum status chain_energy(struct chain *chain, struct energy *energy, struct error *error);

/* Completes the open trajectory. One within the warm-up is accepted unless its dH is too large. */
enum status chain_end(struct chain *chain, struct judgement judgement,
                      struct trajectory_record *record, struct error *error);

/* Leaves the chain as if the open trajectory had never begun. */
enum status chain_discard(struct chain *chain, struct error *error);

/* Runs the next trajectory there and back and compares each force with a finite difference,
 * leaving the chain alone. Refused while a trajectory is open. */
enum status chain_check(struct chain *chain, struct check_report *report, struct error *error);
