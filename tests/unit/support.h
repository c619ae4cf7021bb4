/* The unit tests share these fixtures. Each file defines test_cases(), and support.c has main().
 *
 * A test runs on every rank without forking, and asserts only on values that all ranks agree on.
 * The environment chooses HMCD_TEST_BACKEND (cpu or cuda), HMCD_TEST_GRID (X,Y,Z,T, for lattices
 * that it divides), HMCD_TEST_SELF_HALOS (if set, a rank sends halos to itself along every axis
 * that is not split) and HMCD_TEST_DATA (the folder of the reference files). */
#pragma once

#include "core/hmc/chain.h"
#include "core/quarks/family.h"

#include <check.h>
#include <cjson/cJSON.h>
#include <complex.h>

void test_cases(TCase *cases);

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

extern struct error test_error;

#define ASSERT_OK(call) ck_assert_msg((call) == STATUS_OK, "%s", test_error.message)

#define ASSERT_FAILS(call, status, words)                                                          \
  do {                                                                                             \
    ck_assert_int_eq(call, status);                                                                \
    ck_assert_msg(strstr(test_error.message, words), "no \"%s\" in: %s", words,                    \
                  test_error.message);                                                             \
  } while (0)

struct path {
  char text[PATH_SIZE];
};
struct path data_path(const char *name);

/* Parses a reference file. The caller frees the result with cJSON_Delete(). */
cJSON *read_json(const char *name);

void test_grid(const int lattice[4], int grid[4]);

/* A rig is one quark on one gauge field, with spare fields of every kind. A Moebius quark's
 * operators are those of the workspace. */
struct rig {
  struct arena arena;
  struct lattice lattice;
  struct field links, momentum, matrices, tensors[2], source[2];
  struct buffer flux;
  struct quark_workspace work;
  struct quark_params params;
  struct link_map map; /* the operators are on its links */
  struct quark quark;
  struct solve_report last; /* of rig_solve() or rig_bicgstab() */
};

struct quark_params clover_quark(double mass, double csw);

struct quark_params mobius_quark(const char *name, int flavours, double mass,
                                 struct mobius_params mobius);

struct quark_params staggered_quark(enum quark_kind kind, double mass);

struct quark_params dsdr_quark(double m5, double eps_f, double eps_b);

/* Makes a rig with hot links. */
struct rig *rig_create(const int lattice[4], struct quark_params quark);

/* Makes a rig with the links of a reference file. */
struct rig *rig_from_file(const char *name, struct quark_params quark);

/* These make a clover quark with noise as its source, on that file or on small.3x3.nersc. */
struct rig *sourced_rig_on(const char *name, double mass);
struct rig *sourced_rig(double mass);

/* These solve one system, of the normal equations or by BiCGStab alone. */
enum status rig_solve(struct rig *rig, struct dirac *dirac, struct linear_system system);
enum status rig_bicgstab(struct rig *rig, struct shifted_schur w, struct field *x,
                         struct solve_target target);

/* Returns the relative residual of (S^+ S + shift) x = source. It overwrites the workspace's y. */
double shifted_residual(struct rig *rig, double shift, struct field *x);

void rig_destroy(struct rig *rig);

/* Gives one part of a field at a global site, as complex numbers. It is collective. */
void site_values(const struct field *field, const int site[4], int part, double complex *values,
                 int count);

/* Gives the momentum of one link as a 3x3 matrix. It is collective. */
void momentum_matrix(const struct field *momentum, const int site[4], int mu, double complex m[9]);

/* These ensembles start hot on 4^4, with the Wilson gauge action and one level of omf2. */
struct ensemble quenched_ensemble(void);
struct ensemble two_flavour_ensemble(void);

/* Puts all terms on one level, with the gauge term last. */
void use_one_level(struct ensemble *ensemble, enum integrator integrator, int steps);

/* The gauge term goes on a new innermost level. */
void nest_gauge_level(struct ensemble *ensemble, enum integrator integrator, int steps);

void start_from_file(struct ensemble *ensemble, const char *name, const int lattice[4]);

struct chain *started_chain(const struct ensemble *ensemble);

/* These three examine the first trajectory of an ensemble. */
struct check_report checked(const struct ensemble *ensemble);
void assert_reversible(const struct ensemble *ensemble);
double dh_of(const struct ensemble *ensemble);

extern const int SMALL_LATTICE[4]; /* that of the reference files small.* */
