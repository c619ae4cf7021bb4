#include "core/formats/host_observables.h"

#include "core/model/defect.h"
#include "kernels/geometry.h"

#define PRECISION 64
#include "kernels/math/defect.h"
#include "kernels/math/link_hash.h"
#include "kernels/math/traces.h"

/* The array is a field as the CPU back end lays it out. */
static struct view view_of(const struct box *box, double *links) {
  return (struct view){links, box_sites(box), 4, MATRIX_REALS / CHUNK_DOUBLES};
}

static bool is_last_slice(const struct box *box, struct point p) {
  return p.x[TIME_AXIS] == box->period[TIME_AXIS] - 1;
}

static void check_site(struct host_observables *sums, const struct box *box, struct view links,
                       struct point p) {
  for (int mu = 0; mu < 4; mu++) {
    const struct link_flaw flaw =
        link_flaw_of(matrix_load(links, box_index(box, p), mu),
                     4 * (double)point_position(p, box->period) + mu, SU3_TOLERANCE);
    sums->su3_distance = flaw.distance > sums->su3_distance ? flaw.distance : sums->su3_distance;
    sums->defect_code = flaw.code > sums->defect_code ? flaw.code : sums->defect_code;
  }
}

void host_check_links(struct host_observables *sums, const struct box *piece, const struct box *box,
                      double *links, bool project) {
  const struct view view = view_of(box, links);
  for (int i = 0; i < box_sites(piece); i++)
    check_site(sums, box, view, box_point(piece, i));
  for (int link = 0; link < 4 * view.sites && project; link++)
    if (!sums->open || link % 4 != TIME_AXIS || !is_last_slice(box, box_point(box, link / 4)))
      matrix_store(su3_project(matrix_load(view, link / 4, link % 4)), view, link / 4, link % 4);
  for (int i = 0; i < box_sites(piece); i++) {
    const struct point p = box_point(piece, i);
    for (int mu = 0; mu < 4; mu++)
      sums->checksum += link_hash(matrix_load(view, box_index(box, p), mu), mu,
                                  (uint64_t)point_position(p, box->period));
  }
}

static struct corner corner_at(const struct box *box, double *links, struct point p, bool rounded) {
  struct corner corner = {view_of(box, links), box_index(box, p), .rounded = rounded};
  for (int mu = 0; mu < 4; mu++)
    corner.ahead[mu] = box_index(box, box_step_forward(box, p, mu));
  return corner;
}

void host_measure(struct host_observables *sums, const struct box *piece, const struct box *box,
                  double *links) {
  for (int i = 0; i < box_sites(piece); i++) {
    const struct point p = box_point(piece, i);
    struct corner corner = corner_at(box, links, p, sums->rounded);
    corner.open = sums->open && is_last_slice(box, p);
    const struct corner_traces traces = corner_traces(&corner);
    sum_add(sums->plaquettes, traces.plaquettes);
    sum_add(sums->traces, traces.links);
    if (corner.open || (sums->open && p.x[TIME_AXIS] == 0))
      for (int mu = 0; mu < TIME_AXIS; mu++)
        sum_add(sums->within_boundary, corner_plaquette(&corner, mu, (mu + 1) % TIME_AXIS));
  }
}

double host_plaquette_at(const struct box *box, double *links, struct point p, int mu, int nu) {
  const struct corner corner = corner_at(box, links, p, false);
  return corner_plaquette(&corner, mu, nu) / 3;
}

double host_plaquette(const struct host_observables *sums, const int lattice[4]) {
  return sum_value(sums->plaquettes) / (3 * PLANES * (double)extents_volume(lattice));
}

double host_chain_plaquette(const struct host_observables *sums, const int lattice[4]) {
  const int64_t volume = extents_volume(lattice), slice = volume / lattice[TIME_AXIS];
  return (sum_value(sums->plaquettes) - sum_value(sums->within_boundary) / 2) /
         (3 * PLANES * (double)(volume - sums->open * slice));
}

double host_link_trace(const struct host_observables *sums, const int lattice[4]) {
  return sum_value(sums->traces) / (3 * 4 * (double)extents_volume(lattice));
}
