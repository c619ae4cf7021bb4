/* This suite times the kernels of Moebius quarks. With c = 0 they would take one pass less. */
#include "suite.h"

enum { PLAIN = 0, SHIFTED = 1 };
static const double MASS = 0.04;

static void hop(struct fields *f) {
  mobius_hop(&f->work.operators[PLAIN], &f->odd[f->precision], &f->in[f->precision]);
}

static void fifth(struct fields *f, enum fifth_kind kind) {
  mobius_fifth(&f->work.operators[SHIFTED], &f->out[f->precision],
               (struct fifth_product){kind, false, 1}, &f->in[f->precision], NULL);
}

static void m5(struct fields *f) {
  fifth(f, FIFTH_T);
}

static void m5inv(struct fields *f) {
  fifth(f, FIFTH_T_INVERSE);
}

static void mobius_schur(struct fields *f) {
  dirac_schur(&f->work.operators[PLAIN].dirac, &f->out[f->precision], &f->in[f->precision], false);
}

static enum status mobius_cg(struct fields *f, struct row *row, struct error *error) {
  f->dirac = &f->work.operators[PLAIN].dirac;
  const enum status status = time_cg(f, row, error);
  f->dirac = &f->work.operators[SHIFTED].dirac;
  return status;
}

static const struct benchmark BENCHMARKS[] = {
    {"dwf_hop", PRECISION_64, PRECISION_16, 1, 48, 1320, 96, .kernel = hop},
    {"eofa_m5", PRECISION_64, PRECISION_32, 1, 48, 120, .kernel = m5},
    {"eofa_m5inv", PRECISION_64, PRECISION_32, 1, 48, 576, .kernel = m5inv},
    {"mobius_schur", PRECISION_64, PRECISION_32, 1, 120, 3500, 192, .kernel = mobius_schur},
    {"eofa_schur", PRECISION_64, PRECISION_32, 1, 120, 3500, 192, .kernel = apply_schur},
    {"mobius_cg_iteration", PRECISION_32, PRECISION_16, 1, 432, 7200, 384, .solver = mobius_cg},
    {"eofa_cg_iteration", PRECISION_32, PRECISION_16, 1, 432, 7200, 384, .solver = time_cg},
};

/* The shifted operator is that of the action, H(m2) - Delta+ P+. */
static void fill(struct fields *f) {
  const struct eofa_shift shift = {PLUS, -1, MASS, PAULI_VILLARS_MASS};
  mobius_set(&f->work.operators[PLAIN],
             &(struct fifth_params){f->quark.params->mobius, .mass = MASS});
  mobius_set(&f->work.operators[SHIFTED],
             &(struct fifth_params){f->quark.params->mobius, shift.m2, shift});
  f->dirac = &f->work.operators[SHIFTED].dirac;
}

const struct suite FIVE_DIMENSIONS = {
    BENCHMARKS, sizeof BENCHMARKS / sizeof *BENCHMARKS,
    .quark = {.kind = QUARK_MOBIUS, .mobius = {.m5 = 1.8, .b = 1.5, .c = 0.5}}, .gpu_extent = 24,
    .fill = fill};
