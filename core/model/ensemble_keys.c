#include "core/model/ensemble_keys.h"

#include "core/model/boundary.h"
#include "core/model/label.h"
#include "core/model/multigrid_plan.h"
#include "kernels/geometry.h"

#define WRITTEN_FORMATS "nersc", "ildg", "openqcd", "milc"

const char *const START_NAMES[] = {"hot", "cold", NULL};
const char *const INTEGRATOR_NAMES[] = {"leapfrog",       "omf2",    "omf4",
                                        "force_gradient", "badadab", NULL};
const char *const FORMAT_NAMES[] = {WRITTEN_FORMATS, "scidac", "hirep", "ddalphaamg"};

const struct type TERM_TYPE = {TYPE_TEXT, .max = TERM_NAME_SIZE - 1};
const struct type TERMS_TYPE = {TYPE_LIST, .min = 1, .max = MAX_TERMS, .item = &TERM_TYPE};
const struct type FORMAT_TYPE = {TYPE_CHOICE, .choices = WORDS(WRITTEN_FORMATS)};
const struct type PRECISION_TYPE = {TYPE_INTEGER, .min = 32, .max = 64, .ends_only = true};
const struct type LFN_TYPE = {TYPE_TEXT, .max = LFN_SIZE - 1};

static bool is_positive(const void *number) {
  return *(const double *)number > 0;
}

const struct type FORCE_TOLERANCE_TYPE = {TYPE_REAL, .min = LEAST_TOLERANCE,
                                          .max = LOOSEST_FORCE_TOLERANCE, .stored = &TOLERANCE_TYPE,
                                          .is_set = is_positive};
const struct type ACTION_TOLERANCE_TYPE = {TYPE_REAL, .min = LEAST_TOLERANCE,
                                           .max = LOOSEST_ACTION_TOLERANCE,
                                           .stored = &TOLERANCE_TYPE, .is_set = is_positive};

static bool is_true(const void *flag) {
  return *(const bool *)flag;
}

static const struct key START_KEYS[] = {
    {"file", &PATH_TYPE, KEY_REQUIRED, "a gauge file, relative to the working directory",
     IDENTITY(start_params, file)},
    {"trajectory", &TRAJECTORY_TYPE, KEY_OPTIONAL,
     "the number that the links carry; 0, or the header's if a chain of this seed made them",
     IDENTITY(start_params, trajectory), OMITTED_IN(start_params, trajectory_omitted)},
    {"tile", &BOOL_TYPE, "false", "repeats a smaller lattice periodically",
     IDENTITY(start_params, read.tile)},
    {"ignore_plaquette", TYPE(TYPE_BOOL, .is_set = is_true), "false",
     "accepts a header that states a wrong plaquette", OUTPUT(start_params, read.ignore_plaquette)},
    {0}};

static enum status mark_file_start(void *start, struct error *error) {
  (void)error;
  ((struct start_params *)start)->kind = START_FILE;
  return STATUS_OK;
}

static bool is_file_start(const void *start) {
  return ((const struct start_params *)start)->kind == START_FILE;
}

static const struct type START = {TYPE_EITHER, .plain = TYPE(TYPE_CHOICE, .choices = START_NAMES),
                                  .other = TYPE(TYPE_OBJECT, .keys = START_KEYS,
                                                .check = mark_file_start, .is_set = is_file_start)};

static const struct key LEVEL_KEYS[] = {
    {"integrator", TYPE(TYPE_CHOICE, .choices = INTEGRATOR_NAMES), "\"omf4\"",
     "the integration scheme", SETTING(level_params, integrator)},
    {"steps", &COUNT_TYPE, "8",
     "the steps in a trajectory, or in each link update of the level above",
     SETTING(level_params, steps)},
    /* The names mean something only once the quarks are known, so ensemble_file.c converts them. */
    {"terms", &TERMS_TYPE, KEY_OPTIONAL, "terms or quarks; all of them if this is the only level",
     .roles = KEY_SETTING},
    {0}};

static const struct key TRAJECTORY_KEYS[] = {
    {"length", &POSITIVE_TYPE, "1.0", "the length in molecular-dynamics time",
     SETTING(trajectory_params, length)},
    {"friction", TYPE(TYPE_REAL, .min = 0, .max = INFINITY, .open = true, .is_set = is_positive),
     KEY_OPTIONAL, "makes the chain SMD, with cycles of that length; it cannot be added or removed",
     SETTING(trajectory_params, friction)},
    {"group_smeared", &BOOL_TYPE, "false",
     "terms of a level with the same smearing share one chain rule and one log row",
     SETTING(trajectory_params, group_smeared)},
    {"levels",
     TYPE(TYPE_LIST, .min = 1, .max = MAX_LEVELS, .item = TYPE(TYPE_OBJECT, .keys = LEVEL_KEYS)),
     "[{}]", "nested integrators, outermost first", SETTING(trajectory_params, levels),
     COUNTED_BY(trajectory_params, level_count)},
    {0}};

