#include "core/io/field_file.h"

#include "core/formats/npy.h"
#include "core/io/transfer.h"
#include "core/model/site_name.h"

#include <float.h>
#include <stdio.h>

static const int *extents_of(const struct resident_type *type, const int lattice[4]) {
  return type->kind == FIELD_COARSE ? type->lattice : lattice;
}

static struct npy_shape shape_of(struct resident_type type, const int lattice[4]) {
  const int *extents = extents_of(&type, lattice);
  const int x = extents[0], y = extents[1], z = extents[2], t = extents[3];
  if (type.kind == FIELD_COARSE)
    return (struct npy_shape){6, {t, z, y, x, 2, type.ls}};
  if (type.kind == FIELD_COLOUR)
    return (struct npy_shape){5, {t, z, y, x, 3}};
  if (type.kind != FIELD_SPINOR)
    return (struct npy_shape){7, {t, z, y, x, field_site_shape(type.kind).parts, 3, 3}};
  return type.ls == LS_4D ? (struct npy_shape){6, {t, z, y, x, 4, 3}}
                          : (struct npy_shape){7, {t, z, y, x, type.ls, 4, 3}};
}

static struct payload payload_of(struct resident_type type, const int lattice[4]) {
  const struct site_shape site = field_site_shape(type.kind);
  struct payload payload = {
      .parts = site.parts, .part_reals = type.ls * site.reals, .precision = 64};
  memcpy(payload.lattice, extents_of(&type, lattice), sizeof payload.lattice);
  return payload;
}

struct contents {
  struct resident_type type;
  struct payload payload;
};

static enum status refuse_shape(const struct npy_shape *shape, const struct field_shapes *shapes,
                                struct error *error) {
  char coarse[MAX_COARSE_SHAPES * 160] = "";
  for (int i = 0, used = 0; i < shapes->coarse_count; i++)
    used += sprintf(coarse + used, "; a coarse field of level %d has %s", shapes->coarse[i].level,
                    npy_shape_text(shape_of(shapes->coarse[i], shapes->lattice)).text);
  return error_set(
      error, STATUS_INPUT,
      "its shape is %s, and on this lattice a spinor has %s, a matrix %s and a tensor "
      "%s, with t first; a five-dimensional spinor has an even Ls up to %d before the spin, and a "
      "colour vector has no spin%s",
      npy_shape_text(*shape).text,
      npy_shape_text(shape_of((struct resident_type){FIELD_SPINOR, .ls = LS_4D}, shapes->lattice))
          .text,
      npy_shape_text(shape_of((struct resident_type){.kind = FIELD_MATRIX}, shapes->lattice)).text,
      npy_shape_text(shape_of((struct resident_type){.kind = FIELD_TENSOR}, shapes->lattice)).text,
      MAX_LS, coarse);
}

static enum status parse_header(const struct file *file, const struct field_shapes *shapes,
                                struct contents *contents, struct error *error) {
  struct npy_header header;
  TRY(npy_read(file, &header, error));
  struct resident_type types[4 + MAX_LS / 2 + MAX_COARSE_SHAPES] = {{FIELD_SPINOR, .ls = LS_4D},
                                                                    {FIELD_MATRIX, .ls = LS_4D},
                                                                    {FIELD_TENSOR, .ls = LS_4D},
                                                                    {FIELD_COLOUR, .ls = LS_4D}};
  int count = 4;
  for (int ls = 2; ls <= MAX_LS; ls += 2)
    types[count++] = (struct resident_type){FIELD_SPINOR, .ls = ls};
  for (int i = 0; i < shapes->coarse_count; i++)
    types[count++] = shapes->coarse[i];
  for (int i = 0; i < count; i++) {
    const struct resident_type type = types[i];
    const struct npy_shape shape = shape_of(type, shapes->lattice);
    if (memcmp(&shape, &header.shape, sizeof shape) != 0)
      continue;
    *contents = (struct contents){type, payload_of(type, shapes->lattice)};
    contents->payload.offset = header.offset;
    contents->payload.precision = header.precision;
    contents->payload.big_endian = header.big_endian;
    return payload_check_size(&contents->payload, file, error);
  }
  return refuse_shape(&header.shape, shapes, error);
}

static enum status open_contents(struct file *file, const char *path,
                                 const struct field_shapes *shapes, struct contents *contents,
                                 struct error *error) {
  TRY(shared_file_open(file, path, error));
  TRY(ON_RANK_0(parse_header(file, shapes, contents, error), error));
  comm_broadcast(contents, sizeof *contents);
  return STATUS_OK;
}

enum status field_file_type(const char *path, const struct field_shapes *shapes,
                            struct resident_type *type, struct error *error) {
  struct file file;
  struct contents contents = {0};
  const enum status status = open_contents(&file, path, shapes, &contents, error);
  *type = contents.type;
  type->parity = BOTH_PARITIES;
  type->precision = PRECISION_64;
  return file_close(&file, status, error);
}

struct rules {
  int site_reals, parity;
  bool drop_others;
  double largest;
};

static enum status validate_site(const struct rules *rules, struct point p, double *values,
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

static enum status validate_piece(const void *context, const struct box *piece, double *array,
                                  struct error *error) {
  const struct rules *rules = context;
  for (int i = 0; i < box_sites(piece); i++, array += rules->site_reals) {
    const struct point p = box_point(piece, i);
    if (validate_site(rules, p, array, error) != STATUS_OK)
      return error_prefix(error, STATUS_INPUT, "site %s",
                          site_name(piece->period, point_position(p, piece->period)).text);
  }
  return STATUS_OK;
}

enum status field_file_read(struct resident *resident, const char *path, int parity,
                            bool drop_others, struct error *error) {
  struct file file;
  struct contents contents = {0};
  const struct field_shapes shapes = {resident->halves->lattice->geometry.global,
                                      .coarse_count = resident->type.kind == FIELD_COARSE,
                                      .coarse = {resident->type}};
  enum status status = open_contents(&file, path, &shapes, &contents, error);
  if (status == STATUS_OK && !types_alike(contents.type, resident->type))
    status = error_set(error, STATUS_INPUT, "it changed while it was being read");
  const struct rules rules = {contents.payload.parts * contents.payload.part_reals, parity,
                              drop_others,
                              resident->type.precision == PRECISION_64 ? DBL_MAX : FLT_MAX};
  struct transfer transfer = {&file,
                              &contents.payload,
                              resident->halves,
                              .half_count = resident->half_count,
                              .validate = validate_piece,
                              .context = &rules};
  if (status == STATUS_OK)
    status = transfer_read(&transfer, error);
  return file_close(&file, status, error);
}

enum status field_file_write(const struct resident *resident, const char *path,
                             struct error *error) {
  const int *lattice = resident->halves->lattice->geometry.global;
  const struct npy_shape shape = shape_of(resident->type, lattice);
  struct frame frame;
  npy_print(&shape, &frame);
  struct payload payload = payload_of(resident->type, lattice);
  payload.offset = (int64_t)frame.head_bytes;
  struct file file;
  struct transfer transfer = {&file, &payload, resident->halves,
                              .half_count = resident->half_count};
  enum status status = shared_file_create(&file, path, payload_end_offset(&payload), error);
  if (status == STATUS_OK)
    status = transfer_write(&transfer, error);
  if (status == STATUS_OK)
    status = transfer_publish(&transfer, &frame, error);
  return file_close(&file, status, error);
}
