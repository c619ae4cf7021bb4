#include "core/fields/staging.h"

#include "kernels/device.h"
#include "kernels/site/transfer.h"

static size_t array_bytes(const struct field *field, int sites) {
  const struct site_shape shape = field_site_shape(field->kind);
  return (size_t)sites * (size_t)(field->multiplicity * shape.parts * shape.reals) * sizeof(double);
}

void staging_init(struct staging *staging, struct arena *arena, struct field *halves,
                  int half_count, int sites) {
  *staging = (struct staging){.halves = halves, .half_count = half_count};
  arena_reserve(arena, &staging->device, MEMORY_DEVICE, array_bytes(halves, sites));
  arena_reserve(arena, &staging->host, MEMORY_STAGING, array_bytes(halves, sites));
}

double *staging_array(const struct staging *staging) {
  return staging->host.data;
}

static void copy_box(const struct staging *staging, const struct box *box, bool into_field,
                     const struct box *odd_ends) {
  for (int i = 0; i < staging->half_count; i++) {
    const struct field *half = &staging->halves[i];
    struct launch launch = over_field(half);
    launch.items = box_sites(box);
    const enum box_contents contents = half->kind == FIELD_SPINOR     ? BOX_SPINORS
                                       : half->kind == FIELD_COLOUR   ? BOX_COLOURS
                                       : half->kind == FIELD_COARSE   ? BOX_COARSE
                                       : half->kind == FIELD_MOMENTUM ? BOX_MOMENTA
                                                                      : BOX_MATRICES;
    LAUNCH(box_copy, launch, .field = field_read(half), .contents = contents,
           .parity = half->parity, .multiplicity = half->multiplicity, .box = *box,
           .array = staging->device.data, .into_field = into_field, .some_links = odd_ends != NULL,
           .odd_ends = odd_ends ? *odd_ends : *box);
  }
}

void staging_upload_links(struct staging *staging, const struct box *box,
                          const struct box *odd_ends) {
  device_upload(staging->device.data, staging->host.data,
                array_bytes(staging->halves, box_sites(box)));
  copy_box(staging, box, true, odd_ends);
}

void staging_upload(struct staging *staging, const struct box *box) {
  staging_upload_links(staging, box, NULL);
}

void staging_download(struct staging *staging, const struct box *box) {
  const size_t bytes = array_bytes(staging->halves, box_sites(box));
  if (kind_has_parity(staging->halves->kind) && staging->half_count == 1)
    device_zero(staging->device.data, bytes);
  copy_box(staging, box, false, NULL);
  device_download(staging->host.data, staging->device.data, bytes);
}
