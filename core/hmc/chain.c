#include "core/hmc/chain_private.h"

#include "comm/grid.h"
#include "core/gauge/flux.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/hmc/integrator.h"
#include "core/io/transfer.h"
#include "core/measure/measurement.h"
#include "kernels/device.h"

#include <stdlib.h>

static void reserve_chain(struct chain *chain, const struct ensemble *ensemble,
                          const struct chain_options *options) {
  chain->ensemble = *ensemble;
  chain->judges_warmup = !options->blind_warmup;
  lattice_init(&chain->lattice, &chain->arena, ensemble->lattice, options->grid);
  lattice_set_boundary(&chain->lattice, ensemble->boundary);
  flux_reserve(&chain->flux, &chain->arena, &chain->lattice, &ensemble->gauge);
  dynamics_init(&chain->md, &chain->arena, &chain->lattice, &chain->ensemble,
                options->solver_batch);
  state_init(&chain->previous, &chain->arena, &chain->md);
}

/* Frees what the arena does not hold. */
static void release_chain(struct chain *chain) {
  term_set_release(&chain->md.set);
  carried_release(&chain->md.carried);
  carried_release(&chain->previous.carried);
  free(chain);
}

/* Returns the first of the sea and the measured quarks that need the thickest parts, or NULL. */
static const struct quark_params *farthest_hopping(const struct ensemble *ensemble) {
  const struct quark_params *found = NULL;
  for (int kind = -1; kind < MEASUREMENT_COUNT; kind++) {
    const struct schedule *schedule = kind < 0 ? NULL : &ensemble->measure.schedules[kind];
    const struct quark_params *quarks = schedule ? schedule->quarks : ensemble->quarks;
    for (int q = 0; q < (schedule ? schedule->quark_count : ensemble->quark_count); q++)
      if (!found || quark_least_extent(&quarks[q]) > quark_least_extent(found))
        found = &quarks[q];
  }
  return found;
}

static enum status resolve_for_solvers(const struct ensemble *ensemble, int least_extent, int ranks,
                                       int grid[4], struct error *error) {
  const struct quark_params *quark = first_multigrid_quark(ensemble);
  if (!quark)
    return grid_resolve_thick(ensemble->lattice, least_extent, ranks, grid, error);
  /* Multigrid is not to blame for what no solver could do. */
  TRY(grid_resolve(ensemble->lattice, ranks, (int[]){grid[0], grid[1], grid[2], grid[3]}, error));
  const struct multigrid_plan plan = plan_for(ensemble);
  return error_prefix(error, plan_resolve_grid(&plan, ranks, grid, error),
                      "quark %s, whose solver %s multigrid", quark->name,
                      quark->solver == SOLVER_AUTO ? "\"auto\" here means" : "is");
}

enum status chain_resolve_grid(const struct ensemble *ensemble, int ranks, int grid[4],
                               struct error *error) {
  const struct quark_params *quark = farthest_hopping(ensemble);
  TRY(resolve_for_solvers(ensemble, quark ? quark_least_extent(quark) : 0, ranks, grid, error));
  return quark ? quark_check_grid(quark, ensemble->lattice, grid, error) : STATUS_OK;
}

/* Reserves a chain and allocates none of its fields. release_chain() frees it. */
static enum status plan_chain(struct chain **plan, const struct ensemble *ensemble,
                              const int grid[4], struct error *error) {
  *plan = calloc(1, sizeof **plan);
  if (!*plan)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  reserve_chain(*plan, ensemble,
                &(struct chain_options){.grid = {grid[0], grid[1], grid[2], grid[3]}});
  return STATUS_OK;
}

enum status chain_memory(const struct ensemble *ensemble, const int grid[4], size_t *bytes,
                         struct error *error) {
  struct chain *plan;
  TRY(plan_chain(&plan, ensemble, grid, error));
  *bytes = plan->arena.device_bytes + measurements_memory(&plan->md.set);
  const enum status status = arena_check(&plan->arena, "the lattice", error);
  release_chain(plan);
  return status;
}

