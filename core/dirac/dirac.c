#include "core/dirac/dirac.h"

#include "core/fields/spinor.h"

struct launch batch_launch(struct launch launch, const struct schur_batch *batch,
                           struct batch *lanes) {
  lanes->count = batch->count;
  lanes->places = batch->places;
  for (int i = 0; i < batch->count; i++)
    lanes->lanes[i] = batch->systems[i].lane;
  launch.batch = lanes;
  launch.sums = batch->systems->other ? 3 : 1;
  return launch;
}

struct face_traffic traffic_into(struct dirac *dirac, const struct schur_batch *batch) {
  struct faces *single =
      dirac->methods->input_faces ? dirac->methods->input_faces(dirac, batch) : NULL;
  return (struct face_traffic){faces_of(batch, single), .sends = single != NULL, EVEN,
                               batch->dagger};
}

void vector_init(struct field *vector, struct arena *arena, struct lattice *lattice,
                 struct operator_shape shape, enum precision precision, int parity) {
  field_init_on_parity(vector, arena, lattice, shape.kind, precision, parity, shape.multiplicity);
}

void dirac_schur(struct dirac *dirac, struct field *out, struct field *in, bool dagger) {
  shifted_schur_apply((struct shifted_schur){dirac, 0, dagger}, out, in);
}

void dirac_normal(struct dirac *dirac, double shift, struct field *out, struct field *in,
                  struct field *between) {
  dirac_schur(dirac, between, in, false);
  dirac_schur(dirac, out, between, true);
  if (shift != 0)
    spinor_combine(out, shift, in, 1, out);
}

void shifted_schur_apply_batch(struct shifted_schur w, struct schur_batch *batch) {
  batch->dagger = w.dagger;
  batch->hasenbusch_shift = signed_shift(w);
  w.dirac->methods->schur(w.dirac, batch);
}

void shifted_schur_apply_to(struct shifted_schur w, struct schur_system system) {
  shifted_schur_apply_batch(w,
                            &(struct schur_batch){1, .places = all_places(), .systems = {system}});
}

void shifted_schur_apply(struct shifted_schur w, struct field *out, struct field *in) {
  shifted_schur_apply_to(w, (struct schur_system){out, .in = in});
}

double shifted_schur_residual(struct shifted_schur w, struct field *r, struct field *x,
                              const struct field *b) {
  const struct lane lane = {.digits = reduction_tally(&x->lattice->reduction)->sum[0]};
  shifted_schur_apply_to(w, (struct schur_system){r, x, lane, .residual = b});
  return lattice_totals(x->lattice).sum[0];
}

void dirac_complete_sides(struct dirac *dirac, struct field x[2], struct field y[2]) {
  dirac->methods->complete(dirac, x, NULL, false);
  dirac->methods->complete(dirac, y, NULL, true);
}
