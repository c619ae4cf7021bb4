/* The bare condensate Re tr D^-1 / V of one flavour or a doublet, estimated with Z4 noise. */
#include "core/fields/spinor.h"
#include "core/measure/propagator.h"

struct estimates {
  const struct measuring *m;
  double samples[MAX_SOURCES];
  double twisted_sum;
};

static void set_noise(void *context, int source, struct field eta[2]) {
  const struct measuring *m = ((struct estimates *)context)->m;
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_set_z4(&eta[parity], noise_for(m->seed, m->trajectory, NOISE_CONDENSATE, 0, source));
}

static double real_product(const struct field x[2], const struct field y[2]) {
  return spinor_product(&x[EVEN], &y[EVEN]).re + spinor_product(&x[ODD], &y[ODD]).re;
}

/* Drawing the noise again is cheaper than keeping that of a whole batch. */
static void estimate(void *context, int source, struct propagator *p,
                     const struct field solution[2]) {
  set_noise(context, source, p->eta);
  const struct field *psi = p->quark->methods->at_sink(p->quark, solution, SINK_QUARK);
  struct estimates *estimates = context;
  const double sites = lattice_quark_sites(psi->lattice);
  estimates->samples[source] = real_product(p->eta, psi) / sites;
  if (!quark_is_twisted_pair(estimates->m->quark))
    return;
  /* -Im eta^+ gamma5 psi is Re eta^+ (1 + i gamma5) psi, less the sample. */
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_add_i_gamma5(&p->eta[parity], -1, &p->eta[parity]);
  estimates->twisted_sum += real_product(p->eta, psi) / sites - estimates->samples[source];
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  const int count = m->params->sources;
  struct estimates estimates = {.m = m};
  struct propagator_work work;
  TRY(propagate(m, &(struct sources){count, set_noise, estimate, &estimates}, &work, error));
  double sum = 0, squares = 0;
  for (int i = 0; i < count; i++)
    sum += estimates.samples[i];
  const double mean = sum / count;
  for (int i = 0; i < count; i++)
    squares += (estimates.samples[i] - mean) * (estimates.samples[i] - mean);
  out->put_number(out->context, "condensate", mean);
  out->put_number(out->context, "error", count > 1 ? sqrt(squares / count / (count - 1)) : NAN);
  out->put_numbers(out->context, "samples", estimates.samples, count);
  if (quark_is_twisted_pair(m->quark))
    out->put_number(out->context, "twisted_condensate", estimates.twisted_sum / count);
  out->put_integer(out->context, "iterations", work.iterations);
  return STATUS_OK;
}

const struct measurement_methods CONDENSATE_MEASUREMENT = {propagator_memory, run};