enum status chain_check_carried(const struct ensemble *ensemble, const char *links_path,
                                struct error *error) {
  struct chain *plan;
  TRY(plan_chain(&plan, ensemble, (int[]){1, 1, 1, 1}, error));
  const enum status status = carried_check(&plan->md.carried, &plan->md.set, links_path, error);
  release_chain(plan);
  return status;
}

enum status chain_create(struct chain **chain, const struct ensemble *ensemble,
                         const struct chain_options *options, struct error *error) {
  *chain = host_allocate(sizeof **chain, error);
  if (!*chain)
    return STATUS_SYSTEM;
  reserve_chain(*chain, ensemble, options);
  enum status status = arena_commit(&(*chain)->arena, "the lattice", error);
  if (status == STATUS_OK)
    status = term_set_commit(&(*chain)->md.set, error);
  if (status != STATUS_OK) {
    chain_destroy(*chain);
    *chain = NULL;
  } else {
    term_set_take_slots(&(*chain)->md.set);
  }
  return status;
}

void chain_destroy(struct chain *chain) {
  if (!chain)
    return;
  arena_release(&chain->arena);
  release_chain(chain);
}

enum status chain_start_from(struct chain *chain, const char *file, struct gauge_file_info *info,
                             struct error *error) {
  const struct start_params *start = &chain->ensemble.start;
  chain->trajectory = start->trajectory;
  chain_drop_carried(chain);
  if (start->kind == START_FILE)
    return gauge_file_read(&chain->md.links, file, start->read, info, error);
  if (start->kind == START_HOT)
    links_set_hot(&chain->md.links, chain->ensemble.seed);
  else
    links_set_cold(&chain->md.links);
  return devices_status(error);
}

enum status chain_start(struct chain *chain, struct gauge_file_info *info, struct error *error) {
  return chain_start_from(chain, chain->ensemble.start.file, info, error);
}

enum status chain_resume(struct chain *chain, const char *path, int trajectory, uint64_t carried,
                         struct gauge_file_info *info, struct error *error) {
  struct dynamics *md = &chain->md;
  chain->trajectory = trajectory;
  chain_drop_carried(chain);
  TRY(gauge_file_read(&md->links, path, (struct gauge_read_options){0}, info, error));
  return carried ? carried_read(&md->carried, &md->set, path, carried, error) : STATUS_OK;
}

/* The links come last, so that whoever finds them finds the rest. */
enum status chain_write_state(struct chain *chain, bool starting, const char *path,
                              const struct gauge_label *label, struct error *error) {
  TRY(carried_write(starting ? &chain->previous.carried : &chain->md.carried, &chain->md.set, path,
                    error));
  const struct gauge_write_options options = {FORMAT_NERSC, .precision = 64, .label = *label};
  return gauge_file_write(starting ? chain_starting_links(chain) : chain_completed_links(chain),
                          path, &options, &(struct gauge_file_info){0}, error);
}

uint64_t chain_carried(const struct chain *chain) {
  return carried_digest(&chain->md.carried, &chain->md.set);
}

void chain_drop_carried(struct chain *chain) {
  chain->md.carried.present = false;
}

void chain_place(struct chain *chain, const struct field *links, int trajectory) {
  if (links != &chain->md.links)
    field_copy(&chain->md.links, links);
  chain->trajectory = trajectory;
}

struct observer chain_observe(struct chain *chain, struct observer observer) {
  const struct observer before = chain->md.observer;
  chain->md.observer = observer;
  return before;
}

int chain_trajectory(const struct chain *chain) {
  return chain->trajectory;
}

bool chain_is_open(const struct chain *chain) {
  return chain->open;
}

double chain_md_time(const struct chain *chain) {
  return chain->md.md_time;
}

struct lattice *chain_lattice(struct chain *chain) {
  return &chain->lattice;
}

