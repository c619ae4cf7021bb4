#include "core/model/quark_family.h"

#include "core/model/multigrid_plan.h"
#include "kernels/box.h"

#include <stdio.h>

#define AS_NAME(ID, name) name,
#define AS_FAMILY(ID, name) &ID##_FAMILY,
const char *const QUARK_KIND_NAMES[] = {QUARK_FAMILIES(AS_NAME) NULL};
static const struct quark_family *const FAMILIES[] = {QUARK_FAMILIES(AS_FAMILY)[QUARK_DSDR] =
                                                          &DSDR_FAMILY};

const char *const SOLVER_NAMES[] = {"auto", "cg", "bicgstab", "multigrid", NULL};

const struct quark_family *quark_family(const struct quark_params *quark) {
  return FAMILIES[quark->kind];
}

static unsigned features_of(const struct quark_params *quark) {
  const struct quark_family *family = quark_family(quark);
  return family->features & ~(family->lacks ? family->lacks(quark) : 0);
}

enum status quark_require(const struct quark_params *quark, unsigned features, const char *what,
                          struct error *error) {
  char able[256] = "";
  for (enum quark_kind kind = 0; kind < QUARK_KIND_COUNT; kind++) {
    if (features & ~FAMILIES[kind]->features)
      continue;
    if (kind == quark->kind)
      return features & ~features_of(quark) ? error_set(error, STATUS_INPUT, "%s does not serve %s",
                                                        what, FAMILIES[kind]->lacking_quark)
                                            : STATUS_OK;
    const size_t used = strlen(able);
    snprintf(able + used, sizeof able - used, "%s\"%s\"", used ? " or " : "",
             QUARK_KIND_NAMES[kind]);
  }
  return error_set(error, STATUS_INPUT, "%s needs the kind %s, but the kind is \"%s\"", what, able,
                   QUARK_KIND_NAMES[quark->kind]);
}

enum status quark_check_solver(const struct quark_params *quark, struct error *error) {
  const bool wilson = quark->solver == SOLVER_BICGSTAB || quark->solver == SOLVER_MULTIGRID;
  if (!wilson || quark_family(quark)->features & FEATURE_WILSON_SOLVERS)
    return wilson ? error_prefix(error,
                                 quark_require(quark, FEATURE_WILSON_SOLVERS,
                                               SOLVER_NAMES[quark->solver], error),
                                 "solver")
                  : STATUS_OK;
  return error_set(error, STATUS_INPUT, "solver: \"%s\" does not converge for the kind \"%s\"",
                   SOLVER_NAMES[quark->solver], QUARK_KIND_NAMES[quark->kind]);
}

bool quark_is_staggered(const struct quark_params *quark) {
  return quark_family(quark)->features & FEATURE_COLOUR_VECTORS;
}

bool quark_has_hisq_links(const struct quark_params *quark) {
  return quark_family(quark)->features & FEATURE_HISQ_LINKS;
}

bool quark_links_equal(const struct quark_params *a, const struct quark_params *b) {
  return quark_has_hisq_links(a) == quark_has_hisq_links(b) && stout_equal(a->stout, b->stout);
}

bool quark_is_grouped(const struct quark_params *quark, const struct ensemble *ensemble) {
  return quark_has_hisq_links(quark) ||
         (ensemble->trajectory.group_smeared && quark->stout.steps > 0);
}

int quark_components(const struct quark_params *quark) {
  return quark_is_staggered(quark) ? 3 : SPINOR_REALS / 2;
}

int quark_least_extent(const struct quark_params *quark) {
  return quark_has_hisq_links(quark) ? 4 : 2;
}

enum status quark_check_grid(const struct quark_params *quark, const int lattice[4],
                             const int grid[4], struct error *error) {
  static const char axes[] = "xyzt";
  for (int mu = 0; mu < 4; mu++)
    if (grid[mu] > 1 && lattice[mu] / grid[mu] < quark_least_extent(quark))
      return error_set(error, STATUS_INPUT,
                       "the grid %d,%d,%d,%d leaves a local extent of %d along %c, but the quark "
                       "\"%s\" hops three sites, and needs %d or more along a split axis",
                       grid[0], grid[1], grid[2], grid[3], lattice[mu] / grid[mu], axes[mu],
                       quark->name, quark_least_extent(quark));
  return STATUS_OK;
}

