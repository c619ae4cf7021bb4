#include "core/dirac/dirac.h"

#include "core/fields/spinor.h"

void dirac_schur(struct dirac *dirac, struct field *out, struct field *in, bool dagger) {
  dirac->methods->schur(dirac, out, in, (struct schur_options){.dagger = dagger});
}

void dirac_normal(struct dirac *dirac, double shift, struct field *out, struct field *in,
                  struct field *between) {
  dirac_schur(dirac, between, in, false);
  dirac_schur(dirac, out, between, true);
  if (shift != 0)
    spinor_combine(out, shift, in, 1, out);
}

void shifted_schur_apply_with(struct schur_options options, struct shifted_schur w,
                              struct field *out, struct field *in) {
  options.dagger = w.dagger;
  options.hasenbusch_shift = signed_shift(w);
  w.dirac->methods->schur(w.dirac, out, in, options);
}

void shifted_schur_apply(struct shifted_schur w, struct field *out, struct field *in) {
  shifted_schur_apply_with((struct schur_options){0}, w, out, in);
}

double shifted_schur_residual(struct shifted_schur w, struct field *r, struct field *x,
                              const struct field *b) {
  struct tally *tally = reduction_tally(&x->lattice->reduction);
  shifted_schur_apply_with((struct schur_options){.tally = tally, .residual = b}, w, r, x);
  return lattice_totals(x->lattice).sum[0];
}

void dirac_complete_sides(struct dirac *dirac, struct field x[2], struct field y[2]) {
  dirac->methods->complete(dirac, x, NULL, false);
  dirac->methods->complete(dirac, y, NULL, true);
}
