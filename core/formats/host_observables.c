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

static void check_site(struct survey *survey, const struct box *box, struct view links,
                       struct point p) {
  for (int mu = 0; mu < 4; mu++) {
    const struct link_flaw flaw =
        link_flaw_of(matrix_load(links, box_index(box, p), mu),
                     4 * (double)point_position(p, box->period) + mu, SU3_TOLERANCE);
    survey->su3_distance =
        flaw.distance > survey->su3_distance ? flaw.distance : survey->su3_distance;
    survey->defect_code = flaw.code > survey->defect_code ? flaw.code : survey->defect_code;
  }
}

void survey_check(struct survey *survey, const struct box *piece, const struct box *box,
                  double *links, bool project) {
  const struct view view = view_of(box, links);
  for (int i = 0; i < box_sites(piece); i++)
    check_site(survey, box, view, box_point(piece, i));
  for (int link = 0; link < 4 * view.sites && project; link++)
    matrix_store(su3_project(matrix_load(view, link / 4, link % 4)), view, link / 4, link % 4);
  for (int i = 0; i < box_sites(piece); i++) {
    const struct point p = box_point(piece, i);
    for (int mu = 0; mu < 4; mu++)
      survey->checksum +=
          link_hash(view, box_index(box, p), mu, (uint64_t)point_position(p, box->period));
  }
}

static struct corner corner_at(const struct box *box, double *links, struct point p, bool rounded) {
  struct corner corner = {view_of(box, links), box_index(box, p), .rounded = rounded};
  for (int mu = 0; mu < 4; mu++)
    corner.ahead[mu] = box_index(box, box_step_forward(box, p, mu));
  return corner;
}

void survey_measure(struct survey *survey, const struct box *piece, const struct box *box,
                    double *links) {
  for (int i = 0; i < box_sites(piece); i++) {
    const struct corner corner = corner_at(box, links, box_point(piece, i), survey->rounded);
    const struct corner_traces traces = corner_traces(&corner);
    sum_add(survey->plaquettes, traces.plaquettes);
    sum_add(survey->traces, traces.links);
  }
}

double survey_plaquette_at(const struct box *box, double *links, struct point p, int mu, int nu) {
  const struct corner corner = corner_at(box, links, p, false);
  return corner_plaquette(&corner, mu, nu) / 3;
}

double survey_plaquette(const struct survey *survey, const int lattice[4]) {
  return sum_value(survey->plaquettes) / (3 * PLANES * (double)extents_volume(lattice));
}

double survey_link_trace(const struct survey *survey, const int lattice[4]) {
  return sum_value(survey->traces) / (3 * 4 * (double)extents_volume(lattice));
}