int quark_ls(const struct quark_params *quark) {
  return quark_family(quark)->ls ? quark_family(quark)->ls(quark) : LS_4D;
}

bool quark_is_rational(const struct quark_params *quark) {
  return quark_family(quark)->uses_rhmc && (quark->flavours % 2 || quark_is_doublet(quark));
}

bool quark_has_sign(const struct quark_params *quark) {
  if (quark_is_doublet(quark))
    return quark->flavours / 2 % 2 && fabs(quark->epsbar) >= fabs(quark->mu);
  return quark_family(quark)->features & FEATURE_CLOVER_TERM && quark->flavours % 2;
}

bool quark_follows_spectrum(const struct quark_params *quark) {
  return quark_is_rational(quark) && quark->rational.degree == 0;
}

bool quark_is_reweighted(const struct quark_params *quark) {
  return quark->regulator.kind || quark->rational.degree;
}

/* A small box keeps the low modes high, however light the quark. */
bool quark_may_take_multigrid(const struct quark_params *quark, const int lattice[4]) {
  if (quark->solver != SOLVER_AUTO)
    return quark->solver == SOLVER_MULTIGRID;
  return features_of(quark) & FEATURE_WILSON_SOLVERS && quark->flavours > 1 &&
         extents_volume(lattice) >= (int64_t)24 * 24 * 24 * 24 && plan_has_good_blocks(lattice);
}

bool quark_wants_multigrid(const struct quark_params *quark, const int lattice[4]) {
  if (quark->solver != SOLVER_AUTO)
    return quark->solver == SOLVER_MULTIGRID;
  if (quark->multigrid_below.given)
    return quark->multigrid_below.value > 0;
  return quark_may_take_multigrid(quark, lattice) && quark_family(quark)->looks_light(quark);
}

/* On a GPU, multigrid beats CG where the least singular value of S + i mu gamma5 is below the
 * first of these. It repays its set-up only if that of S is below the second. */
static const double MULTIGRID_WINS = 0.05, MULTIGRID_REPAYS = 0.03;

double multigrid_limit_for(double least_eigenvalue) {
  if (least_eigenvalue >= MULTIGRID_REPAYS * MULTIGRID_REPAYS)
    return 0;
  return round(1000 * sqrt(MULTIGRID_WINS * MULTIGRID_WINS - least_eigenvalue)) / 1000;
}

bool quark_takes_multigrid(const struct quark_params *quark, const int lattice[4], double mu) {
  const struct automatic limit = quark->multigrid_below;
  return quark_wants_multigrid(quark, lattice) &&
         (mu <= quark_shift_at(quark, 0) || mu < (limit.given ? limit.value : MULTIGRID_WINS));
}

bool term_takes_multigrid(const struct ensemble *ensemble, const struct term_info *term) {
  const struct quark_params *quark = &ensemble->quarks[term->quark];
  return quark_takes_multigrid(quark, ensemble->lattice, quark_shift_at(quark, term->rung));
}

enum solver quark_solver(const struct quark_params *quark, enum system system) {
  const struct quark_family *family = quark_family(quark);
  if (quark->solver != SOLVER_AUTO)
    return quark->solver == SOLVER_MULTIGRID ? SOLVER_CG : quark->solver;
  return system == SYSTEM_DIRAC && family->prefers_bicgstab && family->prefers_bicgstab(quark)
             ? SOLVER_BICGSTAB
             : SOLVER_CG;
}

enum solver quark_sea_solver(const struct quark_params *quark, const int lattice[4]) {
  return quark_wants_multigrid(quark, lattice) ? SOLVER_MULTIGRID
                                               : quark_solver(quark, SYSTEM_NORMAL);
}
