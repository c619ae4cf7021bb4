#include "core/model/ensemble_keys.h"

#include "core/model/ensemble.h"
#include "core/model/measurements.h"
#include "proto/ensemble/file_keys.h"

#include <math.h>

const char *const START_NAMES[] = {"hot", "cold", NULL};
const char *const QUARK_KIND_NAMES[] = {"clover", "mobius", NULL};
const char *const INTEGRATOR_NAMES[] = {"leapfrog", "omf2", "omf4", "force_gradient", NULL};
const char *const SOLVER_NAMES[] = {"auto", "cg", "bicgstab", "multigrid", NULL};
const char *const ACTION_NAMES[] = {"wilson", "symanzik", "iwasaki", "dbw2", NULL};
const double ACTION_C1[] = {0, -1.0 / 12, -0.331, -1.4067};

/* Names go into paths, file headers and tables. In a term's name, '.' ends the quark's. */
const struct type NAME_TYPE = {TYPE_NAME, .punctuation = "._+-"};
const struct type QUARK_NAME_TYPE = {TYPE_NAME, .punctuation = "_+-"};

const struct type TERM_TYPE = {TYPE_TEXT, .max = TERM_NAME_SIZE - 1};
const struct type TERMS_TYPE = {TYPE_LIST, .min = 1, .max = MAX_TERMS, .item = &TERM_TYPE};
const struct type SOLVER_TYPE = {TYPE_CHOICE, .choices = SOLVER_NAMES};
const struct type PATH_TYPE = {TYPE_TEXT, .max = PATH_SIZE - 1};
const struct type REAL_TYPE = {TYPE_REAL, .min = -INFINITY, .max = INFINITY};
const struct type TOLERANCE_TYPE = {TYPE_REAL, .min = 0, .max = 1, .open = true};
/* Looser ones would make the accept step meaningless. */
const struct type FORCE_TOLERANCE_TYPE = {TYPE_REAL, .min = LEAST_TOLERANCE, .max = 1e-3,
                                          .stored = &TOLERANCE_TYPE};
const struct type ACTION_TOLERANCE_TYPE = {TYPE_REAL, .min = LEAST_TOLERANCE, .max = 1e-6,
                                           .stored = &TOLERANCE_TYPE};
const struct type TRAJECTORY_TYPE = {TYPE_INTEGER, .min = 0, .max = MAX_TRAJECTORY};
const struct type BOOL_TYPE = {.kind = TYPE_BOOL};

static const struct type POSITIVE = {TYPE_REAL, .min = 0, .max = INFINITY, .open = true};
static const struct type COUNT = {TYPE_INTEGER, .min = 1, .max = 1e9};
static const struct type HEIGHT = {TYPE_REAL, .min = 0, .max = 100, .open = true};
static const struct type MOBIUS_B = {TYPE_REAL, .min = 0.01, .max = 100};

static const struct type SOLVER_PRECISION = {
    TYPE_EITHER, .plain = TYPE(TYPE_CHOICE, .choices = WORDS("auto")),
    .other = TYPE(TYPE_INTEGER, .min = 16, .max = 32, .ends_only = true)};

static const struct key STOUT_KEYS[] = {
    {"steps", TYPE(TYPE_INTEGER, .min = 0, .max = 1000), KEY_REQUIRED,
     "how often; at most 100 in an ensemble"},
    {"rho", &REAL_TYPE, KEY_OPTIONAL, "the weight of a staple, from 0 to 1; needed with any steps"},
    {0}};
const struct type STOUT_TYPE = {TYPE_OBJECT, .keys = STOUT_KEYS};

