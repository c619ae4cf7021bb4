#include "proto/rpc/methods.h"

#include "core/model/ensemble_keys.h"
#include "proto/ensemble/file_keys.h"
#include "proto/json/limits.h"
#include "proto/rpc/field_keys.h"
#include "proto/rpc/method_readers.h"

const char *const ENDING_NAMES[] = {"metropolis", "accept", "reject", "discard", NULL};
const char *const TOPIC_NAMES[] = {"force", "trajectory", "job", "saved", "stop", NULL};

static const struct type STEP = {TYPE_INTEGER, .min = 1, .max = INT32_MAX};

static const struct type SETTINGS = {TYPE_OBJECT, .open = true};
static const struct type TOPICS = {TYPE_LIST, .max = 16,
                                   .item = TYPE(TYPE_CHOICE, .choices = TOPIC_NAMES)};
static const struct type JOB_ID = {TYPE_INTEGER, .min = 0, .max = 0x1p53};
static const struct type JOB_KEY = {TYPE_TEXT, .max = MAX_KEY_BYTES};
static const struct type SIGN = {
    TYPE_EITHER, .plain = TYPE(TYPE_CHOICE, .choices = WORDS("plus", "minus", "+", "-")),
    .other = TYPE(TYPE_INTEGER, .min = -1, .max = 1, .ends_only = true)};
static const struct type MASS_TYPE = {TYPE_REAL, .min = -MAX_MOBIUS_MASS, .max = MAX_MOBIUS_MASS};
static const struct type XPAY = {TYPE_OBJECT,
                                 .keys = KEYS({"x", &NAME_TYPE, KEY_REQUIRED, "a field like out"},
                                              {"a", &REAL_TYPE, "1", "the operator's factor"})};
static const struct type VECTORS_TYPE = {TYPE_INTEGER, .min = MIN_VECTORS, .max = MAX_VECTORS};
static const struct type EXTENT = {TYPE_INTEGER, .min = 1, .max = MAX_EXTENT};
static const struct type BLOCK_TYPE = {
    TYPE_EITHER, .plain = &EXTENT, .other = TYPE(TYPE_LIST, .min = 4, .max = 4, .item = &EXTENT)};

/* clang-format off */
#define IN(member) READ_INTO(request, member)
#define JOB_KEYS {"async", &BOOL_TYPE, KEY_OPTIONAL, "answer at once, with the job's ID"}, \
    {"key", &JOB_KEY, KEY_OPTIONAL, "run at most once; a repeat gets the first one's result"}
#define JOB_TAKES(...) KEYS(__VA_ARGS__, JOB_KEYS)
#define MOVING_STEP (METHOD_IS_STEP | METHOD_NEEDS_OPEN | METHOD_SETS_TARGET | METHOD_MOVES)
#define ID_KEY {"job", &JOB_ID, KEY_REQUIRED, "the job's ID"}
#define RANGE_KEYS {"from", &TRAJECTORY_TYPE, "0", "the first trajectory wanted", IN(from)}, \
    {"to", TYPE(TYPE_INTEGER, .min = 0, .max = 0x1p53), KEY_OPTIONAL, "the last one wanted; the latest if omitted"}
#define STEP_KEY {"step", &STEP, KEY_OPTIONAL, "counts from 1; a gap or a repeat is refused"}
#define DT_KEY {"dt", &REAL_TYPE, KEY_REQUIRED, "the step in molecular-dynamics time", IN(dt)}
#define FILE_KEY {"file", &PATH_TYPE, KEY_REQUIRED, "a path, relative to hmcd's working directory", IN(file)}
#define GUARD_KEYS {"trajectory", &TRAJECTORY_TYPE, KEY_OPTIONAL, "refuse unless the chain's links are of this one"}, \
    {"open", &BOOL_TYPE, KEY_OPTIONAL, "whether the links of an open trajectory are meant"}
#define GAUGE_KEY {"gauge", &NAME_TYPE, "\"links\"", "the gauge field", IN(gauge)}, GUARD_KEYS
#define QUARK_KEY {"quark", &ANY_QUARK_TYPE, KEY_REQUIRED, "a quark of the ensemble, or a whole quark", IN(quark)}

