#include "core/fields/slice.h"

#include "kernels/device.h"
#include "kernels/launch.h"

static struct launch over_slice(const struct lattice *lattice) {
  return (struct launch){.geometry = &lattice->geometry,
                         .items = lattice->geometry.stride[TIME_AXIS]};
}

void slice_init(struct slice *slice, struct arena *arena, const struct lattice *lattice) {
  const size_t bytes = (size_t)over_slice(lattice).items * SITE_LINK_REALS * sizeof(double);
  arena_reserve(arena, &slice->device, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &slice->host, MEMORY_STAGING, bytes);
}

double *slice_array(const struct slice *slice) {
  return slice->host.data;
}

void slice_upload(struct slice *slice, struct field *links, int t) {
  device_upload(slice->device.data, slice->host.data, slice->host.bytes);
  kernel_slice_copy(over_slice(links->lattice),
                    &(struct slice_copy_args){field_write(links), slice->device.data, t, true});
}

void slice_download(struct slice *slice, const struct field *links, int t) {
  kernel_slice_copy(over_slice(links->lattice),
                    &(struct slice_copy_args){field_read(links), slice->device.data, t, false});
  device_download(slice->host.data, slice->device.data, slice->host.bytes);
}