static enum status check_trajectory(void *object, struct error *error) {
  (void)error;
  struct trajectory_params *trajectory = object;
  trajectory->friction = isnan(trajectory->friction) ? 0 : trajectory->friction;
  return STATUS_OK;
}

static const struct key TOLERANCE_KEYS[] = {
    {"force", TYPE(TYPE_EITHER, .plain = &AUTO_TYPE, .other = &FORCE_TOLERANCE_TYPE), KEY_OPTIONAL,
     "the bound in forces; auto, the default, has one for each term", SETTING(tolerances, force),
     OMITTED_IN(tolerances, force_omitted)},
    {"action", TYPE(TYPE_EITHER, .plain = &AUTO_TYPE, .other = &ACTION_TOLERANCE_TYPE),
     KEY_OPTIONAL, "the bound in heatbaths and actions; auto, the default, follows the volume",
     SETTING(tolerances, action), OMITTED_IN(tolerances, action_omitted)},
    {0}};

static const struct key MULTIGRID_KEYS[] = {
    {"block",
     TYPE(TYPE_LIST, .min = 4, .max = 4, .item = TYPE(TYPE_INTEGER, .min = 1, .max = MAX_EXTENT)),
     KEY_REQUIRED, "the sites of a first-level block along x, y, z, t",
     SETTING(multigrid_params, block)},
    {0}};

static bool has_block(const void *multigrid) {
  return ((const struct multigrid_params *)multigrid)->block[0];
}

/* Blocks are written out once a quark needs them, so that a run keeps them whatever a later hmcd
 * would choose. */
static enum status complete_multigrid(struct ensemble *ensemble, struct error *error) {
  struct multigrid_params *multigrid = &ensemble->multigrid;
  multigrid->omitted = !has_block(multigrid);
  struct multigrid_plan plan = {0};
  TRY(error_prefix(error, plan_complete_for(&plan, ensemble, error), "multigrid"));
  if (first_multigrid_quark(ensemble))
    memcpy(multigrid->block, plan.levels->block, sizeof multigrid->block);
  return STATUS_OK;
}

static const struct key SAVE_KEYS[] = {
    {"every", &TRAJECTORY_TYPE, KEY_OPTIONAL,
     "saves the trajectories whose number this divides; 0 for none; by default 10, or more for "
     "short cycles of SMD",
     OUTPUT(save_params, every)},
    {"format", &FORMAT_TYPE, "\"nersc\"", "the file format", OUTPUT(save_params, format)},
    {"precision", &PRECISION_TYPE, KEY_OPTIONAL,
     "the bits of each number; by default 64, but milc has 32", OUTPUT(save_params, precision)},
    {"lfn", TYPE(TYPE_TEXT, .max = MAX_LFN_PATTERN), KEY_OPTIONAL,
     "the logical name of an ildg file, with {name}, {seed} and {trajectory} filled in",
     OUTPUT(save_params, lfn), .belongs_to = "format"},
    {0}};

enum status format_check(enum gauge_format format, int precision, const char *lfn,
                         struct error *error) {
  if (precision > 0 && precision != format_precision(format, precision))
    return error_set(error, STATUS_INPUT, "precision: %s %s file has %d bits, not %d",
                     format == FORMAT_MILC ? "a" : "an", FORMAT_NAMES[format],
                     format_precision(format, precision), precision);
  if (format != FORMAT_ILDG && *lfn)
    return error_set(error, STATUS_INPUT, "lfn: only an ildg file has one");
  return STATUS_OK;
}

enum status save_complete(struct save_params *save, struct error *error) {
  if (save->precision <= 0)
    save->precision = format_precision(save->format, 64);
  return format_check(save->format, save->precision, save->lfn, error);
}

static enum status check_save(void *object, struct error *error) {
  struct save_params *save = object;
  TRY(save_complete(save, error));
  return lfn_check_pattern(save->lfn, error);
}

static const struct key PARENT_KEYS[] = {
    {"dir", &PATH_TYPE, KEY_REQUIRED, "the parent's run directory", OUTPUT(parent, dir)},
    {"name", &NAME_TYPE, KEY_REQUIRED, "the parent's name", OUTPUT(parent, name)},
    {"seed", TYPE(TYPE_SEED), KEY_REQUIRED, "the parent's seed", OUTPUT(parent, seed)},
    {"trajectory", &TRAJECTORY_TYPE, KEY_REQUIRED, "the trajectory whose links were taken",
     OUTPUT(parent, trajectory)},
    {"checksum", TYPE(TYPE_TEXT, .max = 16), KEY_OPTIONAL,
     "the checksum of those links in the parent's history", OUTPUT(parent, checksum)},
    {0}};

