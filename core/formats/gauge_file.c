#include "core/formats/gauge_file.h"

#include "comm/comm.h"
#include "core/fields/site_name.h"
#include "core/formats/transfer.h"
#include "core/gauge/defect.h"
#include "core/gauge/links.h"
#include "core/measure/gauge.h"

static enum status read_header(const struct file *file, const int lattice[4], bool tile,
                               struct gauge_header *header, struct error *error) {
  TRY(ON_RANK_0(header_read(file, header, error), error));
  comm_broadcast(header, sizeof *header);
  const int *stored = header->payload.lattice;
  for (int mu = 0; mu < 4; mu++)
    if (tile ? lattice[mu] % stored[mu] != 0 : lattice[mu] != stored[mu])
      return error_set(error, STATUS_INPUT, "its lattice %s %s the lattice %s",
                       lattice_name(stored).text,
                       tile ? "cannot tile, since its extents do not divide," : "differs from",
                       lattice_name(lattice).text);
  return STATUS_OK;
}

enum status gauge_file_check(const char *path, const int lattice[4], bool tile,
                             struct error *error) {
  struct file file;
  enum status status = transfer_open(&file, path, error);
  if (status == STATUS_OK)
    status = read_header(&file, lattice, tile, &(struct gauge_header){0}, error);
  return file_close(&file, status, error);
}

static enum status measure(struct field *links, struct gauge_file_info *info, struct error *error) {
  info->plaquette = gauge_plaquette(links);
  info->link_trace = gauge_link_trace(links);
  return devices_status(error);
}

static enum status read_links(const struct file *file, struct field *links,
                              struct gauge_read_options options, struct gauge_file_info *info,
                              struct error *error) {
  TRY(read_header(file, links->lattice->geometry.global, options.tile, &info->header, error));
  struct transfer transfer = {file, &info->header.payload, links, .half_count = 1};
  TRY(transfer_read(&transfer, error));
  TRY(info_check_checksum(info, transfer.total, error));
  TRY(links_validate(links, SU3_TOLERANCE, &info->su3_distance, error));
  info->reunitarised = info->header.payload.precision == 32;
  if (info->reunitarised)
    links_project(links);
  TRY(measure(links, info, error));
  return info_check_stated(info, options.ignore_plaquette, error);
}

enum status gauge_file_read(struct field *links, const char *path,
                            struct gauge_read_options options, struct gauge_file_info *info,
                            struct error *error) {
  *info = (struct gauge_file_info){0};
  struct file file;
  enum status status = transfer_open(&file, path, error);
  if (status == STATUS_OK)
    status = read_links(&file, links, options, info, error);
  return file_close(&file, status, error);
}

static enum status write_links(struct file *file, struct field *links, struct gauge_file_info *info,
                               struct error *error) {
  struct transfer transfer = {file, &info->header.payload, links, .half_count = 1};
  TRY(transfer_write(&transfer, error));
  /* While the disk is busy. A file that could not be read again must not replace one that can. */
  TRY(links_validate(links, SU3_TOLERANCE, &info->su3_distance, error));
  TRY(measure(links, info, error));
  struct frame frame;
  info_frame(info, transfer.total, &frame);
  return transfer_publish(&transfer, file, &frame, error);
}

enum status gauge_file_write(struct field *links, const char *path,
                             const struct gauge_write_options *options,
                             struct gauge_file_info *info, struct error *error) {
  *info = (struct gauge_file_info){0};
  TRY(header_plan(options, links->lattice->geometry.global, &info->header, error));
  struct file file;
  enum status status = transfer_create(&file, path, &info->header.payload, error);
  if (status == STATUS_OK)
    status = write_links(&file, links, info, error);
  return file_close(&file, status, error);
}
