/* This suite times the kernels of HISQ quarks. A hop counts 300 reals, as if both its links were
 * whole matrices. */
#include "suite.h"

/* The force has so many outer products, whose solves it leaves out. */
enum { FORCE_POLES = 9 };

static void smearing(struct fields *f) {
  f->map.hisq.thin_version = 0;
  link_map_update(&f->map, &(struct error){""});
  f->dirac->methods->prepare(f->dirac, &(struct error){""});
}

static void force(struct fields *f) {
  struct staggered_sum sum = {&f->work.staggered, .images = f->work.images};
  for (int l = 0; l < FORCE_POLES; l++)
    staggered_sum_add(&sum, &f->work.solutions[l], 1e-9);
  staggered_sum_kick(&sum, (struct kick){&f->momentum, 1});
  f->map.methods->pull_back(&f->map, &f->momentum, NULL);
}

static const struct benchmark BENCHMARKS[] = {
    {"hisq_hop", PRECISION_64, PRECISION_16, 1, 300, 1146, .kernel = apply_schur},
    {"hisq_multishift_solve", PRECISION_32, PRECISION_16, .solver = time_multishift_solve},
    {"hisq_smearing", PRECISION_64, PRECISION_64, .kernel = smearing},
    {"hisq_force", PRECISION_64, PRECISION_64, .kernel = force},
};

static void reserve(struct fields *f) {
  momentum_init(&f->momentum, &f->arena, f->links->lattice);
}

static void fill(struct fields *f) {
  link_map_update(&f->map, &(struct error){""});
  f->dirac = quark_operator(&f->quark);
  for (int l = 0; l < FORCE_POLES; l++)
    field_copy(&f->work.solutions[l], &f->in[PRECISION_64]);
}

const struct suite STAGGERED = {BENCHMARKS,
                                sizeof BENCHMARKS / sizeof *BENCHMARKS,
                                .quark = {"hisq", QUARK_HISQ, .mass = 0.01, .force_filter = 5e-5},
                                .gpu_extent = 32,
                                .reserve = reserve,
                                .fill = fill};
