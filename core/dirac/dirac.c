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

void dirac_twisted_with(struct schur_options options, struct twisted w, struct field *out,
                        struct field *in) {
  options.dagger = w.dagger;
  options.twist = twist_of(w);
  w.dirac->methods->schur(w.dirac, out, in, options);
}

void dirac_twisted(struct twisted w, struct field *out, struct field *in) {
  dirac_twisted_with((struct schur_options){0}, w, out, in);
}

double dirac_twisted_residual(struct twisted w, struct field *r, struct field *x,
                              const struct field *b) {
  struct tally *tally = reduction_tally(&x->lattice->reduction);
  dirac_twisted_with((struct schur_options){.tally = tally, .residual = b}, w, r, x);
  return lattice_totals(x->lattice).sum[0];
}

/* So that D x and D^+ y vanish there. */
void dirac_complete_sides(struct dirac *dirac, struct field x[2], struct field y[2]) {
  dirac->methods->complete(dirac, x, NULL, false);
  dirac->methods->complete(dirac, y, NULL, true);
}
