/* openQCD's export format has the extents t, x, y, z and the mean of Re tr P, then the links. */
#include "core/formats/header.h"

enum { AT_PLAQUETTE = 16, HEADER_BYTES = 24 };

static size_t place_of_extent(int mu) {
  return sizeof(uint32_t) * (size_t)((mu + 1) % 4);
}

/* Only one byte order can give extents in range. */
static bool read_extents(const struct file_prefix *prefix, bool big_endian, int lattice[4]) {
  for (int mu = 0; mu < 4; mu++) {
    lattice[mu] = (int)word_at(prefix->bytes + place_of_extent(mu), big_endian);
    if (lattice[mu] < 2 || lattice[mu] > MAX_FILE_EXTENT || lattice[mu] % 2)
      return false;
  }
  return true;
}

static bool recognise(const struct file_prefix *prefix) {
  int lattice[4];
  return read_extents(prefix, false, lattice) || read_extents(prefix, true, lattice);
}

static enum status read_header(const struct file_prefix *prefix, struct gauge_header *header,
                               struct error *error) {
  struct payload *payload = &header->payload;
  header->format = FORMAT_OPENQCD;
  payload->offset = HEADER_BYTES;
  payload->order = ORDER_ODD_SITES;
  payload->big_endian = !read_extents(prefix, false, payload->lattice);
  read_extents(prefix, payload->big_endian, payload->lattice);

  header->plaquette = double_at(prefix->bytes + AT_PLAQUETTE, payload->big_endian) / 3;
  if (!isfinite(header->plaquette))
    error_set(&header->stated_fault, STATUS_INPUT,
              "its openQCD header has a plaquette that is not finite");
  return header_infer_precision(payload, prefix->file, error);
}

/* DDalphaAMG gives the extents as t, z, y, x. */
struct gauge_header header_as_ddalphaamg(struct gauge_header header) {
  int *lattice = header.payload.lattice;
  const int z = lattice[0];
  lattice[0] = lattice[2];
  lattice[2] = z;
  header.format = FORMAT_DDALPHAAMG;
  header.payload.order = ORDER_DDALPHAAMG;
  header.payload.time_signs = false;
  return header;
}

static void print(const struct gauge_header *header, struct frame *frame) {
  for (int mu = 0; mu < 4; mu++) {
    const uint32_t extent = htole32((uint32_t)header->payload.lattice[mu]);
    memcpy(frame->head + place_of_extent(mu), &extent, sizeof extent);
  }
  const uint64_t plaquette = htole64(bits_of(3 * header->plaquette));
  memcpy(frame->head + AT_PLAQUETTE, &plaquette, sizeof plaquette);
  frame->head_bytes = HEADER_BYTES;
}

const struct format_module OPENQCD_MODULE = {recognise, read_header, print,
                                             .order = ORDER_ODD_SITES};