struct field *chain_links(struct chain *chain) {
  return &chain->md.links;
}

struct field *chain_completed_links(struct chain *chain) {
  return chain->open ? &chain->previous.links : &chain->md.links;
}

struct field *chain_starting_links(struct chain *chain) {
  return &chain->previous.links;
}

int64_t chain_forces_per_trajectory(const struct chain *chain) {
  const struct trajectory_params params = trajectory_refined(
      chain->ensemble.trajectory, chain->open ? chain->md.account.step_factor : 1);
  double forces = 0;
  for (int level = 0; level < params.level_count; level++)
    forces += ensemble_kicks(&chain->ensemble, level_terms(&params.levels[level])).count *
              integrator_kicks(&params, level);
  return (int64_t)fmin(forces, 0x1p53);
}

static enum status require_open(const struct chain *chain, struct error *error) {
  if (chain->open)
    return STATUS_OK;
  return error_set(error, STATUS_STATE, "no trajectory is open; md.begin opens one");
}

static enum status require_closed(const struct chain *chain, struct error *error) {
  if (chain->open)
    return error_set(error, STATUS_STATE, "trajectory %d is open; md.end ends or discards it",
                     chain->trajectory + 1);
  if (chain->trajectory >= MAX_TRAJECTORY)
    return error_set(error, STATUS_STATE, "trajectory numbers end at %d", MAX_TRAJECTORY);
  return STATUS_OK;
}

static enum status follow_settings(struct chain *chain, struct error *error) {
  TRY(term_set_configure(&chain->md.set, error));
  TRY(carried_follow(&chain->md.carried, &chain->md.set, error));
  return carried_follow(&chain->previous.carried, &chain->md.set, error);
}

enum status chain_configure(struct chain *chain, const struct ensemble *ensemble,
                            struct error *error) {
  TRY(require_closed(chain, error));
  int grid[4];
  lattice_grid(&chain->lattice, grid);
  TRY(chain_resolve_grid(ensemble, (int)extents_volume(grid), grid, error));
  const struct ensemble before = chain->ensemble;
  chain->ensemble = *ensemble;
  const enum status status = follow_settings(chain, error);
  if (status != STATUS_OK) {
    chain->ensemble = before;
    term_set_configure(&chain->md.set, error);
  }
  term_set_take_slots(&chain->md.set);
  return status;
}

enum status chain_borrow(struct chain *chain, struct chain_backup *backup, struct error *error) {
  TRY(require_closed(chain, error));
  *backup = (struct chain_backup){.arena.headroom = transfer_memory(&chain->lattice),
                                  .ensemble = chain->ensemble,
                                  .trajectory = chain->trajectory};
  state_init(&backup->state, &backup->arena, &chain->md);
  const enum status status = arena_commit(&backup->arena, "a copy of the chain's fields", error);
  if (status != STATUS_OK) {
    carried_release(&backup->state.carried);
    return status;
  }
  state_save(&backup->state, &chain->md);
  backup->observer = chain_observe(chain, (struct observer){0});
  return STATUS_OK;
}

void chain_return(struct chain *chain, struct chain_backup *backup) {
  state_restore(&chain->md, &backup->state);
  arena_release(&backup->arena);
  carried_release(&backup->state.carried);
  chain->open = false;
  chain->trajectory = backup->trajectory;
  chain_observe(chain, backup->observer);
  chain->ensemble = backup->ensemble;
  term_set_configure(&chain->md.set, &(struct error){""});
  chain_settle(chain);
}

void chain_settle(struct chain *chain) {
  term_set_drop_idle_multigrids(&chain->md.set);
  if (!carried_serves(&chain->md.carried, &chain->md.set))
    chain_drop_carried(chain);
}

static void restore_state(struct chain *chain) {
  state_restore(&chain->md, &chain->previous);
  chain->open = false;
}

