#include "core/formats/payload.h"

#include "comm/comm.h"
#include "core/fields/slice.h"

#include <endian.h>

/* The third row of a link is computed on the host by the kernels' own formula. */
#define PRECISION 64
#include "kernels/math/matrix.h"

struct transfer {
  const struct shared_file *file;
  const struct payload *payload;
  const struct geometry *geometry;
  struct slice slice;
  struct buffer stored; /* a slice as the file has it */
  uint32_t word_sum;
};

static size_t link_bytes(const struct payload *payload) {
  return (size_t)payload->rows * 6 * (size_t)payload->precision / 8;
}

static size_t site_bytes(const struct payload *payload) {
  return 4 * link_bytes(payload);
}

int64_t payload_bytes(const struct payload *payload) {
  const int *extents = payload->lattice;
  return (int64_t)site_bytes(payload) * extents[0] * extents[1] * extents[2] * extents[3];
}

static uint32_t word_at(const struct payload *payload, const unsigned char *bytes) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return payload->big_endian ? be32toh(word) : le32toh(word);
}

static double decode_real(const struct payload *payload, const unsigned char *bytes) {
  if (payload->precision == 32) {
    const uint32_t word = word_at(payload, bytes);
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
  }
  uint64_t bits;
  memcpy(&bits, bytes, sizeof bits);
  bits = payload->big_endian ? be64toh(bits) : le64toh(bits);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void encode_real(const struct payload *payload, double value, unsigned char *bytes) {
  if (payload->precision == 32) {
    const float narrow = (float)value;
    uint32_t word;
    memcpy(&word, &narrow, sizeof word);
    word = payload->big_endian ? htobe32(word) : htole32(word);
    memcpy(bytes, &word, sizeof word);
    return;
  }
  const uint64_t bits = payload->big_endian ? htobe64(bits_of(value)) : htole64(bits_of(value));
  memcpy(bytes, &bits, sizeof bits);
}

void payload_decode_link(const struct payload *payload, const unsigned char *bytes,
                         double link[MATRIX_REALS]) {
  for (int i = 0; i < 6 * payload->rows; i++, bytes += payload->precision / 8)
    link[i] = decode_real(payload, bytes);
  if (payload->rows == 2) {
    const matrix u = su3_complete(matrix_from_reals(link, 2));
    for (int column = 0; column < 3; column++)
      c_put(link, 6 + column, u.e[2][column]);
  }
}

static void encode_link(const struct payload *payload, const double link[MATRIX_REALS],
                        unsigned char *bytes) {
  for (int i = 0; i < 6 * payload->rows; i++, bytes += payload->precision / 8)
    encode_real(payload, link[i], bytes);
}

static void convert_slice(struct transfer *transfer, enum payload_action action) {
  const size_t links = 4 * (size_t)transfer->geometry->stride[TIME_AXIS];
  for (size_t i = 0; i < links; i++) {
    double *link = slice_array(&transfer->slice) + i * MATRIX_REALS;
    unsigned char *bytes =
        (unsigned char *)transfer->stored.data + i * link_bytes(transfer->payload);
    if (action == PAYLOAD_WRITE)
      encode_link(transfer->payload, link, bytes);
    else
      payload_decode_link(transfer->payload, bytes, link);
  }
}

struct file_site {
  int64_t index;
  bool repeated; /* it lies beyond the first tile, so the checksum has it already */
};

static struct file_site locate(const struct transfer *transfer, int t, int site) {
  const struct geometry *g = transfer->geometry;
  struct file_site place = {0, false};
  for (int mu = 3; mu >= 0; mu--) {
    const int extent = transfer->payload->lattice[mu];
    const int x = g->origin[mu] + (mu == TIME_AXIS ? t : site / g->stride[mu] % g->local[mu]);
    place.index = place.index * extent + x % extent;
    place.repeated |= x >= extent;
  }
  return place;
}

/* In runs of sites that follow each other in the file too. */
static enum status move_slice(struct transfer *transfer, int t, enum payload_action action,
                              struct error *error) {
  const struct payload *payload = transfer->payload;
  const int sites = transfer->geometry->stride[TIME_AXIS];
  for (int first = 0, end; first < sites; first = end) {
    const struct file_site start = locate(transfer, t, first);
    for (end = first + 1; end < sites; end++) {
      const struct file_site next = locate(transfer, t, end);
      if (next.index != start.index + (end - first) || next.repeated != start.repeated)
        break;
    }
    unsigned char *data =
        (unsigned char *)transfer->stored.data + (size_t)first * site_bytes(payload);
    const size_t bytes = (size_t)(end - first) * site_bytes(payload);
    const int64_t offset = payload->offset + start.index * (int64_t)site_bytes(payload);
    TRY(action == PAYLOAD_WRITE ? file_write(transfer->file, data, bytes, offset, error)
                                : file_read(transfer->file, data, bytes, offset, error));
    uint32_t sum = 0;
    for (size_t i = 0; i < bytes && !start.repeated; i += sizeof sum)
      sum += word_at(payload, data + i);
    transfer->word_sum += sum;
  }
  return STATUS_OK;
}

static enum status move_slices(struct transfer *transfer, enum payload_action action,
                               struct field *links, struct error *error) {
  for (int t = 0; t < transfer->geometry->local[TIME_AXIS]; t++) {
    if (action == PAYLOAD_WRITE) {
      slice_download(&transfer->slice, links, t);
      convert_slice(transfer, action);
    }
    TRY(move_slice(transfer, t, action, error));
    if (action == PAYLOAD_READ) {
      convert_slice(transfer, action);
      slice_upload(&transfer->slice, links, t);
    }
  }
  return STATUS_OK;
}

enum status payload_transfer(const struct shared_file *file, const struct payload *payload,
                             enum payload_action action, struct field *links, uint32_t *word_sum,
                             struct error *error) {
  struct transfer transfer = {file, payload, &links->lattice->geometry, .word_sum = 0};
  struct arena arena = {0};
  slice_init(&transfer.slice, &arena, links->lattice);
  arena_reserve(&arena, &transfer.stored, MEMORY_STAGING,
                (size_t)transfer.geometry->stride[TIME_AXIS] * site_bytes(payload));
  TRY(arena_commit(&arena, "a time slice of links", error));
  /* Even a rank that fails at once must hold its halo stale, as the others do. */
  if (action == PAYLOAD_READ)
    field_write(links);
  const enum status status = comm_agree(move_slices(&transfer, action, links, error), error);
  arena_release(&arena);
  TRY(status);
  int64_t sum = transfer.word_sum;
  comm_sum(&sum, 1);
  *word_sum = (uint32_t)sum;
  return devices_status(error);
}
