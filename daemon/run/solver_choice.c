#include "daemon/run/solver_choice.h"

#include "core/model/quark_family.h"
#include "daemon/log.h"

/* Only a quark that has multigrid already is measured, so the choice needs no memory and no other
 * grid than the run began with. */
static bool is_open(const struct quark_params *quark, const int lattice[4]) {
  return !quark->multigrid_below.given && quark_wants_multigrid(quark, lattice);
}

enum status solver_choice_find(struct chain *chain, struct ensemble *ensemble,
                               struct error *error) {
  const bool thermalises = ensemble->warmup > 0 || ensemble->start.kind == START_FILE;
  if (!thermalises || chain_trajectory(chain) != ensemble->start.trajectory + ensemble->warmup)
    return STATUS_OK;
  for (int q = 0; q < ensemble->quark_count; q++) {
    struct quark_params *quark = &ensemble->quarks[q];
    if (!is_open(quark, ensemble->lattice))
      continue;
    struct interval spectrum;
    const enum status status = chain_spectrum(chain, q, &spectrum, error);
    if (status == STATUS_NUMERICAL) /* Only a light quark takes Lanczos too long. */
      spectrum.low = 0;
    else
      TRY(status);
    const double rho = quark->regulator.rho;
    quark->multigrid_below =
        (struct automatic){multigrid_limit_for(spectrum.low + rho * rho), true};
    log_line(LOG_INFO, "the least singular value of %s is %.3g, which gives multigrid_below %g",
             quark->name, sqrt(spectrum.low), quark->multigrid_below.value);
  }
  return STATUS_OK;
}

enum status solver_choice_make(struct run *run, struct error *error) {
  const struct ensemble *present = &run->snapshot.ensemble;
  struct ensemble chosen = *present;
  TRY(solver_choice_find(run->chain, &chosen, error));
  for (int q = 0; q < chosen.quark_count; q++)
    if (chosen.quarks[q].multigrid_below.given != present->quarks[q].multigrid_below.given)
      return run_configure(run, &chosen, error);
  return STATUS_OK;
}
