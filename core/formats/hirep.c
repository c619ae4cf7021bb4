/* HiRep's format is big-endian. It has the number of colours, the extents t, x, y, z and the
 * plaquette, and then the links in 64 bits. */
#include "core/formats/header.h"

enum { AT_EXTENTS = 4, AT_PLAQUETTE = 20, HEADER_BYTES = 28 };

/* Returns the stated number of colours, with a payload to match, or 0 if this is no such header. */
static int read_layout(const struct file_prefix *prefix, struct payload *payload) {
  const uint32_t colours = word_at(prefix->bytes, true);
  if (colours < 2 || colours > MOST_COLOURS)
    return 0;
  for (size_t mu = 0; mu < 4; mu++) {
    const uint32_t extent = word_at(prefix->bytes + AT_EXTENTS + 4 * ((mu + 1) % 4), true);
    if (extent < 1 || extent > MAX_FILE_EXTENT)
      return 0;
    payload->lattice[mu] = (int)extent;
  }
  payload->offset = HEADER_BYTES;
  payload->part_reals = (int)(2 * colours * colours);
  payload->precision = 64;
  payload->big_endian = true;
  payload->order = ORDER_HIREP;
  return (int)colours;
}

/* An even number of colours could be the first extent of an openQCD file, so the size must fit. */
static bool recognise(const struct file_prefix *prefix) {
  struct payload payload = payload_of_links();
  const int colours = read_layout(prefix, &payload);
  const int64_t site_bytes = 4 * (int64_t)sizeof(double) * payload.part_reals;
  return colours == 3 || (colours > 0 && (prefix->file->bytes - HEADER_BYTES) / site_bytes ==
                                             extents_volume(payload.lattice));
}

static enum status read_header(const struct file_prefix *prefix, struct gauge_header *header,
                               struct error *error) {
  header->format = FORMAT_HIREP;
  const int colours = read_layout(prefix, &header->payload);
  if (colours != 3)
    return error_set(error, STATUS_INPUT,
                     "it is a HiRep file with %d colours, and hmcd reads only SU(3)", colours);
  header->plaquette = double_at(prefix->bytes + AT_PLAQUETTE, true);
  if (!isfinite(header->plaquette))
    error_set(&header->stated_fault, STATUS_INPUT,
              "its HiRep header has a plaquette that is not finite");
  return payload_check_size(&header->payload, prefix->file, error);
}

const struct format_module HIREP_MODULE = {.recognise = recognise, .read = read_header};
