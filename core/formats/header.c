#include "core/formats/header.h"

#include "base/text.h"
#include "core/model/label.h"
#include "core/model/site_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define PRECISION 64
#include "kernels/geometry.h"
#include "kernels/math/matrix.h"

/* The formats are tried in this order, which leaves those without a magic number to the last. */
static const struct format_module *const READERS[] = {&ILDG_MODULE,  &MILC_MODULE,    &NERSC_MODULE,
                                                      &HIREP_MODULE, &OPENQCD_MODULE, NULL};

static const struct format_module *const WRITERS[] = {[FORMAT_NERSC] = &NERSC_MODULE,
                                                      [FORMAT_ILDG] = &ILDG_MODULE,
                                                      [FORMAT_OPENQCD] = &OPENQCD_MODULE,
                                                      [FORMAT_MILC] = &MILC_MODULE};

static enum status read_time_link(const struct file *file, const struct payload *payload,
                                  struct point p, matrix *u, struct error *error) {
  struct box site = box_of_lattice(payload->lattice);
  for (int mu = 0; mu < 4; mu++) {
    site.origin[mu] = p.x[mu];
    site.extent[mu] = 1;
  }
  double links[4][MATRIX_REALS];
  struct payload_io io = payload_begin(file, payload);
  const enum status status = payload_read(&io, &site, &site, (double *)links, error);
  payload_end(&io);
  TRY(status);
  *u = matrix_from_reals(links[TIME_AXIS], 3);
  return STATUS_OK;
}

static bool is_zero(matrix u) {
  return matrix_distance2(u, matrix_diagonal(0)) == 0;
}

static bool has_sign(matrix u) {
  return c_norm2(c_add(matrix_determinant(u), c_make(1, 0))) < 1e-6;
}

/* The first and the last link decide. Others that disagree fail the check of determinants. */
enum status header_find_signs(const struct file *file, struct gauge_header *header,
                              struct error *error) {
  struct payload *payload = &header->payload;
  const int *n = payload->lattice;
  matrix first, last;
  payload->open = payload->time_signs = false;
  TRY(read_time_link(file, payload, (struct point){{0, 0, 0, n[3] - 1}}, &first, error));
  TRY(read_time_link(file, payload, (struct point){{n[0] - 1, n[1] - 1, n[2] - 1, n[3] - 1}}, &last,
                     error));
  payload->open = is_zero(first) && is_zero(last);
  payload->time_signs = has_sign(first) && has_sign(last);
  return STATUS_OK;
}

/* Names the kinds of file that people often have in place of a gauge file. */
static enum status refuse_unknown(const struct file_prefix *prefix, struct error *error) {
#define POINTER "a pointer, and the data were not fetched; "
#define PACKED ", so unpack it first"
  static const struct {
    const char *start, *what;
  } OTHERS[] = {{"version https://git-lfs", "a Git LFS file, which is " POINTER "run git lfs pull"},
                {"/annex/objects/", "a git-annex file, which is " POINTER "run git annex get"},
                {"\x1f\x8b", "compressed by gzip" PACKED},
                {"BZh", "compressed by bzip2" PACKED},
                {"\3757zXZ", "compressed by xz" PACKED},
                {"\x28\xb5\x2f\xfd", "compressed by zstd" PACKED},
                {"PK\3\4", "a zip archive" PACKED},
                {"<!DOCTYPE html", "a web page, so its download has probably failed"},
                {"<html", "a web page, so its download has probably failed"},
                {"\x93NUMPY", "a NumPy array, which field.load reads"}};
  for (size_t i = 0; i < sizeof OTHERS / sizeof *OTHERS; i++)
    if (strncasecmp((const char *)prefix->bytes, OTHERS[i].start, strlen(OTHERS[i].start)) == 0)
      return error_set(error, STATUS_INPUT, "it is in no gauge format: it is %s", OTHERS[i].what);
  return error_set(error, STATUS_INPUT,
                   "its format is unknown, or its header damaged or truncated: it does not begin "
                   "as a NERSC, ILDG, SciDAC, MILC, HiRep, openQCD or DDalphaAMG file does");
}

