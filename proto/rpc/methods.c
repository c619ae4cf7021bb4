#include "proto/rpc/methods.h"

#include "base/suggest.h"
#include "proto/ensemble/ensemble_keys.h"
#include "proto/ensemble/file_keys.h"
#include "proto/ensemble/measure_keys.h"
#include "proto/json/limits.h"
#include "proto/rpc/field_keys.h"
#include "proto/rpc/multigrid_keys.h"
#include "proto/rpc/operator_request.h"

#include <string.h>

const char *const ENDING_NAMES[] = {"metropolis", "accept", "reject", "discard", NULL};
const char *const TOPIC_NAMES[] = {"force", "trajectory", "job", "saved", "stop", NULL};

static const struct type STEP = {TYPE_INTEGER, .min = 1, .max = INT32_MAX};

static const struct type SETTINGS = {TYPE_OBJECT, .open = true};
static const struct type TOPICS = {TYPE_LIST, .max = 16,
                                   .item = TYPE(TYPE_CHOICE, .choices = TOPIC_NAMES)};
static const struct type JOB_ID = {TYPE_INTEGER, .min = 0, .max = 0x1p53};
static const struct type JOB_KEY = {TYPE_TEXT, .max = MAX_KEY_BYTES};

/* clang-format off */
#define JOB_KEYS {"async", &BOOL_TYPE, KEY_OPTIONAL, "answer at once, with the job's ID"}, \
    {"key", &JOB_KEY, KEY_OPTIONAL, "run at most once; a repeat gets the first one's result"}
#define JOB_TAKES(...) KEYS(__VA_ARGS__, JOB_KEYS)
#define ID_KEY {"job", &JOB_ID, KEY_REQUIRED, "the job's ID"}
#define RANGE_KEYS {"from", &TRAJECTORY_TYPE, "0", "the first trajectory wanted"}, \
    {"to", TYPE(TYPE_INTEGER, .min = 0, .max = 0x1p53), KEY_OPTIONAL, "the last one wanted; the latest if omitted"}
#define STEP_KEY {"step", &STEP, KEY_OPTIONAL, "counts from 1; a gap or a repeat is refused"}
#define DT_KEY {"dt", &REAL_TYPE, KEY_REQUIRED, "the step in molecular-dynamics time"}
#define FILE_KEY {"file", &PATH_TYPE, KEY_REQUIRED, "a path, relative to hmcd's working directory"}
#define GUARD_KEYS {"trajectory", &TRAJECTORY_TYPE, KEY_OPTIONAL, "refuse unless the chain's links are of this one"}, \
    {"open", &BOOL_TYPE, KEY_OPTIONAL, "whether the links of an open trajectory are meant"}
#define GAUGE_KEY {"gauge", &NAME_TYPE, "\"links\"", "the gauge field"}, GUARD_KEYS
#define QUARK_KEY {"quark", &ANY_QUARK_TYPE, KEY_REQUIRED, "a quark of the ensemble, or a whole quark"}

#define NAME_KEY(key, help) {key, &NAME_TYPE, KEY_REQUIRED, help}
#define FIELDS_KEY(key, help) {key, &FIELDS_TYPE, KEY_REQUIRED, help}
#define ONE_FIELD_KEY(key, help) {key, &ONE_FIELD_TYPE, KEY_REQUIRED, help}
#define VECTOR_KEY(key, help) {key, &VECTOR_TYPE, KEY_REQUIRED, help}
#define SHAPING_QUARK_KEY {"quark", &ANY_QUARK_TYPE, KEY_OPTIONAL, "whose spinor it is; a mobius one has five dimensions"}
#define LEVEL_KEY {"level", &LEVEL_TYPE, KEY_OPTIONAL, "of a coarse field; the first is 1"}
#define SOLVER_KEY {"solver", &SOLVER_TYPE, "\"auto\"", "auto leaves it to the quark"}
#define DAGGER_KEY {"dagger", &BOOL_TYPE, "false", "take the adjoint operator"}
#define CAXPY_KEYS {"a", &MATRIX_TYPE, KEY_REQUIRED, "the coefficients a[j][i]"}, \
    FIELDS_KEY("x", "the fields x_j"), FIELDS_KEY("y", "the fields y_i"), \
    {"triangular", &TRIANGLE_TYPE, KEY_OPTIONAL, "use only j <= i (upper) or j >= i (lower)"}, GUARD_KEYS