#define NAME_KEY(key, help) {key, &NAME_TYPE, KEY_REQUIRED, help}
#define FIELDS_KEY(key, help) {key, &FIELDS_TYPE, KEY_REQUIRED, help}
#define ONE_FIELD_KEY(key, help) {key, &ONE_FIELD_TYPE, KEY_REQUIRED, help}
#define VECTOR_KEY(key, help) {key, &VECTOR_TYPE, KEY_REQUIRED, help}
#define SHAPING_QUARK_KEY {"quark", &ANY_QUARK_TYPE, KEY_OPTIONAL, "whose spinor it is; a mobius one has five dimensions, and a staggered one only colour", IN(quark)}
#define LEVEL_KEY {"level", TYPE(TYPE_INTEGER, .min = 1, .max = MAX_MULTIGRID_LEVELS - 1), KEY_OPTIONAL, "of a coarse field; the first is 1", IN(fields.level)}
#define SOLVER_KEY {"solver", &SOLVER_TYPE, "\"auto\"", "auto leaves it to the quark", IN(solver)}
#define DAGGER_KEY {"dagger", &BOOL_TYPE, "false", "take the adjoint operator", IN(fields.dagger)}
#define CAXPY_KEYS {"a", &MATRIX_TYPE, KEY_REQUIRED, "the coefficients a[j][i]"}, \
    FIELDS_KEY("x", "the fields x_j"), FIELDS_KEY("y", "the fields y_i"), \
    {"triangular", &TRIANGLE_TYPE, KEY_OPTIONAL, "use only j <= i (upper) or j >= i (lower)"}, GUARD_KEYS