static bool has_parent(const void *parent) {
  return ((const struct parent *)parent)->dir[0];
}

const struct type PARENT_TYPE = {TYPE_OBJECT, .keys = PARENT_KEYS, .is_set = has_parent};

static const struct key ENSEMBLE_KEYS[] = {
    {"name", &NAME_TYPE, "\"ensemble\"", "names the saved configurations", OUTPUT(ensemble, name)},
    {"lattice",
     TYPE(TYPE_LIST, .min = 4, .max = 4, .item = TYPE(TYPE_INTEGER, .min = 2, .max = MAX_EXTENT)),
     KEY_REQUIRED, "the even extents x, y, z, t", IDENTITY(ensemble, lattice)},
    {"seed", TYPE(TYPE_SEED), KEY_REQUIRED, "determines all random numbers",
     IDENTITY(ensemble, seed)},
    {"start", &START, "\"hot\"", "the first links", IDENTITY(ensemble, start)},
    {"warmup", &TRAJECTORY_TYPE, KEY_OPTIONAL,
     "how many trajectories skip the accept step at first; 10 or more for a hot, cold or tiled "
     "start",
     OUTPUT(ensemble, warmup), OMITTED_IN(ensemble, warmup_omitted)},
    {"gauge", &GAUGE_TYPE, KEY_REQUIRED, "the gauge action", IDENTITY(ensemble, gauge)},
    {"boundary", &BOUNDARY_TYPE, "{}", "the boundary in time", IDENTITY(ensemble, boundary)},
    {"quarks", TYPE(TYPE_LIST, .max = MAX_QUARKS, .item = &SEA_QUARK_TYPE), "[]", "the sea quarks",
     .roles = KEY_IDENTITY | KEY_SETTING, .offset = offsetof(struct ensemble, quarks),
     .size = sizeof(struct quark_params[MAX_QUARKS]), COUNTED_BY(ensemble, quark_count)},
    {"dsdr", &DSDR_TYPE, KEY_OPTIONAL, "suppresses the dislocations of domain-wall ensembles",
     MEMBER(KEY_IDENTITY | KEY_SETTING, ensemble, quarks[DSDR_INDEX])},
    {"trajectory", TYPE(TYPE_OBJECT, .keys = TRAJECTORY_KEYS, .check = check_trajectory), "{}",
     "the molecular dynamics", SETTING(ensemble, trajectory)},
    {"tolerance", TYPE(TYPE_OBJECT, .keys = TOLERANCE_KEYS), "{}", "bounds on |b - Kx| / |b|",
     SETTING(ensemble, tolerance)},
    {"multigrid", TYPE(TYPE_OBJECT, .keys = MULTIGRID_KEYS, .is_set = has_block), KEY_OPTIONAL,
     "the blocks of multigrid; if omitted, hmcd chooses them and the run keeps them",
     SETTING(ensemble, multigrid)},
    {"save", TYPE(TYPE_OBJECT, .keys = SAVE_KEYS, .check = check_save), "{}",
     "which configurations go to configs/", OUTPUT(ensemble, save)},
    {"measure", &MEASURE_TYPE, KEY_OPTIONAL, "what goes to measurements.jsonl",
     OUTPUT(ensemble, measure)},
    {"parent", &PARENT_TYPE, KEY_OPTIONAL, "the run that hmcctl fork made this one from",
     OUTPUT(ensemble, parent)},
    {0}};

enum status ensemble_check_numbers(const struct ensemble *ensemble, struct error *error) {
  if (ensemble->warmup > MAX_TRAJECTORY - ensemble->start.trajectory)
    return error_set(error, STATUS_INPUT, "warmup: it would end after the last trajectory, %d",
                     MAX_TRAJECTORY);
  return STATUS_OK;
}

static enum status check_ensemble(void *object, struct error *error) {
  struct ensemble *ensemble = object;
  for (int axis = 0; axis < 4; axis++)
    if (ensemble->lattice[axis] % 2 != 0)
      return error_set(error, STATUS_INPUT, "lattice[%d]: the %c extent is %d, but must be even",
                       axis, "xyzt"[axis], ensemble -> lattice[axis]);
  TRY(ensemble_check_numbers(ensemble, error));
  if (ensemble->save.every == KEY_ABSENT)
    ensemble->save.every = ensemble_default_saving(ensemble);
  for (int q = 0; q < ensemble->quark_count; q++)
    TRY(error_prefix(error, quark_check_name(ensemble->quarks, q + 1, error), "quarks[%d]", q));
  TRY(ensemble_check_terms(ensemble, error));
  TRY(boundary_check(ensemble, error));
  TRY(measure_complete(ensemble, error));
  return complete_multigrid(ensemble, error);
}

const struct type ENSEMBLE_TYPE = {TYPE_OBJECT, .keys = ENSEMBLE_KEYS, .check = check_ensemble};