const struct method_info METHODS[METHOD_COUNT] = {
  [METHOD_STATUS] = {"status", QUERY,
    "Reports what the daemon is doing.",
    "state, trajectory, open, open_trajectory, plaquette, checksum, acceptance, queue, progress, memory, name, "
    "walltime_left, warnings, lattice, ranks, grid, backend, devices, version, build", NULL},
  [METHOD_FORCES_STATS] = {"forces.stats", QUERY,
    "Reports each term's forces since the daemon started, or in the last trajectories.",
    "terms: for each name l1, l2, rms and dt of the latest force, count, means, maxima, "
    "iterations and seconds; with last no latest force, but from, to and trajectories",
    KEYS({"last", TYPE(TYPE_INTEGER, .min = 1, .max = MAX_FORCE_WINDOW), KEY_OPTIONAL, "how many stored trajectories to cover"})},
  [METHOD_HISTORY] = {"history", QUERY,
    "Reads trajectory records.",
    "records; next, if there are more than one reply holds",
    KEYS(RANGE_KEYS)},
  [METHOD_MEASUREMENTS] = {"measurements", QUERY,
    "Reads what the ensemble's section measure has measured.",
    "as history", KEYS(RANGE_KEYS)},
  [METHOD_DISCOVER] = {"rpc.discover", QUERY,
    "Describes every method and the ensemble file.",
    "an OpenRPC document", NULL},
  [METHOD_SHUTDOWN] = {"shutdown", QUERY,
    "Stops at the next safe point, with a checkpoint.",
    "state", NULL},
  [METHOD_SUBSCRIBE] = {"subscribe", QUERY,
    "Chooses the notifications that this connection gets.",
    "topics",
    KEYS({"topics", &TOPICS, "[\"force\",\"trajectory\",\"job\"]", "replaces an earlier choice"})},
  [METHOD_JOB_STATUS] = {"job.status", QUERY,
    "Reports on a job.",
    "job, method, key, state, and result or error", KEYS(ID_KEY)},
  [METHOD_JOB_WAIT] = {"job.wait", QUERY,
    "Reports on a job when it has ended.",
    "as job.status", KEYS(ID_KEY)},
  [METHOD_JOB_CANCEL] = {"job.cancel", QUERY,
    "Cancels a job, and reports on it when it has ended.",
    "as job.status", KEYS(ID_KEY)},
  [METHOD_JOB_LIST] = {"job.list", QUERY,
    "Lists the jobs that have not ended, and the latest that have.",
    "jobs: each as job.status, without result", NULL},

  [METHOD_HMC_RUN] = {"hmc.run", JOB,
    "Runs trajectories.",
    "trajectory, plaquette, checksum, acceptance",
    JOB_TAKES({"until", &TRAJECTORY_TYPE, KEY_REQUIRED, "the number of the last trajectory"})},
  [METHOD_HMC_CONFIGURE] = {"hmc.configure", JOB,
    "Changes algorithm settings, for the trajectories after it.",
    "trajectory, settings",
    JOB_TAKES({"settings", &SETTINGS, KEY_REQUIRED, "a part of an ensemble file; the rest stays"})},
  [METHOD_HMC_REPLAY] = {"hmc.replay", JOB,
    "Computes a trajectory again and traces its kicks, leaving the chain alone.",
    "trajectory, from, identical, dh, accepted, plaquette, checksum, or failure; trace: for each "
    "kick its number kick, term, step, md_time, dt, l1, l2, rms, norm2, site, direction, iterations, seconds; "
    "peak; with kick its entry stopped, in place of the outcome",
    JOB_TAKES({"trajectory", &TRAJECTORY_TYPE, KEY_REQUIRED, "its number"},
              {"settings", &SETTINGS, KEY_OPTIONAL, "changes to the settings of its time"},
              {"recompute", &TRAJECTORY_TYPE, KEY_OPTIONAL, "how many trajectories it may compute on the way"},
              {"kick", &STEP, KEY_OPTIONAL, "stop at this kick of the trace, counted from 1"},
              {"links_into", &NAME_TYPE, KEY_OPTIONAL, "the field for the links at that kick"},
              {"force_into", &NAME_TYPE, KEY_OPTIONAL, "the field for its force"})},
  [METHOD_HMC_CHECK] = {"hmc.check", JOB,
    "Checks reversibility and each force, leaving the chain alone.",
    "dh, iterations; reversibility: h_error, link_error, momentum_error; without_guesses: the same "
    "three, if a quark has a chronological guess; terms: for each name analytic, numeric, "
    "relative_error", JOB_TAKES(GUARD_KEYS)},
  [METHOD_HMC_TUNE] = {"hmc.tune", JOB,
    "Proposes Hasenbusch masses, levels, integrators and steps, leaving the chain alone.",
    "ensemble, a whole file; settings, its new part; acceptance, acceptance_error, seconds and cost "
    "(seconds an accepted trajectory), as predicted; trials: for each settings, dh, seconds; "
    "perhaps a warning",
    JOB_TAKES({"trials", TYPE(TYPE_INTEGER, .min = 1, .max = MAX_TRIALS), "32", "how many trial trajectories"},
              GUARD_KEYS)},

  [METHOD_MD_BEGIN] = {"md.begin", JOB,
    "Opens the next trajectory and draws momenta and pseudofermions.",
    "h, kinetic, terms",
    JOB_TAKES({"trajectory", &TRAJECTORY_TYPE, KEY_OPTIONAL, "refuse to open any other than this one"})},
  [METHOD_MD_KICK] = {"md.kick", JOB,
    "Updates the momenta: P += dt F.",
    "terms: for each name l1, l2, rms, norm2, dt, iterations",
    JOB_TAKES(DT_KEY, {"terms", &TERMS_TYPE, KEY_OPTIONAL, "terms or quarks; all if omitted"},
              STEP_KEY)},
  [METHOD_MD_DRIFT] = {"md.drift", JOB,
    "Updates the links: U = exp(dt P) U.",
    "an empty object",
    JOB_TAKES(DT_KEY, {"along", &NAME_TYPE, KEY_OPTIONAL, "a matrix field V, to take TA(V) for P"}, STEP_KEY)},
  [METHOD_MD_ENERGY] = {"md.energy", JOB,
    "Evaluates the Hamiltonian of the open trajectory.",
    "h, kinetic, terms",
    JOB_TAKES(STEP_KEY)},
  [METHOD_MD_END] = {"md.end", JOB,
    "Completes or discards the open trajectory.",
    "the trajectory's record, or trajectory and discarded",
    JOB_TAKES({"decision", TYPE(TYPE_CHOICE, .choices = ENDING_NAMES), "\"metropolis\"",
          "what becomes of the proposal"},
              {"extra_dh", &REAL_TYPE, KEY_OPTIONAL, "added to dH before the decision"},
              STEP_KEY)},

  [METHOD_GAUGE_LOAD] = {"gauge.load", JOB,
    "Reads a configuration into a named field.",
    "format, lattice, precision, verified, file_checksum, plaquette, link_trace, "
    "stated_plaquette, reunitarised, boundary_signs_removed, plaquette_ignored, notes",
    JOB_TAKES(FILE_KEY, {"into", &NAME_TYPE, KEY_REQUIRED, "the field to create or replace"},
              IGNORE_PLAQUETTE_KEY)},
  [METHOD_GAUGE_SAVE] = {"gauge.save", JOB,
    "Writes the last complete trajectory's links, or a named field.",
    "as gauge.load",
    JOB_TAKES(FILE_KEY, {"format", &FORMAT_TYPE, "\"nersc\"", "the file format"},
              {"precision", &PRECISION_TYPE, "64", "64 or 32 bits"},
              {"lfn", &LFN_TYPE, KEY_OPTIONAL, "the logical name of an ildg file"}, GAUGE_KEY)},

  [METHOD_MEASURE_GAUGE] = {"measure.gauge", JOB,
    "Measures loops and the ensemble's gauge action.",
    "plaquette, plaquette_spatial, plaquette_temporal, rectangle, link_trace, polyakov_loop, "
    "action, checksum",
    JOB_TAKES(GAUGE_KEY, {"stout", &STOUT_TYPE, KEY_OPTIONAL, "smears the links first"})},
  [METHOD_MEASURE_FLOW] = {"measure.flow", JOB,
    "Measures along the Wilson flow of a copy of the links.",
    "t, energy, plaquette, charge, each from t = 0; t0 and w0, if they are reached",
    JOB_TAKES(FLOW_KEYS, GAUGE_KEY)},
  [METHOD_MEASURE_LOGDET] = {"measure.logdet", JOB,
    "Sums log |det A| of the clover term over each parity.",
    "even, odd",
    JOB_TAKES(QUARK_KEY, GAUGE_KEY)},
  [METHOD_MEASURE_PION] = {"measure.pion", JOB,
    "Measures the pion correlator from a point source.",
    "correlator, counted from the source's time slice; iterations; tail_passes, if it falls below the tolerance; for a mobius quark also "
    "midpoint and residual_mass; multigrid, if that solved",
    JOB_TAKES(QUARK_KEY, PION_KEYS, SOLVER_KEY, GAUGE_KEY)},
  [METHOD_MEASURE_SPECTRUM] = {"measure.spectrum", JOB,
    "Finds the ends of the spectrum of S^+ S, by Lanczos's iteration.",
    "min, max, iterations",
    JOB_TAKES(QUARK_KEY, SPECTRUM_KEYS, GAUGE_KEY)},
  [METHOD_MEASURE_SIGN] = {"measure.sign", JOB,
    "Finds the sign of det D for one flavour of a clover quark.",
    "sign, iterations",
    JOB_TAKES(QUARK_KEY, GAUGE_KEY)},

  [METHOD_FIELD_CREATE] = {"field.create", JOB,
    "Creates or replaces a named field.",
    "kind, parity, precision, bytes; ls, if it has five dimensions; level, lattice and vectors, if it is coarse",
    JOB_TAKES(NAME_KEY("name", "the field"), {"kind", &KIND_TYPE, "\"spinor\"", "what a site holds"},
              SHAPING_QUARK_KEY, {"parity", &PARITY_TYPE, "\"both\"", "the sites that have values"},
              {"precision", &PRECISION_TYPE, "64", "in bits"},
              {"fill", &FILL_TYPE, "\"zero\"", "the values"}, LEVEL_KEY)},
  [METHOD_FIELD_LOAD] = {"field.load", JOB,
    "Creates or replaces a named field from a NumPy .npy file.",
    "as field.create",
    JOB_TAKES(NAME_KEY("name", "the field"), FILE_KEY,
              {"kind", &KIND_TYPE, KEY_OPTIONAL, "what the file must hold"}, SHAPING_QUARK_KEY,
              {"parity", &PARITY_TYPE, KEY_OPTIONAL, "the sites to keep; as in the field replaced, or both"},
              {"precision", &PRECISION_TYPE, KEY_OPTIONAL, "as in the field replaced, or 64"}, LEVEL_KEY)},
  [METHOD_FIELD_SAVE] = {"field.save", JOB,
    "Writes a field as a NumPy .npy file.",
    "as field.create",
    JOB_TAKES(NAME_KEY("name", "the field"), FILE_KEY, GUARD_KEYS)},
  [METHOD_FIELD_DOT] = {"field.dot", JOB,
    "Sums conj(a) b.",
    "dot",
    JOB_TAKES(NAME_KEY("a", "the field that is conjugated"), NAME_KEY("b", "a field like a"), GUARD_KEYS)},
  [METHOD_FIELD_LIST] = {"field.list", JOB,
    "Lists the fields.",
    "fields: for each name, as field.create", KEYS(JOB_KEYS)},
  [METHOD_FIELD_FREE] = {"field.free", JOB,
    "Frees a named field.",
    "an empty object",
    JOB_TAKES(NAME_KEY("name", "the field"))},

  [METHOD_FORCE_COMPUTE] = {"force.compute", JOB,
    "Computes a term's force as a field, multiplied by U and projected.",
    "l1, l2, norm2, rms",
    JOB_TAKES({"term", &TERM_TYPE, KEY_REQUIRED, "a term, or a quark for the sum of its terms"},
              NAME_KEY("into", "the matrix field for the force"), GAUGE_KEY)},
  [METHOD_FORCE_APPLY_U] = {"force.apply_u", JOB,
    "Multiplies by the links: F = U F.",
    "an empty object",
    JOB_TAKES(NAME_KEY("force", "the matrix field F"), GAUGE_KEY)},
  [METHOD_MOMENTUM_UPDATE] = {"momentum.update", JOB,
    "Updates the momenta by a field: P += coeff TA(F).",
    "l1, l2, norm2, rms",
    JOB_TAKES(NAME_KEY("force", "the matrix field F"), {"coeff", &REAL_TYPE, KEY_REQUIRED, "the step"},
              {"label", &NAME_TYPE, KEY_OPTIONAL, "its name in the logs; that of the field if omitted"},
              STEP_KEY)},
  [METHOD_MOMENTUM_SET] = {"momentum.set", JOB,
    "Replaces the momenta: P = TA(from). The jump of the kinetic energy is no part of dH.",
    "kinetic",
    JOB_TAKES(NAME_KEY("from", "a matrix field"), STEP_KEY)},
  [METHOD_MOMENTUM_ACTION] = {"momentum.action", JOB,
    "Sums tr P^+ P / 2 - 4 over the links.",
    "action", KEYS(JOB_KEYS)},

  [METHOD_SIGMA_TRACE] = {"clover.sigma_trace", JOB,
    "Computes coeff tr_spin(sigma_munu A^-1) for the six planes.",
    "an empty object",
    JOB_TAKES(QUARK_KEY, {"parity", &PARITY_TYPE, "\"both\"", "the sites; the others become zero"},
              {"coeff", &REAL_TYPE, "1", "the factor"}, NAME_KEY("into", "the tensor field"), GAUGE_KEY)},
  [METHOD_OPERATOR_APPLY] = {"operator.apply", JOB,
    "Applies the Dirac operator, a part of it, or one of EOFA.",
    "an empty object; iterations for eofa_action",
    JOB_TAKES({"op", &OPERATOR_TYPE, KEY_REQUIRED, "the operator"}, QUARK_KEY,
              NAME_KEY("in", "a spinor"), NAME_KEY("out", "the result"), DAGGER_KEY,
              {"xpay", &XPAY_TYPE, KEY_OPTIONAL, "makes the result x + a (op in)"},
              {"sign", &SIGN_TYPE, KEY_OPTIONAL, "EOFA: the chirality that is shifted; plus if omitted"},
              {"shift", &SHIFT_TYPE, KEY_OPTIONAL, "EOFA: sigma in H(mass) + sigma Delta P; 0 if omitted"},
              {"m1", &MASS_TYPE, KEY_OPTIONAL, "EOFA: the lighter mass; the quark's if omitted"},
              {"m2", &MASS_TYPE, KEY_OPTIONAL, "EOFA: the heavier mass; 1 if omitted"},
              {"tolerance", &TOLERANCE_TYPE, KEY_OPTIONAL, "of the solves in eofa_action; 1e-12 if omitted"},
              GAUGE_KEY)},
  [METHOD_SOLVE] = {"solve", JOB,
    "Solves D out = in, or (S^+ S + shift) out = in for each shift.",
    "iterations, residual, seconds; with shifts also residuals; multigrid, if that solved",
    JOB_TAKES(QUARK_KEY, NAME_KEY("in", "the source"), FIELDS_KEY("out", "the solution, or one for each shift"),
              {"tolerance", &TOLERANCE_TYPE, "1e-12", "on the true relative residual"},
              {"shifts", &SHIFTS_TYPE, KEY_OPTIONAL, "of the normal Schur operator"},
              SOLVER_KEY, DAGGER_KEY, GAUGE_KEY)},

  [METHOD_CAXPY] = {"blas.caxpy", JOB,
    "y_i += sum_j a[j][i] x_j.",
    "an empty object",
    JOB_TAKES(CAXPY_KEYS)},
  [METHOD_CAXPYZ] = {"blas.caxpyz", JOB,
    "w_i = y_i + sum_j a[j][i] x_j.",
    "an empty object",
    JOB_TAKES(CAXPY_KEYS, FIELDS_KEY("w", "the fields w_i"))},
  [METHOD_AXPY_BZPCX] = {"blas.axpy_bzpcx", JOB,
    "y_i += a_i w_i, then w_i = b_i x + c_i w_i.",
    "an empty object",
    JOB_TAKES(VECTOR_KEY("a", "the a_i"), VECTOR_KEY("b", "the b_i"), VECTOR_KEY("c", "the c_i"),
              ONE_FIELD_KEY("x", "the field x"), FIELDS_KEY("y", "the fields y_i"),
              FIELDS_KEY("w", "the fields w_i"), GUARD_KEYS)},
  [METHOD_CAXPY_BXPZ] = {"blas.caxpy_bxpz", JOB,
    "y += sum_j a_j x_j and z += sum_j b_j x_j.",
    "an empty object",
    JOB_TAKES(VECTOR_KEY("a", "the a_j"), VECTOR_KEY("b", "the b_j"), FIELDS_KEY("x", "the fields x_j"),
              ONE_FIELD_KEY("y", "the field y"), ONE_FIELD_KEY("z", "the field z"), GUARD_KEYS)},
  [METHOD_BLAS_DOT] = {"blas.dot", JOB,
    "Sums conj(x_j) y_i for every pair of two lists.",
    "dot, indexed [j][i]",
    JOB_TAKES({"x", &FIELDS_TYPE, KEY_OPTIONAL, "the fields x_j"},
              {"y", &FIELDS_TYPE, KEY_OPTIONAL, "the fields y_i"},
              {"a", &FIELDS_TYPE, KEY_OPTIONAL, "another name for x"},
              {"b", &FIELDS_TYPE, KEY_OPTIONAL, "another name for y"}, GUARD_KEYS)},

  [METHOD_MULTIGRID_SETUP] = {"multigrid.setup", JOB,
    "Builds the multigrid hierarchy of a clover quark, and keeps it for other jobs.",
    "levels, vectors, block, coarse_vectors, coarse_block, lattices, bytes, seconds",
    JOB_TAKES(QUARK_KEY, {"vectors", &VECTORS_TYPE, KEY_OPTIONAL, "near-null vectors; up to 24 if omitted"},
              {"block", &BLOCK_TYPE, KEY_OPTIONAL, "sites along x, y, z, t; near 4 if omitted"},
              {"levels", &LEVELS_TYPE, KEY_OPTIONAL, "the fine one included; by the lattice if omitted"},
              {"coarse_vectors", &VECTORS_TYPE, KEY_OPTIONAL, "for a third level; as vectors if omitted"},
              {"coarse_block", &BLOCK_TYPE, KEY_OPTIONAL, "for a third level; near 2 if omitted"},
              GAUGE_KEY)},
  [METHOD_MULTIGRID_PROLONG] = {"multigrid.prolong", JOB,
    "Takes a coarse field to the next finer level.",
    "an empty object",
    JOB_TAKES(NAME_KEY("in", "a coarse field"), NAME_KEY("out", "the result, on the parities that it has"))},
  [METHOD_MULTIGRID_RESTRICT] = {"multigrid.restrict", JOB,
    "Takes a field to the next coarser level.",
    "an empty object",
    JOB_TAKES(NAME_KEY("in", "a spinor or a coarse field"), NAME_KEY("out", "the result, on the parities that it has"))},
  [METHOD_MULTIGRID_APPLY] = {"multigrid.apply", JOB,
    "Applies the Dirac operator of a coarse level.",
    "an empty object",
    JOB_TAKES(NAME_KEY("in", "a coarse field"), NAME_KEY("out", "the result"))},
  [METHOD_MULTIGRID_FREE] = {"multigrid.free", JOB,
    "Frees the hierarchy of multigrid.setup.",
    "an empty object", KEYS(JOB_KEYS)},
};
/* clang-format on */