#define KEYS_FOR_LINKS GAUGE_KEY
#define KEYS_FOR_QUARK QUARK_KEY, GAUGE_KEY
#define KEYS_FOR_WEIGHT KEYS_FOR_QUARK
#define KEYS_FOR_PROPAGATOR QUARK_KEY, SOLVER_KEY, GAUGE_KEY
#define MEASUREMENT_ROW(ID, name, SUBJECT, summary, result, ...) \
  [METHOD_MEASURE_##ID] = {"measure." name, JOB, summary, result, .params = JOB_TAKES(KEYS_FOR_##SUBJECT), \
    .measurement = &MEASUREMENT_KINDS[MEASURE_##ID], .read = read_measurement},

const struct method_info METHODS[METHOD_COUNT] = {
  [METHOD_STATUS] = {"status", QUERY,
    "Reports what the daemon is doing.",
    "state, trajectory, open, open_trajectory, plaquette, checksum, acceptance, queue, progress, memory, name, "
    "walltime_left, warnings, lattice, ranks, grid, backend, devices, version, build", .params = NULL},
  [METHOD_FORCES_STATS] = {"forces.stats", QUERY,
    "Reports each term's forces since the daemon started, or in the last trajectories.",
    "terms: for each name l1, l2, rms and dt of the latest force, count, means, maxima, "
    "iterations and seconds; with last no latest force, but from, to and trajectories",
    .params = KEYS({"last", TYPE(TYPE_INTEGER, .min = 1, .max = MAX_FORCE_WINDOW), KEY_OPTIONAL, "how many stored trajectories to cover", IN(last)})},
  [METHOD_HISTORY] = {"history", QUERY,
    "Reads trajectory records.",
    "records; next, if there are more than one reply holds",
    .params = KEYS(RANGE_KEYS), .read = read_range},
  [METHOD_MEASUREMENTS] = {"measurements", QUERY,
    "Reads what the ensemble's section measure has measured.",
    "as history", .params = KEYS(RANGE_KEYS), .read = read_range},
  [METHOD_DISCOVER] = {"rpc.discover", QUERY,
    "Describes every method and the ensemble file.",
    "an OpenRPC document", .params = NULL},
  [METHOD_SHUTDOWN] = {"shutdown", QUERY,
    "Stops at the next safe point, with a checkpoint.",
    "state", .flags = METHOD_HAS_EFFECT | METHOD_CONTROLS},
  [METHOD_SUBSCRIBE] = {"subscribe", QUERY,
    "Chooses the notifications that this connection gets.",
    "topics",
    .params = KEYS({"topics", &TOPICS, "[\"force\",\"trajectory\",\"job\"]", "replaces an earlier choice"}),
    .flags = METHOD_HAS_EFFECT, .read = read_topics},
  [METHOD_JOB_STATUS] = {"job.status", QUERY,
    "Reports on a job.",
    "job, method, key, state, and result or error", .params = KEYS(ID_KEY), .read = read_job_id},
  [METHOD_JOB_WAIT] = {"job.wait", QUERY,
    "Reports on a job when it has ended.",
    "as job.status", .params = KEYS(ID_KEY), .read = read_job_id},
  [METHOD_JOB_CANCEL] = {"job.cancel", QUERY,
    "Cancels a job, and reports on it when it has ended.",
    "as job.status", .params = KEYS(ID_KEY), .flags = METHOD_HAS_EFFECT | METHOD_CONTROLS, .read = read_job_id},
  [METHOD_JOB_LIST] = {"job.list", QUERY,
    "Lists the jobs that have not ended, and the latest that have.",
    "jobs: each as job.status, without result", .params = NULL},

  [METHOD_HMC_RUN] = {"hmc.run", JOB,
    "Runs trajectories.",
    "trajectory, plaquette, checksum, acceptance",
    .params = JOB_TAKES({"until", &TRAJECTORY_TYPE, KEY_REQUIRED, "the number of the last trajectory"}),
    .flags = METHOD_CHANGES_RUN | METHOD_SETS_TARGET},
  [METHOD_HMC_CONFIGURE] = {"hmc.configure", JOB,
    "Changes algorithm settings, for the trajectories after it.",
    "trajectory, settings",
    .params = JOB_TAKES({"settings", &SETTINGS, KEY_REQUIRED, "a part of an ensemble file; the rest stays"}),
    .flags = METHOD_CHANGES_RUN | METHOD_COMMITS, .read = read_configure, .check_new = check_new_settings},
  [METHOD_HMC_REPLAY] = {"hmc.replay", JOB,
    "Computes a trajectory again and traces its kicks, leaving the chain alone.",
    "trajectory, from, identical, dh, accepted, plaquette, checksum, or failure; trace: for each "
    "kick its number kick, term, step, md_time, dt, l1, l2, rms, norm2, site, direction, iterations, seconds; "
    "peak; with kick its entry stopped, in place of the outcome",
    .params = JOB_TAKES({"trajectory", &TRAJECTORY_TYPE, KEY_REQUIRED, "its number", IN(trajectory)},
        {"settings", &SETTINGS, KEY_OPTIONAL, "changes to the settings of its time"},
        {"recompute", &TRAJECTORY_TYPE, KEY_OPTIONAL, "how many trajectories it may compute on the way", IN(recompute)},
        {"kick", &STEP, KEY_OPTIONAL, "stop at this kick of the trace, counted from 1", IN(kick)},
        {"links_into", &NAME_TYPE, KEY_OPTIONAL, "the field for the links at that kick"},
        {"force_into", &NAME_TYPE, KEY_OPTIONAL, "the field for its force"}),
    .flags = METHOD_UNGUARDED, .fields = {.outputs = {"links_into", "force_into"}}, .read = read_replay},
  [METHOD_HMC_CHECK] = {"hmc.check", JOB,
    "Checks reversibility and each force, leaving the chain alone.",
    "dh, iterations; reversibility: h_error, link_error, momentum_error; without_guesses: the same "
    "three, if a quark has a chronological guess; terms: for each name analytic, numeric, "
    "relative_error", .params = JOB_TAKES(GUARD_KEYS), .flags = METHOD_NEEDS_LINKS},
  [METHOD_HMC_TUNE] = {"hmc.tune", JOB,
    "Proposes Hasenbusch masses, levels, integrators and steps, leaving the chain alone.",
    "ensemble, a whole file; settings, its new part; acceptance, acceptance_error, seconds and cost "
    "(seconds an accepted trajectory), as predicted; trials: for each settings, dh, seconds; "
    "perhaps a warning",
    .params = JOB_TAKES({"trials", TYPE(TYPE_INTEGER, .min = 1, .max = MAX_TRIALS), "32", "how many trial trajectories", IN(trials)},
        GUARD_KEYS), .flags = METHOD_NEEDS_LINKS},

  [METHOD_MD_BEGIN] = {"md.begin", JOB,
    "Opens the next trajectory and draws momenta and pseudofermions.",
    "h, kinetic, terms",
    .params = JOB_TAKES({"trajectory", &TRAJECTORY_TYPE, KEY_OPTIONAL, "refuse to open any other than this one"}),
    .flags = METHOD_IS_STEP | METHOD_OPENS | METHOD_SETS_TARGET | METHOD_NEEDS_LINKS | METHOD_NEEDS_MEMORY,
    .read = read_begin},
  [METHOD_MD_KICK] = {"md.kick", JOB,
    "Updates the momenta: P += dt F.",
    "terms: for each name l1, l2, rms, norm2, dt, iterations",
    .params = JOB_TAKES(DT_KEY, {"terms", &TERMS_TYPE, KEY_OPTIONAL, "terms or quarks; all if omitted"},
        STEP_KEY), .flags = MOVING_STEP, .step_size = "dt", .read = read_kick},
  [METHOD_MD_DRIFT] = {"md.drift", JOB,
    "Updates the links: U = exp(dt P) U.",
    "an empty object",
    .params = JOB_TAKES(DT_KEY, {"along", &NAME_TYPE, KEY_OPTIONAL, "a matrix field V, to take TA(V) for P"}, STEP_KEY),
    .flags = MOVING_STEP, .step_size = "dt", .fields = {.inputs = {"along"}}},
  [METHOD_MD_ENERGY] = {"md.energy", JOB,
    "Evaluates the Hamiltonian of the open trajectory.",
    "h, kinetic, terms",
    .params = JOB_TAKES(STEP_KEY), .flags = METHOD_IS_STEP | METHOD_NEEDS_OPEN},
  [METHOD_MD_END] = {"md.end", JOB,
    "Completes or discards the open trajectory.",
    "the trajectory's record, or trajectory and discarded",
    .params = JOB_TAKES({"decision", TYPE(TYPE_CHOICE, .choices = ENDING_NAMES), "\"metropolis\"",
            "what becomes of the proposal"},
        {"extra_dh", &REAL_TYPE, KEY_OPTIONAL, "added to dH before the decision"},
        STEP_KEY),
    .flags = METHOD_IS_STEP | METHOD_NEEDS_OPEN | METHOD_SETS_TARGET | METHOD_COMMITS, .read = read_end},

  [METHOD_GAUGE_LOAD] = {"gauge.load", JOB,
    "Reads a configuration into a named field.",
    "format, lattice, precision, verified, file_checksum, plaquette, link_trace, "
    "stated_plaquette, reunitarised, boundary_signs_removed, plaquette_ignored, origin, notes",
    .params = JOB_TAKES(FILE_KEY, {"into", &NAME_TYPE, KEY_REQUIRED, "the field to create or replace"},
        {"ignore_plaquette", &BOOL_TYPE, "false", "accept a header that states a wrong plaquette", IN(read.ignore_plaquette)}),
    .flags = METHOD_MAKES_SOURCE, .fields = {.outputs = {"into"}}},
  [METHOD_GAUGE_SAVE] = {"gauge.save", JOB,
    "Writes the last complete trajectory's links, or a named field.",
    "as gauge.load",
    .params = JOB_TAKES(FILE_KEY, {"format", &FORMAT_TYPE, "\"nersc\"", "the file format", IN(write.format)},
        {"precision", &PRECISION_TYPE, KEY_OPTIONAL, "64 or 32 bits; by default 64, but milc has 32", IN(write.precision)},
        {"lfn", &LFN_TYPE, KEY_OPTIONAL, "the logical name of an ildg file, with fields as in save.lfn", IN(write.lfn)}, GAUGE_KEY),
    .flags = METHOD_SAVES_FILE | METHOD_SAVES_LINKS, .read = check_gauge_save},

  MEASUREMENTS(MEASUREMENT_ROW)

  [METHOD_FIELD_CREATE] = {"field.create", JOB,
    "Creates or replaces a named field.",
    "kind, parity, precision, bytes; ls, if it has five dimensions; level, lattice and vectors, if it is coarse",
    .params = JOB_TAKES(NAME_KEY("name", "the field"), {"kind", &KIND_TYPE, "\"spinor\"", "what a site holds", IN(fields.kind)},
        SHAPING_QUARK_KEY, {"parity", &PARITY_TYPE, "\"both\"", "the sites that have values", IN(fields.parity)},
        {"precision", &PRECISION_TYPE, "64", "in bits", IN(fields.precision)},
        {"fill", &FILL_TYPE, "\"zero\"", "the values"}, LEVEL_KEY),
    .flags = METHOD_MAKES_SOURCE, .fields = {.outputs = {"name"}}, .read = field_request_read_fill},
  [METHOD_FIELD_LOAD] = {"field.load", JOB,
    "Creates or replaces a named field from a NumPy .npy file.",
    "as field.create",
    .params = JOB_TAKES(NAME_KEY("name", "the field"), FILE_KEY,
        {"kind", &KIND_TYPE, KEY_OPTIONAL, "what the file must hold", IN(fields.kind)}, SHAPING_QUARK_KEY,
        {"parity", &PARITY_TYPE, KEY_OPTIONAL, "the sites to keep; as in the field replaced, or both", IN(fields.parity)},
        {"precision", &PRECISION_TYPE, KEY_OPTIONAL, "as in the field replaced, or 64", IN(fields.precision)}, LEVEL_KEY),
    .fields = {.outputs = {"name"}}},
  [METHOD_FIELD_SAVE] = {"field.save", JOB,
    "Writes a field as a NumPy .npy file.",
    "as field.create",
    .params = JOB_TAKES(NAME_KEY("name", "the field"), FILE_KEY, GUARD_KEYS),
    .flags = METHOD_SAVES_FILE, .fields = {.inputs = {"name"}}},
  [METHOD_FIELD_DOT] = {"field.dot", JOB,
    "Sums conj(a) b.",
    "dot",
    .params = JOB_TAKES(NAME_KEY("a", "the field that is conjugated"), NAME_KEY("b", "a field like a"), GUARD_KEYS),
    .fields = {.inputs = {"a", "b"}}},
  [METHOD_FIELD_LIST] = {"field.list", JOB,
    "Lists the fields.",
    "fields: for each name, as field.create", .params = KEYS(JOB_KEYS), .flags = METHOD_NEEDS_MEMORY},
  [METHOD_FIELD_FREE] = {"field.free", JOB,
    "Frees a named field.",
    "an empty object",
    .params = JOB_TAKES(NAME_KEY("name", "the field")), .fields = {.outputs = {"name"}}},

  [METHOD_FORCE_COMPUTE] = {"force.compute", JOB,
    "Computes a term's force as a field, multiplied by U and projected.",
    "l1, l2, norm2, rms",
    .params = JOB_TAKES({"term", &TERM_TYPE, KEY_REQUIRED, "a term, or a quark for the sum of its terms"},
        NAME_KEY("into", "the matrix field for the force"), GAUGE_KEY),
    .flags = METHOD_MAKES_FORCE, .fields = {.outputs = {"into"}}, .read = read_force_term},
  [METHOD_FORCE_APPLY_U] = {"force.apply_u", JOB,
    "Multiplies by the links: F = U F.",
    "an empty object",
    .params = JOB_TAKES(NAME_KEY("force", "the matrix field F"), GAUGE_KEY),
    .flags = METHOD_MAKES_FORCE, .fields = {.outputs = {"force"}, .in_place = true}},
  [METHOD_MOMENTUM_UPDATE] = {"momentum.update", JOB,
    "Updates the momenta by a field: P += coeff TA(F).",
    "l1, l2, norm2, rms",
    .params = JOB_TAKES(NAME_KEY("force", "the matrix field F"), {"coeff", &REAL_TYPE, KEY_REQUIRED, "the step", IN(fields.coeff)},
        {"label", &NAME_TYPE, KEY_OPTIONAL, "its name in the logs; that of the field if omitted", IN(fields.label)},
        STEP_KEY),
    .flags = MOVING_STEP, .step_size = "coeff", .fields = {.inputs = {"force"}}},
  [METHOD_MOMENTUM_SET] = {"momentum.set", JOB,
    "Replaces the momenta: P = TA(from). The jump of the kinetic energy is no part of dH.",
    "kinetic",
    .params = JOB_TAKES(NAME_KEY("from", "a matrix field"), STEP_KEY),
    .flags = MOVING_STEP, .fields = {.inputs = {"from"}}},
  [METHOD_MOMENTUM_ACTION] = {"momentum.action", JOB,
    "Sums tr P^+ P / 2 - 4 over the links.",
    "action", .params = KEYS(JOB_KEYS), .flags = METHOD_NEEDS_OPEN},

  [METHOD_SIGMA_TRACE] = {"clover.sigma_trace", JOB,
    "Computes coeff tr_spin(sigma_munu A^-1) for the six planes.",
    "an empty object",
    .params = JOB_TAKES(QUARK_KEY, {"parity", &PARITY_TYPE, "\"both\"", "the sites; the others become zero", IN(fields.parity)},
        {"coeff", &REAL_TYPE, "1", "the factor", IN(fields.coeff)}, NAME_KEY("into", "the tensor field"), GAUGE_KEY),
    .fields = {.outputs = {"into"}}, .read = check_clover_term},
  [METHOD_OPERATOR_APPLY] = {"operator.apply", JOB,
    "Applies the Dirac operator, a part of it, or one of EOFA or DSDR.",
    "an empty object; iterations for eofa_action and dsdr_action",
    .params = JOB_TAKES({"op", &OPERATOR_TYPE, KEY_REQUIRED, "the operator", IN(op.name)},
        {"quark", &ANY_QUARK_TYPE, KEY_OPTIONAL, "a quark of the ensemble, or a whole quark; all but dsdr_action need it", IN(quark)},
        NAME_KEY("in", "a spinor"), NAME_KEY("out", "the result"), DAGGER_KEY,
        {"xpay", &XPAY, KEY_OPTIONAL, "makes the result x + a (op in)"},
        {"sign", &SIGN, KEY_OPTIONAL, "EOFA: the chirality that is shifted; plus if omitted"},
        {"shift", TYPE(TYPE_REAL, .min = -MAX_EOFA_SHIFT, .max = MAX_EOFA_SHIFT), KEY_OPTIONAL, "EOFA: sigma in H(mass) + sigma Delta P; 0 if omitted", IN(op.shift.sigma)},
        {"m1", &MASS_TYPE, KEY_OPTIONAL, "EOFA: the lighter mass; the quark's if omitted", IN(op.shift.m1)},
        {"m2", &MASS_TYPE, KEY_OPTIONAL, "EOFA: the heavier mass; 1 if omitted", IN(op.shift.m2)},
        {"tolerance", &TOLERANCE_TYPE, KEY_OPTIONAL, "of the solves in eofa_action and dsdr_action; 1e-12 if omitted", IN(tolerance)},
        GAUGE_KEY), .fields = {.inputs = {"in", "xpay.x"}, .outputs = {"out"}}, .read = operator_request_read},
  [METHOD_SOLVE] = {"solve", JOB,
    "Solves D out = in, or (S^+ S + shift) out = in for each shift.",
    "iterations, residual, seconds; with shifts or several sources also residuals; multigrid, if that solved",
    .params = JOB_TAKES(QUARK_KEY, FIELDS_KEY("in", "the source, or several"), FIELDS_KEY("out", "a solution for each source or shift"),
        {"tolerance", &TOLERANCE_TYPE, "1e-12", "on the true relative residual", IN(tolerance)},
        {"shifts", &SHIFTS_TYPE, KEY_OPTIONAL, "of the normal Schur operator"},
        SOLVER_KEY, DAGGER_KEY, GAUGE_KEY),
    .fields = {.inputs = {"in"}, .outputs = {"out"}, .numbers = {"shifts"}}, .read = check_solve},

  [METHOD_CAXPY] = {"blas.caxpy", JOB,
    "y_i += sum_j a[j][i] x_j.",
    "an empty object",
    .params = JOB_TAKES(CAXPY_KEYS),
    .fields = {.inputs = {"x"}, .outputs = {"y"}, .numbers = {"a"}, .in_place = true, .matrix = true},
    .read = read_caxpy},
  [METHOD_CAXPYZ] = {"blas.caxpyz", JOB,
    "w_i = y_i + sum_j a[j][i] x_j.",
    "an empty object",
    .params = JOB_TAKES(CAXPY_KEYS, FIELDS_KEY("w", "the fields w_i")),
    .fields = {.inputs = {"x", "y"}, .outputs = {"w"}, .numbers = {"a"}, .matrix = true}, .read = read_caxpyz},
  [METHOD_AXPY_BZPCX] = {"blas.axpy_bzpcx", JOB,
    "y_i += a_i w_i, then w_i = b_i x + c_i w_i.",
    "an empty object",
    .params = JOB_TAKES(VECTOR_KEY("a", "the a_i"), VECTOR_KEY("b", "the b_i"), VECTOR_KEY("c", "the c_i"),
        ONE_FIELD_KEY("x", "the field x"), FIELDS_KEY("y", "the fields y_i"),
        FIELDS_KEY("w", "the fields w_i"), GUARD_KEYS),
    .fields = {.inputs = {"x"}, .outputs = {"y", "w"}, .numbers = {"a", "b", "c"}, .in_place = true},
    .read = check_axpy_bzpcx},
  [METHOD_CAXPY_BXPZ] = {"blas.caxpy_bxpz", JOB,
    "y += sum_j a_j x_j and z += sum_j b_j x_j.",
    "an empty object",
    .params = JOB_TAKES(VECTOR_KEY("a", "the a_j"), VECTOR_KEY("b", "the b_j"), FIELDS_KEY("x", "the fields x_j"),
        ONE_FIELD_KEY("y", "the field y"), ONE_FIELD_KEY("z", "the field z"), GUARD_KEYS),
    .fields = {.inputs = {"x"}, .outputs = {"y", "z"}, .numbers = {"a", "b"}, .in_place = true},
    .read = check_caxpy_bxpz},
  [METHOD_BLAS_DOT] = {"blas.dot", JOB,
    "Sums conj(x_j) y_i for every pair of two lists.",
    "dot, indexed [j][i]",
    .params = JOB_TAKES({"x", &FIELDS_TYPE, KEY_OPTIONAL, "the fields x_j"},
        {"y", &FIELDS_TYPE, KEY_OPTIONAL, "the fields y_i"},
        {"a", &FIELDS_TYPE, KEY_OPTIONAL, "another name for x"},
        {"b", &FIELDS_TYPE, KEY_OPTIONAL, "another name for y"}, GUARD_KEYS),
    .fields = {.inputs = {"x", "y"}, .input_synonyms = {"a", "b"}}, .read = check_blas_dot},

  [METHOD_MULTIGRID_SETUP] = {"multigrid.setup", JOB,
    "Builds the multigrid hierarchy of a clover quark, and keeps it for other jobs.",
    "levels, vectors, block, coarse_vectors, coarse_block, lattices, bytes, seconds",
    .params = JOB_TAKES(QUARK_KEY, {"vectors", &VECTORS_TYPE, KEY_OPTIONAL, "near-null vectors; up to 24 if omitted", IN(plan.levels[0].vectors)},
        {"block", &BLOCK_TYPE, KEY_OPTIONAL, "sites along x, y, z, t; those of the ensemble if omitted"},
        {"levels", TYPE(TYPE_INTEGER, .min = MIN_MULTIGRID_LEVELS, .max = MAX_MULTIGRID_LEVELS), KEY_OPTIONAL,
            "the fine one included; by the lattice if omitted", IN(plan.level_count)},
        {"coarse_vectors", &VECTORS_TYPE, KEY_OPTIONAL, "for a third level; as vectors if omitted", IN(plan.levels[1].vectors)},
        {"coarse_block", &BLOCK_TYPE, KEY_OPTIONAL, "for a third level; near 2 if omitted"},
        GAUGE_KEY), .flags = METHOD_SETS_HIERARCHY, .read = read_multigrid_setup},
  [METHOD_MULTIGRID_PROLONG] = {"multigrid.prolong", JOB,
    "Takes a coarse field to the next finer level.",
    "an empty object",
    .params = JOB_TAKES(NAME_KEY("in", "a coarse field"), NAME_KEY("out", "the result, on the parities that it has")),
    .fields = {.inputs = {"in"}, .outputs = {"out"}}},
  [METHOD_MULTIGRID_RESTRICT] = {"multigrid.restrict", JOB,
    "Takes a field to the next coarser level.",
    "an empty object",
    .params = JOB_TAKES(NAME_KEY("in", "a spinor or a coarse field"), NAME_KEY("out", "the result, on the parities that it has")),
    .fields = {.inputs = {"in"}, .outputs = {"out"}}},
  [METHOD_MULTIGRID_APPLY] = {"multigrid.apply", JOB,
    "Applies the Dirac operator of a coarse level.",
    "an empty object",
    .params = JOB_TAKES(NAME_KEY("in", "a coarse field"), NAME_KEY("out", "the result")),
    .fields = {.inputs = {"in"}, .outputs = {"out"}}},
  [METHOD_MULTIGRID_FREE] = {"multigrid.free", JOB,
    "Frees the hierarchy of multigrid.setup.",
    "an empty object", .params = KEYS(JOB_KEYS), .flags = METHOD_SETS_HIERARCHY},
};
/* clang-format on */
