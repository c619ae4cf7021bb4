#include "core/formats/gauge_file.h"

#include "comm/comm.h"
#include "core/formats/nersc.h"
#include "core/gauge/links.h"
#include "core/measure/gauge.h"

#include <inttypes.h>

/* Both leave room for a field that was once held in 32 bits, and for headers with few digits. */
static const double SU3_TOLERANCE = 1e-5, STATED_TOLERANCE = 1e-5;

static enum status finish(struct shared_file *file, enum status status, struct error *error) {
  file_close(file);
  return error_prefix(error, status, "%.400s", file->path);
}

static enum status parse_header(const struct shared_file *file, struct nersc_header *header,
                                struct error *error) {
  char bytes[NERSC_MAX_HEADER_BYTES];
  const size_t count = file->bytes < (int64_t)sizeof bytes ? (size_t)file->bytes : sizeof bytes;
  TRY(file_read(file, bytes, count, 0, error));
  return nersc_parse(bytes, count, header, error);
}

static enum status check_shape(const struct shared_file *file, const struct payload *payload,
                               const int lattice[4], bool tile, struct error *error) {
  const int *stored = payload->lattice;
  for (int mu = 0; mu < 4; mu++)
    if (tile ? lattice[mu] % stored[mu] != 0 : lattice[mu] != stored[mu])
      return error_set(error, STATUS_INPUT, "its lattice %dx%dx%dx%d %s the lattice %dx%dx%dx%d",
                       stored[0], stored[1], stored[2], stored[3],
                       tile ? "cannot tile, since its extents do not divide," : "differs from",
                       lattice[0], lattice[1], lattice[2], lattice[3]);
  const int64_t expected = payload->offset + payload_bytes(payload);
  if (file->bytes != expected)
    return error_set(error, STATUS_INPUT,
                     "it is %s: its size is %" PRId64 " bytes, and its header implies %" PRId64,
                     file->bytes < expected ? "truncated" : "too long", file->bytes, expected);
  return STATUS_OK;
}

static enum status check_stated(const char *name, double stated, double measured,
                                struct error *error) {
  if (isnan(stated) || fabs(stated - measured) <= STATED_TOLERANCE)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "its header states a %s of %.10g, but its links give %.10g",
                   name, stated, measured);
}

static struct gauge_file_info describe(struct field *links, const struct payload *payload,
                                       double su3_distance) {
  struct gauge_file_info info = {
      .format = FORMAT_NERSC, .precision = payload->precision, .su3_distance = su3_distance};
  memcpy(info.lattice, payload->lattice, sizeof info.lattice);
  info.plaquette = gauge_plaquette(links);
  info.link_trace = gauge_link_trace(links);
  return info;
}

static enum status read_header(const struct shared_file *file, const int lattice[4], bool tile,
                               struct nersc_header *header, struct error *error) {
  *header = (struct nersc_header){0};
  TRY(ON_RANK_0(parse_header(file, header, error), error));
  comm_broadcast(header, sizeof *header);
  return check_shape(file, &header->payload, lattice, tile, error);
}

enum status gauge_file_check(const char *path, const int lattice[4], bool tile,
                             struct error *error) {
  struct shared_file file;
  enum status status = file_open(&file, path, error);
  if (status == STATUS_OK)
    status = read_header(&file, lattice, tile, &(struct nersc_header){0}, error);
  return finish(&file, status, error);
}

static enum status read_links(const struct shared_file *file, struct field *links, bool tile,
                              struct gauge_file_info *info, struct error *error) {
  struct nersc_header header;
  TRY(read_header(file, links->lattice->geometry.global, tile, &header, error));

  uint32_t checksum;
  TRY(payload_transfer(file, &header.payload, PAYLOAD_READ, links, &checksum, error));
  if (header.has_checksum && checksum != header.checksum)
    return error_set(error, STATUS_INPUT,
                     "it is damaged: its checksum is %" PRIx32 ", but its header states %" PRIx32,
                     checksum, header.checksum);
  double su3_distance;
  TRY(links_validate(links, SU3_TOLERANCE, &su3_distance, error));
  if (header.payload.precision == 32)
    links_project(links);

  *info = describe(links, &header.payload, su3_distance);
  info->checksum = checksum;
  info->verified = header.has_checksum;
  TRY(devices_status(error));
  TRY(check_stated("plaquette", header.plaquette, info->plaquette, error));
  return check_stated("link trace", header.link_trace, info->link_trace, error);
}

enum status gauge_file_read(struct field *links, const char *path, bool tile,
                            struct gauge_file_info *info, struct error *error) {
  struct shared_file file;
  enum status status = file_open(&file, path, error);
  if (status == STATUS_OK)
    status = read_links(&file, links, tile, info, error);
  return finish(&file, status, error);
}

static enum status write_links(struct shared_file *file, struct field *links,
                               const struct gauge_file_options *options,
                               struct gauge_file_info *info, struct error *error) {
  struct nersc_header header = {
      .payload = {.rows = 3, .precision = options->precision, .big_endian = true}};
  memcpy(header.payload.lattice, links->lattice->geometry.global, sizeof header.payload.lattice);
  /* A file that could not be read again must not replace one that can. */
  double su3_distance;
  TRY(links_validate(links, SU3_TOLERANCE, &su3_distance, error));
  *info = describe(links, &header.payload, su3_distance);
  header.plaquette = info->plaquette;
  header.link_trace = info->link_trace;

  char text[NERSC_MAX_HEADER_BYTES];
  const size_t length = nersc_print(text, &header, options->ensemble, options->trajectory);
  header.payload.offset = (int64_t)length;
  TRY(payload_transfer(file, &header.payload, PAYLOAD_WRITE, links, &header.checksum, error));
  nersc_print(text, &header, options->ensemble, options->trajectory);
  TRY(ON_RANK_0(file_write(file, text, length, 0, error), error));
  TRY(file_sync(file, error));

  TRY(payload_transfer(file, &header.payload, PAYLOAD_SUM, links, &info->checksum, error));
  if (info->checksum != header.checksum)
    return error_set(error, STATUS_SYSTEM, "it does not read back as it was written");
  info->verified = true;
  return file_publish(file, error);
}

enum status gauge_file_write(struct field *links, const char *path,
                             const struct gauge_file_options *options, struct gauge_file_info *info,
                             struct error *error) {
  struct shared_file file;
  enum status status = file_create(&file, path, error);
  if (status == STATUS_OK)
    status = write_links(&file, links, options, info, error);
  return finish(&file, status, error);
}
