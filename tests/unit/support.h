/* What the unit tests share. Each file defines test_cases(); main() is in support.c.
 *
 * A test runs on every rank without forking, and asserts only on values that all ranks agree on.
 * The environment chooses: HMCD_TEST_BACKEND (cpu or cuda), HMCD_TEST_GRID (X,Y,Z,T, for lattices
 * that it divides) and HMCD_TEST_DATA (the reference files). */
#ifndef HMCD_TESTS_SUPPORT_H
#define HMCD_TESTS_SUPPORT_H

#include "core/hmc/chain.h"
#include "core/terms/term.h"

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

/* A reference file, for cJSON_Delete(). */
cJSON *read_json(const char *name);

void test_grid(const int lattice[4], int grid[4]);

/* One quark on one gauge field, with spare fields of every kind. A Moebius quark's operators are
 * those of the workspace. */
struct rig {
  struct arena arena;
  struct lattice lattice;
  struct field links, momentum, matrices, low_tensor, source[2];
  struct quark_workspace work;
  struct stout stout; /* the operators are on its links */
  struct clover clover;
};

struct quark_params clover_quark(double mass, double csw);

struct quark_params mobius_quark(const char *name, int flavours, double mass,
                                 struct mobius_params mobius);

/* With hot links. */
struct rig *rig_create(const int lattice[4], struct quark_params quark);

/* With the links of a reference file. */
struct rig *rig_from_file(const char *name, struct quark_params quark);

/* A clover quark with noise as its source, on that file or on small.3x3.nersc. */
struct rig *sourced_rig_on(const char *name, double mass);
struct rig *sourced_rig(double mass);

/* Of (S^+ S + shift) x = source. Overwrites the workspace's y. */
double shifted_residual(struct rig *rig, double shift, struct field *x);

void rig_destroy(struct rig *rig);

/* Collective: part `part` of a field at a global site, as complex numbers. */
void site_values(const struct field *field, const int site[4], int part, double complex *values,
                 int count);

/* Collective: a momentum as a 3x3 matrix. */
void momentum_matrix(const struct field *momentum, const int site[4], int mu, double complex m[9]);

/* 4^4, hot, Wilson gauge action; one level of omf2 with all terms. */
struct ensemble quenched_ensemble(void);
struct ensemble two_flavour_ensemble(void);

/* For all terms, the gauge term last. */
void use_one_level(struct ensemble *ensemble, enum integrator integrator, int steps);

/* The gauge term goes on a new innermost level. */
void nest_gauge_level(struct ensemble *ensemble, enum integrator integrator, int steps);

void start_from_file(struct ensemble *ensemble, const char *name, const int lattice[4]);

struct chain *started_chain(const struct ensemble *ensemble);

/* Of the first trajectory. */
struct check_report checked(const struct ensemble *ensemble);
void assert_reversible(const struct ensemble *ensemble);
double dh_of(const struct ensemble *ensemble);

extern const int SMALL_LATTICE[4]; /* of the reference files small.* */

#endif