static const char *const KIND_NAMES[] = {[QUERY] = "query", [JOB] = "job"};

bool method_shapes_chain(enum method method) {
  return method == METHOD_HMC_RUN || method == METHOD_HMC_CONFIGURE;
}

bool method_moves(enum method method) {
  return method == METHOD_MD_KICK || method == METHOD_MD_DRIFT ||
         method == METHOD_MOMENTUM_UPDATE || method == METHOD_MOMENTUM_SET;
}

bool method_is_step(enum method method) {
  return method == METHOD_MD_BEGIN || method_moves(method) || method == METHOD_MD_ENERGY ||
         method == METHOD_MD_END;
}

enum status method_find(const char *name, enum method *method, struct error *error) {
  for (*method = 0; *method < METHOD_COUNT; ++*method)
    if (strcmp(METHODS[*method].name, name) == 0)
      return STATUS_OK;
  struct suggestion suggestion = {.word = name};
  for (int i = 0; i < METHOD_COUNT; i++)
    suggest_offer(&suggestion, METHODS[i].name);
  return suggest_refuse(&suggestion, "method", error);
}

struct type method_params(enum method method) {
  return (struct type){TYPE_OBJECT, .keys = METHODS[method].params};
}

void method_help(enum method method, FILE *out) {
  const struct method_info *info = &METHODS[method];
  fprintf(out, "%s (%s): %s\n", info->name, KIND_NAMES[info->kind], info->summary);
  const struct type params = method_params(method);
  schema_help(&params, 2, out);
  fprintf(out, "Result: %s\n", info->result);
}