/* A step that failed may have been done in part, so the trajectory cannot go on. */
static enum status discard_if_failed(struct chain *chain, enum status status, struct error *error) {
  if (status != STATUS_OK)
    restore_state(chain);
  return error_prefix(error, status, "trajectory %d was discarded", chain->trajectory + 1);
}

enum status chain_begin(struct chain *chain, struct energy *energy, struct error *error) {
  TRY(require_closed(chain, error));
  state_save(&chain->previous, &chain->md);
  chain->open = true;
  const enum status status =
      dynamics_refresh(&chain->md, chain->trajectory + 1, &chain->initial, error);
  *energy = chain->initial;
  return discard_if_failed(chain, status, error);
}

enum status chain_kick(struct chain *chain, double dt, uint64_t terms, struct error *error) {
  TRY(require_open(chain, error));
  return discard_if_failed(chain, dynamics_kick(&chain->md, terms, dt, error), error);
}

enum status chain_kick_by(struct chain *chain, const struct field *force, double dt, int index,
                          struct error *error) {
  TRY(require_open(chain, error));
  return discard_if_failed(chain, dynamics_kick_by(&chain->md, force, dt, index, error), error);
}

enum status chain_force(struct chain *chain, uint64_t terms, struct field *links, struct field *out,
                        struct force_event *event, struct error *error) {
  for (int i = 0; i < chain->md.set.count; i++)
    if (terms >> i & 1 && (chain->md.set.terms[i].sea || chain->md.set.terms[i].phi))
      TRY(error_prefix(error, require_open(chain, error), "the force of %s",
                       chain->md.set.infos[i].name));
  return dynamics_force(&chain->md, terms, links, out, event, error);
}

enum status chain_momentum(struct chain *chain, struct field **momentum, struct error *error) {
  *momentum = &chain->md.momentum;
  return require_open(chain, error);
}

enum status chain_drift(struct chain *chain, double dt, const struct field *along,
                        struct error *error) {
  TRY(require_open(chain, error));
  return discard_if_failed(chain, dynamics_drift(&chain->md, dt, along, error), error);
}

enum status chain_set_momenta(struct chain *chain, const struct field *from, double *kinetic,
                              struct error *error) {
  TRY(require_open(chain, error));
  if (ensemble_is_smd(&chain->ensemble))
    return error_set(error, STATUS_STATE,
                     "SMD carries its own momenta, so they cannot be set with trajectory.friction");
  double before = 0;
  TRY(discard_if_failed(chain, dynamics_set_momenta(&chain->md, from, &before, kinetic, error),
                        error));
  chain->initial.kinetic = *kinetic - (before - chain->initial.kinetic);
  return STATUS_OK;
}

enum status chain_energy(struct chain *chain, struct energy *energy, struct error *error) {
  TRY(require_open(chain, error));
  return discard_if_failed(chain, dynamics_energy(&chain->md, energy, error), error);
}

static enum status decide(struct chain *chain, struct judgement judgement,
                          const struct energy *final, struct trajectory_record *record,
                          struct error *error) {
  struct dynamics *md = &chain->md;
  const double start = device_clock();
  *record = md->account;
  record->judgement = judgement;
  record->md_time = md->md_time;
  record->dh = energy_change(md, &chain->initial, final) + judgement.extra_dh;
  TRY(require_finite(record->dh, "change of energy", error));
  record->kinetic_change = final->kinetic - chain->initial.kinetic;
  for (int i = 0; i < md->set.count; i++)
    record->terms[i].action_change = final->terms[i] - chain->initial.terms[i];
  for (int q = 0; q < chain->ensemble.quark_count; q++)
    if (term_set_multigrid(&md->set, q))
      record->multigrid[q] = term_set_multigrid(&md->set, q)->record;
  record->warmup = ensemble_warms_up(&chain->ensemble, record->trajectory);
  record->warmup_judged = record->warmup && chain->judges_warmup;
  const bool exempt = record->warmup_judged ? warmup_accepts(md, record->dh, record->kinetic_change)
                                            : record->warmup;
  const struct noise noise =
      noise_for(chain->ensemble.seed, record->trajectory, NOISE_ACCEPT, 0, 0);
  record->accepted = judgement.decision == DECIDE_METROPOLIS
                         ? exempt || noise_uniform(noise) < comm_from_rank_0(exp(-record->dh))
                         : judgement.decision == DECIDE_ACCEPT;
  if (!record->accepted)
    restore_state(chain);
  dynamics_carry(md, record->accepted);
  record->plaquette = gauge_plaquette(&md->links);
  record->checksum = gauge_checksum(&md->links);
  record->phase_seconds[PHASE_DECISION] = device_clock() - start;
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
    record->seconds += record->phase_seconds[phase];
  return devices_status(error);
}