/* clang-format off */
#define QUARK_KEYS(name_fallback) KEYS(                                                            \
    {"name", &QUARK_NAME_TYPE, name_fallback, "names the quark and its terms"},                    \
    {"kind", TYPE(TYPE_CHOICE, .choices = QUARK_KIND_NAMES), "\"clover\"", "the Dirac operator"},  \
    {"flavours", &COUNT, "2", "degenerate flavours; at most 32 in an ensemble"},                   \
    {"kappa", &POSITIVE, KEY_OPTIONAL, "clover: the hopping parameter; give this or mass"},        \
    {"mass", &REAL_TYPE, KEY_OPTIONAL, "the bare mass; for clover 1 / (2 kappa) - 4"},             \
    {"csw", &REAL_TYPE, KEY_OPTIONAL, "the coefficient of a clover quark; 0 is plain Wilson"},     \
    {"ls", TYPE(TYPE_INTEGER, .min = 2, .max = MAX_LS), KEY_OPTIONAL,                              \
     "the even fifth extent of a mobius quark"},                                                   \
    {"m5", &HEIGHT, KEY_OPTIONAL, "the wall height of a mobius quark, such as 1.8"},               \
    {"b", &MOBIUS_B, KEY_OPTIONAL, "mobius: given with c; 1 without both, which is Shamir"},       \
    {"c", &REAL_TYPE, KEY_OPTIONAL, "mobius: given with b; 0 without both"},                       \
    {"stout", &STOUT_TYPE, KEY_OPTIONAL, "smears the links of its whole operator"},                \
    {"hasenbusch", TYPE(TYPE_LIST, .max = MAX_HASENBUSCH, .item = &POSITIVE), KEY_OPTIONAL,        \
     "rising twisted masses, or for mobius masses between the quark's and 1"},                     \
    {"solver", &SOLVER_TYPE, "\"auto\"", "bicgstab and multigrid are for clover"},  \
    {"solver_precision", &SOLVER_PRECISION, "\"auto\"", "the bits that a solve begins with"},      \
    {"chronological", TYPE(TYPE_INTEGER, .min = 0, .max = MAX_CHRONOLOGICAL), "0",                 \
     "how many earlier solutions make the guess in a two-flavour force"},                          \
    {"max_iterations", &COUNT, "50000", "a solve fails after this many iterations"})
/* clang-format on */

static const struct type QUARK = {TYPE_OBJECT, .keys = QUARK_KEYS(KEY_REQUIRED)};
const struct type LONE_QUARK_TYPE = {TYPE_OBJECT, .keys = QUARK_KEYS("\"quark\"")};
const struct type ANY_QUARK_TYPE = {TYPE_EITHER, .plain = &QUARK_NAME_TYPE,
                                    .other = &LONE_QUARK_TYPE};

static const struct key START_KEYS[] = {
    {"file", &PATH_TYPE, KEY_REQUIRED, "a gauge file, relative to the working directory"},
    {"trajectory", &TRAJECTORY_TYPE, KEY_OPTIONAL,
     "the number that the links carry; 0, or the header's if a chain of this seed made them"},
    {"tile", &BOOL_TYPE, "false", "repeat a smaller lattice periodically"},
    IGNORE_PLAQUETTE_KEY,
    {0}};

static const struct key GAUGE_KEYS[] = {
    {"action", TYPE(TYPE_CHOICE, .choices = ACTION_NAMES), KEY_OPTIONAL,
     "a named value of c1; wilson if neither is given"},
    {"beta", TYPE(TYPE_REAL, .min = 0, .max = INFINITY), KEY_REQUIRED, "the coupling, 6 / g^2"},
    {"c1", &REAL_TYPE, KEY_OPTIONAL, "the weight of rectangles; plaquettes have 1 - 8 c1"},
    {0}};

static const struct key LEVEL_KEYS[] = {
    {"integrator", TYPE(TYPE_CHOICE, .choices = INTEGRATOR_NAMES), "\"omf4\"", "the scheme"},
    {"steps", &COUNT, "8", "per trajectory, or per link update of the level above"},
    {"terms", &TERMS_TYPE, KEY_OPTIONAL, "terms or quarks; all of them if this is the only level"},
    {0}};

