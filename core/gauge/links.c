#include "core/gauge/links.h"

#include "core/model/defect.h"
#include "kernels/site/links.h"

void links_init(struct field *links, struct arena *arena, struct lattice *lattice) {
  field_init(links, arena, lattice, FIELD_MATRIX, PRECISION_64);
}

static void set_links(struct field *links, enum link_setting setting, uint64_t seed) {
  const struct noise noise = noise_for(seed, 0, NOISE_HOT_START, 0, 0);
  LAUNCH(links_set, over_sites(links->lattice, 4), field_write(links), setting, noise);
  field_mark_su3(links);
}

void links_set_cold(struct field *links) {
  set_links(links, LINKS_COLD, 0);
}

void links_set_hot(struct field *links, uint64_t seed) {
  set_links(links, LINKS_HOT, seed);
}

void links_project(struct field *links) {
  set_links(links, LINKS_PROJECTED, 0);
}

void links_clear_missing(struct field *links) {
  if (links->lattice->geometry.open)
    set_links(links, LINKS_KEPT, 0);
}

static void update(struct field *out, struct field *in, struct field *momentum, double dt,
                   double boundary_dt) {
  const bool su3 = field_is_su3(in);
  LAUNCH(link_update, over_sites(out->lattice, 4), field_write(out), field_read(in),
         field_read(momentum), dt, boundary_dt);
  if (su3)
    field_mark_su3(out);
}

void links_update(struct field *out, struct field *in, struct field *momentum, double dt) {
  update(out, in, momentum, dt, dt);
}

void links_flow(struct field *links, struct field *generator, double dt) {
  update(links, links, generator, dt, 2 * dt);
}

void links_apply(struct field *force, struct field *links) {
  LAUNCH(apply_u, over_sites(force->lattice, 4), field_write(force), field_read_su3(links));
}

enum status links_validate(struct field *links, double tolerance, double *distance,
                           struct error *error) {
  struct lattice *lattice = links->lattice;
  const struct totals totals = TOTALS(links_defect, lattice, 4, field_read(links), tolerance);
  *distance = totals.max[0];
  TRY(devices_status(error));
  TRY(defect_judge(*distance, totals.max[1], tolerance, lattice->geometry.global, error));
  if (*distance <= SU3_TOLERANCE)
    field_mark_su3(links);
  return STATUS_OK;
}

double links_distance(struct field *a, struct field *b) {
  return sqrt(TOTALS(links_distance, a->lattice, 4, field_read(a), field_read(b)).max[0]);
}
