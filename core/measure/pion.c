/* The pion's correlators from point sources, and for domain walls the residual mass. */
#include "core/fields/spinor.h"
#include "core/measure/propagator.h"
#include "core/measure/quark.h"

/* A source this large keeps the residuals in range for every correlator that a double can hold. As
 * a power of 2 it changes no other bit. */
static const double SOURCE_SIZE = 0x1p100;

/* Each site has a source for every spin and colour, and every flavour of a doublet. */
static int components(const struct measuring *m) {
  return quark_components(m->quark) * quark_source_flavours(m->quark);
}

struct correlating {
  const struct measuring *m;
  struct pion *pion;
};

static int slices_of(const struct measuring *m) {
  return m->links->lattice->geometry.global[TIME_AXIS];
}

static int site_count(const struct measuring *m) {
  return m->params->sources > 0 ? m->params->sources : 1;
}

/* With open boundaries the random sources lie beside the two of them in turn. Those at the far one
 * are mirrored in time, so that all look alike. */
static bool is_mirrored(const struct measuring *m, int number) {
  return m->links->lattice->geometry.open && m->params->sources > 0 && number % 2;
}

static void find_site(const struct measuring *m, int number, int site[4]) {
  const int *extents = m->links->lattice->geometry.global;
  for (int mu = 0; mu < 4; mu++) {
    const struct noise noise = noise_for(m->seed, m->trajectory, NOISE_PION_SITE, mu, number);
    site[mu] =
        m->params->sources > 0 ? (int)(extents[mu] * noise_uniform(noise)) : m->params->site[mu];
  }
  if (m->links->lattice->geometry.open && m->params->sources > 0)
    site[TIME_AXIS] = is_mirrored(m, number) ? slices_of(m) - 2 : 1;
}

static void set_point(void *context, int source, struct field eta[2]) {
  int site[4];
  const struct measuring *m = ((struct correlating *)context)->m;
  find_site(m, source / components(m), site);
  for (int parity = EVEN; parity <= ODD; parity++) {
    spinor_set_point(&eta[parity], site, source % components(m));
    spinor_combine(&eta[parity], SOURCE_SIZE, &eta[parity], 0, &eta[parity]);
  }
}

/* Adds one source's share of the mean over the sites, with slices counted from its own. */
static void add_slices(const struct measuring *m, int source, bool axial, const double sums[],
                       double correlator[]) {
  int site[4];
  find_site(m, source / components(m), site);
  const int slices = slices_of(m), step = is_mirrored(m, source / components(m)) ? -1 : 1;
  for (int n = 0; n < slices; n++)
    correlator[n] += (axial ? -step : 1) * sums[(site[TIME_AXIS] + slices + step * n) % slices] /
                     (SOURCE_SIZE * SOURCE_SIZE * site_count(m));
}

static void correlate(void *context, int source, struct propagator *p,
                      const struct field solution[2]) {
  const struct correlating *c = context;
  c->pion->sink_count = p->quark->methods->sink_count;
  for (int sink = 0; sink < c->pion->sink_count; sink++) {
    const struct field *psi = p->quark->methods->at_sink(p->quark, solution, sink);
    double sums[MAX_EXTENT];
    spinor_slice_norms2(psi, 2, &p->tail.slices, sums);
    add_slices(c->m, source, false, sums, c->pion->correlators[sink]);
    if (sink == SINK_QUARK && !quark_is_staggered(c->m->quark)) {
      spinor_slice_gamma3(psi, &p->tail.slices, sums);
      add_slices(c->m, source, true, sums, c->pion->axial);
    }
  }
}

static double residual_mass(const struct pion *pion, int slices) {
  double midpoint = 0, correlator = 0;
  for (int n = (slices + 3) / 4; n <= 3 * slices / 4; n++) {
    midpoint += pion->correlators[SINK_MIDPOINT][n];
    correlator += pion->correlators[SINK_QUARK][n];
  }
  return correlator > 0 ? midpoint / correlator : 0;
}

enum status measure_pion(const struct measuring *m, struct pion *pion, struct error *error) {
  *pion = (struct pion){0};
  struct correlating correlating = {m, pion};
  const struct sources points = {components(m) * site_count(m), set_point, correlate, &correlating};
  struct propagator_work work;
  TRY(propagate(m, &points, &work, error));
  const double *correlator = pion->correlators[SINK_QUARK];
  int faint = 0;
  for (int n = 0; n < slices_of(m); n++)
    faint += correlator[n] < m->params->tolerance * correlator[0];
  pion->has_tail = faint > 2 * m->links->lattice->geometry.open;
  pion->residual_mass = residual_mass(pion, slices_of(m));
  pion->tail_passes = work.tail_passes;
  pion->iterations = work.iterations;
  return STATUS_OK;
}

static enum status run(const struct measuring *m, const struct results *out, struct error *error) {
  struct pion pion;
  TRY(measure_pion(m, &pion, error));
  out->put_numbers(out->context, "correlator", pion.correlators[SINK_QUARK], slices_of(m));
  if (!quark_is_staggered(m->quark))
    out->put_numbers(out->context, "axial", pion.axial, slices_of(m));
  if (pion.sink_count > SINK_MIDPOINT) {
    out->put_numbers(out->context, "midpoint", pion.correlators[SINK_MIDPOINT], slices_of(m));
    out->put_number(out->context, "residual_mass", pion.residual_mass);
  }
  for (int number = 0; number < m->params->sources; number++) {
    int site[4];
    find_site(m, number, site);
    out->append_site(out->context, "sites", site);
  }
  out->put_integer(out->context, "iterations", pion.iterations);
  if (pion.has_tail)
    out->put_integer(out->context, "tail_passes", pion.tail_passes);
  return STATUS_OK;
}

const struct measurement_methods PION_MEASUREMENT = {propagator_memory, run};