enum status header_read(const struct file *file, const int *lattice, struct gauge_header *header,
                        struct error *error) {
  *header =
      (struct gauge_header){.payload = payload_of_links(), .plaquette = NAN, .link_trace = NAN};
  struct file_prefix prefix = {file, lattice,
                               .count = file->bytes < PREFIX_BYTES ? file->bytes : PREFIX_BYTES};
  if (prefix.count == 0)
    return error_set(error, STATUS_INPUT, "it is empty");
  TRY(file_read(file, prefix.bytes, prefix.count, 0, error));
  for (const struct format_module *const *module = READERS; *module; module++)
    if ((*module)->recognise(&prefix)) {
      TRY((*module)->read(&prefix, header, error));
      header->checksum.kind = header->payload.checksum;
      return header_find_signs(file, header, error);
    }
  return refuse_unknown(&prefix, error);
}

enum status header_infer_precision(struct payload *payload, const struct file *file,
                                   struct error *error) {
  payload->precision = 32;
  const int64_t narrow = payload->offset + payload_bytes(payload),
                wide = narrow + payload_bytes(payload);
  payload->precision = file->bytes == narrow ? 32 : 64;
  if (file->bytes == narrow || file->bytes == wide)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "it is %s: its size is %" PRId64 " bytes, and its header implies %" PRId64
                   " in 64 bits or %" PRId64 " in 32",
                   file->bytes < narrow ? "truncated"
                   : file->bytes > wide ? "too long"
                                        : "truncated or too long",
                   file->bytes, wide, narrow);
}

bool header_is_exact(const struct gauge_header *header) {
  return header->payload.precision == 64 && !header->payload.two_rows;
}

static void place_payload(struct gauge_header *header) {
  struct frame frame;
  header_print(header, &frame);
  header->payload.offset = (int64_t)frame.head_bytes;
}

enum status header_plan(const struct gauge_write_options *options, const int lattice[4],
                        struct gauge_header *header, struct error *error) {
  const struct format_module *module = WRITERS[options->format];
  if (module->order == ORDER_ODD_SITES && (lattice[0] | lattice[1] | lattice[2] | lattice[3]) % 2)
    return error_set(error, STATUS_INPUT, "openqcd needs even extents, and the lattice is %s",
                     lattice_name(lattice).text);
  *header = (struct gauge_header){.format = options->format, .payload = payload_of_links()};
  header->has_checksum = module->checksum != CHECKSUM_NONE;
  header->has_links_checksum = !format_is_bare(options->format);
  struct gauge_label *label = &header->label;
  *label = options->label;
  if (!label->ensemble[0])
    snprintf(label->ensemble, sizeof label->ensemble, "unknown");
  if (!label->lfn[0])
    snprintf(label->lfn, sizeof label->lfn, "lfn://%s/%s.%d", label->ensemble, label->ensemble,
             label->trajectory);

  struct payload *payload = &header->payload;
  memcpy(payload->lattice, lattice, sizeof payload->lattice);
  payload->precision = options->precision;
  payload->open = options->open;
  payload->big_endian = module->big_endian;
  payload->order = module->order;
  payload->checksum = module->checksum;
  place_payload(header);
  return STATUS_OK;
}

void header_omit_links_checksum(struct gauge_header *header) {
  header->has_links_checksum = false;
  place_payload(header);
}

void header_print(const struct gauge_header *header, struct frame *frame) {
  *frame = (struct frame){0};
  WRITERS[header->format]->print(header, frame);
}

void header_read_own(struct gauge_header *header, const char *seed, const char *warmup_left,
                     const char *links_checksum) {
  header->has_links_checksum = text_hex_digits(links_checksum, &header->links_checksum);
  header->label.by_hmcd = true;
  header->label.has_seed = text_uint64(seed, &header->label.seed);
  header->label.warmup = text_int(warmup_left, 0, INT32_MAX, &header->label.warmup_left);
}

void header_read_action(struct gauge_header *header, const char *text, size_t bytes,
                        const char *prefix) {
  const size_t length = strlen(prefix);
  for (struct span rest = {text, text + bytes}, key, value; action_next(&rest, &key, &value);) {
    if ((size_t)span_length(key) < length || memcmp(key.start, prefix, length) != 0)
      continue;
    if (!action_add(header->label.action, (struct span){key.start + length, key.end}, value)) {
      header->label.action[0] = '\0';
      return;
    }
  }
}

int header_digits(double value) {
  return 15 - (signbit(value) != 0);
}
