#include "core/formats/payload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* The third row of a link is computed on the host by the kernels' own formula. */
#define PRECISION 64
#include "kernels/geometry.h"
#include "kernels/math/matrix.h"

struct payload payload_of_links(void) {
  return (struct payload){.parts = 4, .part_reals = MATRIX_REALS};
}

static int stored_reals(const struct payload *payload) {
  return payload->two_rows ? TWO_ROW_REALS : payload->part_reals;
}

static size_t part_bytes(const struct payload *payload) {
  return (size_t)stored_reals(payload) * (size_t)payload->precision / 8;
}

int64_t payload_bytes(const struct payload *payload) {
  return (int64_t)part_bytes(payload) * payload->parts * extents_volume(payload->lattice);
}

int64_t payload_end_offset(const struct payload *payload) {
  return payload->offset + payload_bytes(payload);
}

enum status payload_check_size(const struct payload *payload, const struct file *file,
                               struct error *error) {
  const int64_t expected = payload_end_offset(payload);
  if (file->bytes == expected)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "it is %s: its size is %" PRId64 " bytes, and its header implies %" PRId64,
                   file->bytes < expected ? "truncated" : "too long", file->bytes, expected);
}

static void decode(const struct payload *payload, const unsigned char *restrict bytes, size_t count,
                   double *restrict reals) {
  const bool big = payload->big_endian;
  for (size_t i = 0; i < count && payload->precision == 32; i++) {
    const uint32_t word = word_at(bytes + i * sizeof word, big);
    float value;
    memcpy(&value, &word, sizeof value);
    reals[i] = value;
  }
  for (size_t i = 0; i < count && payload->precision == 64; i++)
    reals[i] = double_at(bytes + i * sizeof(double), big);
}

static void encode(const struct payload *payload, const double *restrict reals, size_t count,
                   unsigned char *restrict bytes) {
  const bool big = payload->big_endian;
  for (size_t i = 0; i < count && payload->precision == 32; i++) {
    const float value = (float)reals[i];
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    word = big ? htobe32(word) : htole32(word);
    memcpy(bytes + i * sizeof word, &word, sizeof word);
  }
  for (size_t i = 0; i < count && payload->precision == 64; i++) {
    const uint64_t bits = big ? htobe64(bits_of(reals[i])) : htole64(bits_of(reals[i]));
    memcpy(bytes + i * sizeof bits, &bits, sizeof bits);
  }
}

static bool is_unit_row(const struct payload *payload, const unsigned char *bytes) {
  double row[6] = {0}, norm2 = 0;
  decode(payload, bytes, 6, row);
  for (int i = 0; i < 6; i++)
    norm2 += row[i] * row[i];
  return fabs(norm2 - 1) < 1e-3;
}

void payload_guess_byte_order(struct payload *payload, const struct file *file) {
  unsigned char bytes[6 * sizeof(double)];
  struct error ignored; /* the check of the size will tell */
  if (file_read(file, bytes, sizeof bytes, payload->offset, &ignored) != STATUS_OK ||
      is_unit_row(payload, bytes))
    return;
  struct payload other = *payload;
  other.big_endian = !other.big_endian;
  if (is_unit_row(&other, bytes))
    *payload = other;
}

struct payload_io payload_begin(const struct file *file, const struct payload *payload) {
  return (struct payload_io){file, payload, .to = INT64_MAX, .sum.kind = payload->checksum};
}

struct checksum payload_end(struct payload_io *io) {
  free(io->records);
  return io->sum;
}

static struct box all_records(const struct payload *payload) {
  return order_records(payload->order, box_of_lattice(payload->lattice));
}

size_t payload_record_bytes(const struct payload *payload) {
  return (size_t)(payload_bytes(payload) / extents_volume(all_records(payload).extent));
}

static enum status make_room(struct payload_io *io, const struct box *records,
                             struct error *error) {
  const size_t bytes = (size_t)box_sites(records) * payload_record_bytes(io->payload);
  if (bytes <= io->capacity)
    return STATUS_OK;
  free(io->records);
  io->records = calloc(1, bytes);
  io->capacity = io->records ? bytes : 0;
  return io->records ? STATUS_OK : error_set(error, STATUS_SYSTEM, "out of host memory");
}

static enum status write_bytes(struct payload_io *io, const void *data, size_t bytes,
                               int64_t offset, struct error *error) {
  io->digest += file_digest(data, bytes, offset);
  return file_write(io->file, data, bytes, offset, error);
}

/* Each read or write takes a run of records that are consecutive in the file too. */
static enum status move_records(struct payload_io *io, const struct box *records, bool write,
                                struct error *error) {
  const struct box file = all_records(io->payload);
  const size_t size = payload_record_bytes(io->payload);
  const int count = box_sites(records);
  for (int first = 0, end; first < count; first = end) {
    const int64_t start = point_position(box_point(records, first), file.extent);
    for (end = first + 1; end < count; end++)
      if (point_position(box_point(records, end), file.extent) != start + (end - first))
        break;
    unsigned char *data = io->records + (size_t)first * size;
    const size_t bytes = (size_t)(end - first) * size;
    const int64_t offset = io->payload->offset + start * (int64_t)size;
    const int64_t from = MAX(offset, io->from), to = MIN(offset + (int64_t)bytes, io->to);
    TRY(write ? write_bytes(io, data + (from - offset), (size_t)(to - from), from, error)
              : file_read(io->file, data, bytes, offset, error));
  }
  return STATUS_OK;
}

