#include "core/gauge/links.h"

#include "core/model/defect.h"
#include "kernels/site/links.h"

static struct launch over_links(const struct field *links) {
  return over_sites(links->lattice, 4);
}

void links_init(struct field *links, struct arena *arena, struct lattice *lattice) {
  field_init(links, arena, lattice, FIELD_MATRIX, PRECISION_64);
}

static void set_links(struct field *links, enum link_setting setting, uint64_t seed) {
  const struct noise noise = noise_for(seed, 0, NOISE_HOT_START, 0, 0);
  kernel_links_set(over_links(links), &(struct links_set_args){field_write(links), setting, noise});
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

void links_update(struct field *out, struct field *in, struct field *momentum, double dt) {
  const bool su3 = field_is_su3(in);
  const struct link_update_args args = {field_write(out), field_read(in), field_read(momentum), dt};
  kernel_link_update(over_links(out), &args);
  if (su3)
    field_mark_su3(out);
}

void links_apply(struct field *force, struct field *links) {
  kernel_apply_u(over_links(force),
                 &(struct apply_u_args){field_write(force), field_read_su3(links)});
}

enum status links_validate(struct field *links, double tolerance, double *distance,
                           struct error *error) {
  struct lattice *lattice = links->lattice;
  kernel_links_defect(tallied(lattice, over_links(links)),
                      &(struct links_defect_args){field_read(links), tolerance});
  const struct totals totals = lattice_totals(lattice);
  *distance = totals.max[0];
  TRY(devices_status(error));
  TRY(defect_judge(*distance, totals.max[1], tolerance, lattice->geometry.global, error));
  if (*distance <= SU3_TOLERANCE)
    field_mark_su3(links);
  return STATUS_OK;
}

double links_distance(struct field *a, struct field *b) {
  kernel_links_distance(tallied(a->lattice, over_links(a)),
                        &(struct links_distance_args){field_read(a), field_read(b)});
  return sqrt(lattice_totals(a->lattice).max[0]);
}
