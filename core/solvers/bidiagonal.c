#include "core/solvers/bidiagonal.h"

#include "comm/interrupt.h"
#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/bidiagonal.h"

#include <sys/param.h>

_Static_assert(sizeof(struct bidiagonal_state) <= MAX_SYSTEMS * sizeof(struct progress),
               "the state must fit in place of the solvers' states");

static void take_half_step(struct bidiagonal *b, int index) {
  const bool dagger = index % 2;
  struct field *out = dagger ? b->v : b->u;
  struct lattice *lattice = out->lattice;
  struct bidiagonal_state *state = batch_device_state(&b->krylov->space, 0);
  dirac_schur(b->dirac, b->image, dagger ? b->u : b->v, dagger);
  LAUNCH(bidiagonal_update, tallied(lattice, over_field(out)), field_write(out),
         field_read(b->image), state);
  reduction_share(&lattice->reduction, 1);
  const struct launch control = {&lattice->geometry, PRECISION_64, .items = 1};
  LAUNCH(bidiagonal_control, control, state, reduction_tally(&lattice->reduction), index);
}

static enum status next_row(void *context, int wanted, struct lanczos_row *row,
                            struct error *error) {
  struct bidiagonal *b = context;
  struct bidiagonal_state *seen = batch_host_state(&b->krylov->space, 0);
  if (b->taken == b->made) {
    b->made = MIN(wanted, KEPT_NORMS / 2);
    b->taken = 0;
    device_hold();
    for (int index = 0; index < 2 * b->made; index++)
      take_half_step(b, index);
    device_submit_and_download(seen, batch_device_state(&b->krylov->space, 0), sizeof *seen);
    TRY(interrupt_point(error));
  }
  const int first = 2 * b->taken++;
  const double of_u = seen->norms[first], of_v = seen->norms[first + 1];
  const double mass2 = b->dirac->hop_mass * b->dirac->hop_mass;
  *row = (struct lanczos_row){of_u * of_u + b->coupling * b->coupling + mass2, of_u * of_v};
  b->coupling = of_v;
  return STATUS_OK;
}

struct lanczos bidiagonal_begin(struct bidiagonal *b, struct krylov *krylov, struct dirac *dirac,
                                struct noise noise, enum precision precision) {
  *b = (struct bidiagonal){krylov, dirac, krylov_vector(krylov, 0, KRYLOV_P, precision),
                           krylov_vector(krylov, 0, KRYLOV_X, precision),
                           .image = krylov_vector(krylov, 0, KRYLOV_Q, precision)};
  field_zero(b->u);
  spinor_set_noise(b->v, noise);
  const struct bidiagonal_state state = {.of_image = 1 / sqrt(spinor_norm2(b->v))};
  device_upload(batch_device_state(&krylov->space, 0), &state, sizeof state);
  return (struct lanczos){
      .context = b, .next_row = next_row, .low.residual = INFINITY, .high.residual = INFINITY};
}