static void sum_piece(struct payload_io *io, const struct box *piece, const struct box *records) {
  const struct box own = order_records(io->payload->order, *piece), file = all_records(io->payload);
  const size_t size = payload_record_bytes(io->payload);
  for (int i = 0; i < box_sites(&own) && io->sum.kind != CHECKSUM_NONE; i++) {
    const struct point p = box_point(&own, i);
    bool in_first_tile = true;
    for (int mu = 0; mu < 4; mu++)
      in_first_tile &= p.x[mu] < file.extent[mu];
    const int64_t position = point_position(p, file.extent);
    if (in_first_tile && io->payload->offset + position * (int64_t)size >= io->from)
      checksum_add(&io->sum, io->records + (size_t)box_index(records, p) * size, size, position,
                   io->payload->big_endian);
  }
}

static bool leaves_last_slice(const struct payload *payload, struct point site, int mu) {
  return mu == TIME_AXIS && (site.x[mu] + 1) % payload->lattice[mu] == 0;
}

/* Anything but zeros in the place of a missing link becomes a matrix that is not unitary. */
static void restore_missing(const struct payload *payload, double *link) {
  bool zero = true;
  for (int i = 0; i < stored_reals(payload); i++)
    zero &= link[i] == 0;
  for (int i = 0; i < MATRIX_REALS; i++)
    link[i] = zero && i % 8 == 0;
}

static void restore_link(const struct payload *payload, struct point site, int mu, double *link) {
  if (payload->open && leaves_last_slice(payload, site, mu)) {
    restore_missing(payload, link);
    return;
  }
  if (payload->time_signs && leaves_last_slice(payload, site, mu))
    for (int i = 0; i < stored_reals(payload); i++)
      link[i] = -link[i];
  if (payload->two_rows) {
    const matrix u = su3_complete(matrix_from_reals(link, 2));
    for (int column = 0; column < 3; column++)
      c_put(link, 6 + column, u.e[2][column]);
  }
}

/* Fills those entries of the array that the records on the sites of `source` hold. */
static enum status read_from(struct payload_io *io, struct box source, const struct box *piece,
                             const struct box *box, double *array, struct error *error) {
  const struct payload *payload = io->payload;
  const struct box records = order_records(payload->order, source);
  TRY(make_room(io, &records, error));
  TRY(move_records(io, &records, false, error));
  sum_piece(io, piece, &records);
  for (int i = 0; i < box_sites(box); i++) {
    const struct point site = box_point(box, i);
    int slots[PLANES];
    order_slots(payload->order, &records, box, site, payload->parts, slots);
    for (int part = 0; part < payload->parts; part++, array += payload->part_reals) {
      if (slots[part] < 0)
        continue;
      decode(payload, io->records + (size_t)slots[part] * part_bytes(payload),
             stored_reals(payload), array);
      restore_link(payload, site, part, array);
    }
  }
  return STATUS_OK;
}

enum status payload_read(struct payload_io *io, const struct box *piece, const struct box *box,
                         double *array, struct error *error) {
  return read_from(io, box_widened(*box, 0, order_margin(io->payload->order)), piece, box, array,
                   error);
}

enum status payload_read_records(struct payload_io *io, const struct box *piece,
                                 const struct box *box, double *array, struct error *error) {
  return read_from(io, *piece, piece, box, array, error);
}

enum status payload_write(struct payload_io *io, const struct box *piece, const struct box *box,
                          const double *array, struct error *error) {
  const struct payload *payload = io->payload;
  const struct box records = order_records(payload->order, *piece);
  TRY(make_room(io, &records, error));
  for (int i = 0; i < box_sites(box); i++) {
    const struct point site = box_point(box, i);
    int slots[PLANES];
    order_slots(payload->order, &records, box, site, payload->parts, slots);
    for (int part = 0; part < payload->parts; part++, array += payload->part_reals) {
      static const double MISSING[MATRIX_REALS];
      const bool missing = payload->open && leaves_last_slice(payload, site, part);
      if (slots[part] >= 0)
        encode(payload, missing ? MISSING : array, stored_reals(payload),
               io->records + (size_t)slots[part] * part_bytes(payload));
    }
  }
  sum_piece(io, piece, &records);
  TRY(move_records(io, &records, true, error));
  file_start_sync(io->file);
  return STATUS_OK;
}

enum status payload_write_frame(struct payload_io *io, const struct frame *frame,
                                struct error *error) {
  const int64_t end = payload_end_offset(io->payload);
  if (io->from == 0 && io->to > 0)
    TRY(write_bytes(io, frame->head, frame->head_bytes, 0, error));
  if (io->from < end && end <= io->to)
    TRY(write_bytes(io, frame->tail, frame->tail_bytes, end, error));
  return STATUS_OK;
}