static struct json *describe(const struct method_info *info) {
  struct json *method = json_object();
  json_put_string(method, "name", info->name);
  json_put_string(method, "summary", info->summary);
  struct json *tag = json_put(json_put(method, "tags", json_array()), NULL, json_object());
  json_put_string(tag, "name", KIND_NAMES[info->kind]);
  json_put_string(method, "paramStructure", "by-name");
  struct json *params = json_put(method, "params", json_array());
  for (const struct key *key = info->params; key && key->name; key++) {
    struct json *param = json_put(params, NULL, json_object());
    json_put_string(param, "name", key->name);
    json_put_bool(param, "required", key->fallback == KEY_REQUIRED);
    json_put(param, "schema", schema_describe_key(key));
  }
  struct json *result = json_put(method, "result", json_object());
  json_put_string(result, "name", "result");
  json_put_string(result, "description", info->result);
  json_put_string(json_put(result, "schema", json_object()), "type", "object");
  return method;
}

struct json *methods_describe(void) {
  struct json *document = json_object();
  json_put_string(document, "openrpc", "1.2.6");
  struct json *info = json_put(document, "info", json_object());
  json_put_string(info, "title", "hmcd");
  json_put_string(info, "version", HMCD_VERSION);
  struct json *methods = json_put(document, "methods", json_array());
  for (int i = 0; i < METHOD_COUNT; i++)
    json_put(methods, NULL, describe(&METHODS[i]));
  struct json *components = json_put(document, "components", json_object());
  json_put(json_put(components, "schemas", json_object()), "ensemble",
           schema_describe(&ENSEMBLE_TYPE));
  return document;
}