static const struct key TRAJECTORY_KEYS[] = {
    {"length", &POSITIVE, "1.0", "in molecular-dynamics time"},
    {"levels",
     TYPE(TYPE_LIST, .min = 1, .max = MAX_LEVELS, .item = TYPE(TYPE_OBJECT, .keys = LEVEL_KEYS)),
     "[{}]", "nested integrators, outermost first"},
    {"group_smeared", &BOOL_TYPE, "false",
     "terms of a level with the same smearing share one chain rule and one log row"},
    {0}};

static const struct key TOLERANCE_KEYS[] = {
    {"force", &FORCE_TOLERANCE_TYPE, "1e-9", "in forces"},
    {"action", &ACTION_TOLERANCE_TYPE, "1e-12", "in actions, and so in the accept step"},
    {0}};

static const struct key SAVE_KEYS[] = {
    {"every", &TRAJECTORY_TYPE, "10", "save trajectories whose number this divides; 0 for none"},
    {"format", &FORMAT_TYPE, "\"nersc\"", "the file format"},
    {"precision", &PRECISION_TYPE, "64", "64 or 32 bits"},
    {0}};

static const struct key PARENT_KEYS[] = {
    {"dir", &PATH_TYPE, KEY_REQUIRED, "its run directory"},
    {"name", &NAME_TYPE, KEY_REQUIRED, "its name"},
    {"seed", TYPE(TYPE_SEED), KEY_REQUIRED, "its seed"},
    {"trajectory", &TRAJECTORY_TYPE, KEY_REQUIRED, "the one whose links were taken"},
    {"checksum", TYPE(TYPE_TEXT, .max = 16), KEY_OPTIONAL, "of those links, as in its history"},
    {0}};

static const struct key ENSEMBLE_KEYS[] = {
    {"name", &NAME_TYPE, "\"ensemble\"", "names the saved configurations"},
    {"lattice",
     TYPE(TYPE_LIST, .min = 4, .max = 4, .item = TYPE(TYPE_INTEGER, .min = 2, .max = MAX_EXTENT)),
     KEY_REQUIRED, "the even extents x, y, z, t"},
    {"seed", TYPE(TYPE_SEED), KEY_REQUIRED, "determines all random numbers"},
    {"start",
     TYPE(TYPE_EITHER, .plain = TYPE(TYPE_CHOICE, .choices = START_NAMES),
          .other = TYPE(TYPE_OBJECT, .keys = START_KEYS)),
     "\"hot\"", "the first links"},
    {"warmup", &TRAJECTORY_TYPE, KEY_OPTIONAL,
     "how many trajectories skip the accept step at first; 10 or more for a hot, cold or tiled "
     "start"},
    {"gauge", TYPE(TYPE_OBJECT, .keys = GAUGE_KEYS), KEY_REQUIRED, "the gauge action"},
    {"quarks", TYPE(TYPE_LIST, .max = MAX_QUARKS, .item = &QUARK), "[]", "the sea quarks"},
    {"trajectory", TYPE(TYPE_OBJECT, .keys = TRAJECTORY_KEYS), "{}", "the molecular dynamics"},
    {"tolerance", TYPE(TYPE_OBJECT, .keys = TOLERANCE_KEYS), "{}", "bounds on |b - Kx| / |b|"},
    {"save", TYPE(TYPE_OBJECT, .keys = SAVE_KEYS), "{}", "which configurations go to configs/"},
    {"measure", &MEASURE_TYPE, KEY_OPTIONAL, "what goes to measurements.jsonl"},
    {"parent", TYPE(TYPE_OBJECT, .keys = PARENT_KEYS), KEY_OPTIONAL,
     "the run that hmcctl fork made this one from"},
    {0}};

const struct type ENSEMBLE_TYPE = {TYPE_OBJECT, .keys = ENSEMBLE_KEYS};
