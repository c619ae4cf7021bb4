/* This suite times the kernels of HISQ quarks. A hop counts 300 reals, as if both its links were
 * whole matrices. quda/hisq.cpp must have the same force and probes. */
#include "suite.h"

#include "core/fields/spinor.h"

/* The force has so many outer products, whose solves it leaves out. */
enum { FORCE_POLES = 9 };
static const double RESIDUE = 1e-9;

static void smearing(struct fields *f) {
  f->map.hisq.thin_version = 0;
  link_map_update(&f->map, &(struct error){""});
  f->dirac->methods->prepare(f->dirac, &(struct error){""});
}

static void force(struct fields *f) {
  struct staggered_sum sum = {&f->work.staggered, .images = f->work.images};
  for (int l = 0; l < FORCE_POLES; l++)
    staggered_sum_add(&sum, &f->work.solutions[l], RESIDUE);
  staggered_sum_kick(&sum, (struct kick){&f->momentum, 1});
  f->map.methods->pull_back(&f->map, &f->momentum, NULL);
}

static void set_solutions(struct fields *f, const struct field *x) {
  for (int l = 0; l < FORCE_POLES; l++)
    field_copy(&f->work.solutions[l], x);
}

/* The two points lie on either side of the boundary in time, so that a probe feels its sign. */
static struct field *probe_source(struct fields *f) {
  struct field *b = f->work.x, *other = &f->out[PRECISION_64];
  spinor_set_point(b, (int[4]){0}, 0);
  spinor_set_point(other, (int[4]){1, 0, 0, b->lattice->geometry.global[TIME_AXIS] - 1}, 0);
  spinor_accumulate(b, 1, other);
  return b;
}

/* |S^+ S b|^2 has four hops, which is the least that feels the staggered phases of every plane. */
static enum status probe_hop(struct fields *f, double *value, struct error *error) {
  (void)error;
  dirac_schur(f->dirac, &f->odd[PRECISION_64], probe_source(f), false);
  dirac_schur(f->dirac, &f->out[PRECISION_64], &f->odd[PRECISION_64], true);
  *value = spinor_norm2(&f->out[PRECISION_64]);
  return STATUS_OK;
}

static enum status probe_solve(struct fields *f, double *value, struct error *error) {
  TRY(sum_over_poles(f, probe_source(f), value, error));
  set_solutions(f, &f->in[PRECISION_64]); /* The force is timed on dense vectors. */
  return STATUS_OK;
}

/* This is the sum of tr F^+ F, if every pole has the residue 1 and the solution b. */
static enum status probe_force(struct fields *f, double *value, struct error *error) {
  (void)error;
  set_solutions(f, probe_source(f));
  field_zero(&f->momentum);
  force(f);
  *value = momentum_compare(&f->momentum, &f->momentum).product / (RESIDUE * RESIDUE);
  return STATUS_OK;
}

static const struct benchmark BENCHMARKS[] = {
    {"hisq_hop", PRECISION_64, PRECISION_16, 1, 300, 1146, .kernel = apply_schur,
     .probe = probe_hop},
    {"hisq_multishift_solve", PRECISION_32, PRECISION_16, .solver = time_multishift_solve,
     .probe = probe_solve},
    {"hisq_smearing", PRECISION_64, PRECISION_64, .kernel = smearing, .probe = probe_hop},
    {"hisq_force", PRECISION_64, PRECISION_64, .kernel = force, .probe = probe_force},
};

static void reserve(struct fields *f) {
  momentum_init(&f->momentum, &f->arena, f->links->lattice);
}

static void fill(struct fields *f) {
  link_map_update(&f->map, &(struct error){""});
  f->dirac = quark_operator(&f->quark);
  set_solutions(f, &f->in[PRECISION_64]);
}

const struct suite STAGGERED = {BENCHMARKS,
                                sizeof BENCHMARKS / sizeof *BENCHMARKS,
                                .quark = {"hisq", QUARK_HISQ, .mass = 0.01, .force_filter = 5e-5},
                                .gpu_extent = 32,
                                .reserve = reserve,
                                .fill = fill};