static enum status complete(struct chain *chain, struct judgement judgement,
                            const struct energy *final, struct trajectory_record *record,
                            struct error *error) {
  TRY(discard_if_failed(chain, decide(chain, judgement, final, record, error), error));
  chain->open = false;
  chain->trajectory++;
  return STATUS_OK;
}

enum status chain_end(struct chain *chain, struct judgement judgement,
                      struct trajectory_record *record, struct error *error) {
  TRY(require_open(chain, error));
  /* The final actions then have the same bits, whether or not chain_kick() made the last kick. */
  TRY(discard_if_failed(chain, dynamics_solve_ahead(&chain->md, error), error));
  links_project(&chain->md.links);
  struct energy final;
  TRY(chain_energy(chain, &final, error));
  return complete(chain, judgement, &final, record, error);
}

enum status chain_discard(struct chain *chain, struct error *error) {
  TRY(require_open(chain, error));
  restore_state(chain);
  return STATUS_OK;
}

enum status chain_advance(struct chain *chain, struct trajectory_record *record,
                          struct error *error) {
  struct proposal proposal = {.start = &chain->previous,
                              .judged = chain->judges_warmup &&
                                        ensemble_warms_up(&chain->ensemble, chain->trajectory + 1)};
  TRY(chain_begin(chain, &proposal.initial, error));
  TRY(discard_if_failed(chain, proposal_make(&chain->md, &proposal, error), error));
  chain->initial = proposal.initial;
  return complete(chain, (struct judgement){0}, &proposal.final, record, error);
}

enum status chain_spectrum(struct chain *chain, int quark, struct interval *spectrum,
                           struct error *error) {
  return quark_spectrum(&chain->md.set.quarks[quark].quark,
                        spectrum_noise(&chain->ensemble, quark, chain->trajectory), spectrum,
                        error);
}

struct term_set *chain_terms(struct chain *chain) {
  return &chain->md.set;
}

void chain_rewind(struct chain *chain) {
  restore_state(chain);
  chain->trajectory--;
}

/* Automatic tolerances are too loose for finite differences, which take these instead. */
static const struct tolerances DIFFERENCE_TOLERANCES = {.force = 1e-9, .action = 1e-12};

enum status chain_check(struct chain *chain, struct check_report *report, struct error *error) {
  TRY(require_closed(chain, error));
  struct dynamics *md = &chain->md;
  const struct observer observer = chain_observe(chain, (struct observer){0});
  state_save(&chain->previous, md);
  *report = (struct check_report){0};
  const struct tolerances own = chain->ensemble.tolerance;
  chain->ensemble.tolerance.force = own.force > 0 ? own.force : DIFFERENCE_TOLERANCES.force;
  chain->ensemble.tolerance.action = own.action > 0 ? own.action : DIFFERENCE_TOLERANCES.action;
  enum status status = check_forces(md, &chain->previous, chain->trajectory + 1, report, error);
  chain->ensemble.tolerance = own;
  if (status == STATUS_OK)
    status = check_reversal(md, &chain->previous, chain->trajectory + 1, report, error);
  restore_state(chain);
  chain_observe(chain, observer);
  return status;
}
