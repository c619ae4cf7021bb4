#include "core/formats/field_file.h"

#include "comm/comm.h"
#include "core/fields/site_name.h"
#include "core/formats/npy.h"
#include "core/formats/transfer.h"

#include <float.h>

static struct npy_shape shape_of(enum field_kind kind, int ls, const int lattice[4]) {
  const int x = lattice[0], y = lattice[1], z = lattice[2], t = lattice[3];
  if (kind != FIELD_SPINOR)
    return (struct npy_shape){7, {t, z, y, x, field_site_shape(kind).parts, 3, 3}};
  return ls == LS_4D ? (struct npy_shape){6, {t, z, y, x, 4, 3}}
                     : (struct npy_shape){7, {t, z, y, x, ls, 4, 3}};
}

static struct payload payload_of(enum field_kind kind, int ls, const int lattice[4]) {
  const struct site_shape site = field_site_shape(kind);
  struct payload payload = {.parts = site.parts, .part_reals = ls * site.reals, .precision = 64};
  memcpy(payload.lattice, lattice, sizeof payload.lattice);
  return payload;
}

struct contents {
  enum field_kind kind;
  int ls;
  struct payload payload;
};

static enum status parse_header(const struct file *file, const int lattice[4],
                                struct contents *contents, struct error *error) {
  struct npy_header header;
  TRY(npy_read(file, &header, error));
  const int fifth = header.shape.extent[4];
  const bool may_be_ls = header.shape.axes == 7 && fifth >= 2 && fifth <= MAX_LS && fifth % 2 == 0;
  struct npy_shape shapes[RESIDENT_KIND_COUNT];
  for (int i = 0; i < RESIDENT_KIND_COUNT; i++) {
    const enum field_kind kind = RESIDENT_KINDS[i];
    const int ls = kind == FIELD_SPINOR && may_be_ls ? fifth : LS_4D;
    shapes[i] = shape_of(kind, ls, lattice);
    if (memcmp(&shapes[i], &header.shape, sizeof header.shape) != 0)
      continue;
    *contents = (struct contents){kind, ls, payload_of(kind, ls, lattice)};
    contents->payload.offset = header.offset;
    contents->payload.precision = header.precision;
    contents->payload.big_endian = header.big_endian;
    return payload_check_size(&contents->payload, file, error);
  }
  shapes[0] = shape_of(FIELD_SPINOR, LS_4D, lattice);
  return error_set(
      error, STATUS_INPUT,
      "its shape is %s, and on this lattice a spinor has %s, a matrix %s and a tensor "
      "%s, with t first; a five-dimensional spinor has an even Ls up to %d before the spin",
      npy_shape_text(&header.shape).text, npy_shape_text(&shapes[0]).text,
      npy_shape_text(&shapes[1]).text, npy_shape_text(&shapes[2]).text, MAX_LS);
}

static enum status open_contents(struct file *file, const char *path, const int lattice[4],
                                 struct contents *contents, struct error *error) {
  TRY(transfer_open(file, path, error));
  TRY(ON_RANK_0(parse_header(file, lattice, contents, error), error));
  comm_broadcast(contents, sizeof *contents);
  return STATUS_OK;
}

enum status field_file_kind(const char *path, const int lattice[4], enum field_kind *kind, int *ls,
                            struct error *error) {
  struct file file;
  struct contents contents = {0};
  const enum status status = open_contents(&file, path, lattice, &contents, error);
  *kind = contents.kind;
  *ls = contents.ls;
  return file_close(&file, status, error);
}

struct rules {
  int site_reals, parity;
  bool drop_others;
  double largest;
};

static enum status vet_site(const struct rules *rules, struct point p, double *values,
                            struct error *error) {
  const bool other = rules->parity != BOTH_PARITIES && point_parity(p) != rules->parity;
  for (int i = 0; i < rules->site_reals; i++) {
    if (other && rules->drop_others)
      values[i] = 0;
    if (!(fabs(values[i]) <= rules->largest))
      return error_set(error, STATUS_INPUT, "a value is %s",
                       isfinite(values[i]) ? "too large for 32 bits" : "not finite");
    if (other && values[i] != 0)
      return error_set(error, STATUS_INPUT,
                       "a value is not zero, but the field that it replaces has only the other "
                       "parity; give \"parity\" to say which sites to keep");
  }
  return STATUS_OK;
}

static enum status vet_piece(const void *context, const struct box *piece, double *array,
                             struct error *error) {
  const struct rules *rules = context;
  for (int i = 0; i < box_sites(piece); i++, array += rules->site_reals) {
    const struct point p = box_point(piece, i);
    if (vet_site(rules, p, array, error) != STATUS_OK)
      return error_prefix(error, STATUS_INPUT, "site %s",
                          site_name(piece->period, point_position(p, piece->period)).text);
  }
  return STATUS_OK;
}

enum status field_file_read(struct resident *resident, const char *path, int parity,
                            bool drop_others, struct error *error) {
  struct file file;
  struct contents contents = {0};
  enum status status =
      open_contents(&file, path, resident->halves->lattice->geometry.global, &contents, error);
  if (status == STATUS_OK &&
      (contents.kind != resident->type.kind || contents.ls != resident->type.ls))
    status = error_set(error, STATUS_INPUT, "it changed while it was being read");
  const struct rules rules = {contents.payload.parts * contents.payload.part_reals, parity,
                              drop_others,
                              resident->type.precision == PRECISION_64 ? DBL_MAX : FLT_MAX};
  struct transfer transfer = {&file,     &contents.payload, resident->halves, resident->half_count,
                              vet_piece, .context = &rules};
  if (status == STATUS_OK)
    status = transfer_read(&transfer, error);
  return file_close(&file, status, error);
}

enum status field_file_write(const struct resident *resident, const char *path,
                             struct error *error) {
  const int *lattice = resident->halves->lattice->geometry.global;
  const struct npy_shape shape = shape_of(resident->type.kind, resident->type.ls, lattice);
  struct frame frame;
  npy_print(&shape, &frame);
  struct payload payload = payload_of(resident->type.kind, resident->type.ls, lattice);
  payload.offset = (int64_t)frame.head_bytes;
  struct file file;
  struct transfer transfer = {&file, &payload, resident->halves,
                              .half_count = resident->half_count};
  enum status status = transfer_create(&file, path, &payload, error);
  if (status == STATUS_OK)
    status = transfer_write(&transfer, error);
  if (status == STATUS_OK)
    status = transfer_publish(&transfer, &file, &frame, error);
  return file_close(&file, status, error);
}
