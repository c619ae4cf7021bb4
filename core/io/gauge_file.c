#include "core/io/gauge_file.h"

#include "core/formats/layout.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/io/transfer.h"
#include "core/model/boundary.h"
#include "core/model/defect.h"

static enum status open_header(struct file *file, const char *path, const int lattice[4], bool open,
                               bool tile, struct readings *readings, struct error *error) {
  TRY(shared_file_open(file, path, error));
  TRY(ON_RANK_0(layout_read(file, lattice, readings, error), error));
  comm_broadcast(readings, sizeof *readings);
  TRY(info_check_lattice(readings->headers, lattice, tile, error));
  return info_check_boundary(readings->headers, lattice, open, error);
}

enum status gauge_file_check(const char *path, const struct ensemble *ensemble, bool tile,
                             struct gauge_header *header, struct error *error) {
  struct file file;
  struct readings readings = {0};
  const enum status status = open_header(&file, path, ensemble->lattice, ensemble_is_open(ensemble),
                                         tile, &readings, error);
  *header = readings.headers[0];
  return file_close(&file, status, error);
}

static enum status measure(struct field *links, bool rounded, struct gauge_file_info *info,
                           struct error *error) {
  info->has_links_checksum = memcmp(info->header.payload.lattice, links->lattice->geometry.global,
                                    sizeof info->header.payload.lattice) == 0;
  if (info->has_links_checksum)
    info->links_checksum = gauge_checksum(links);
  if (rounded || info->header.payload.open) {
    gauge_stored_means(links, rounded, &info->plaquette, &info->link_trace);
  } else {
    info->plaquette = gauge_plaquette(links);
    info->link_trace = gauge_link_trace(links);
  }
  return devices_status(error);
}

struct loading {
  struct file *file;
  struct field *links;
  bool tile;
};

static enum status read_links(void *context, bool ignore_plaquette, struct gauge_file_info *info,
                              struct error *error) {
  const struct loading *loading = context;
  struct field *links = loading->links;
  TRY(info_check_lattice(&info->header, links->lattice->geometry.global, loading->tile, error));
  struct transfer transfer = {loading->file, &info->header.payload, links, .half_count = 1};
  TRY(transfer_read(&transfer, error));
  TRY(info_check_checksum(info, transfer.total, error));
  TRY(links_validate(links, SU3_TOLERANCE, &info->su3_distance, error));
  info->reunitarised = info->header.payload.precision == 32;
  if (info->reunitarised)
    links_project(links);
  TRY(measure(links, false, info, error));
  return info_check_stated(info, ignore_plaquette, error);
}

static enum status read_file(struct file *file, const char *path, struct field *links,
                             struct gauge_read_options options, struct gauge_file_info *info,
                             struct error *error) {
  struct readings readings = {0};
  struct geometry *g = &links->lattice->geometry;
  const bool open = g->open;
  TRY(open_header(file, path, g->global, open, options.tile, &readings, error));
  g->open = readings.headers->payload.open; /* A file is checked with its own boundary. */
  const enum status status =
      layout_try(&readings, read_links, &(struct loading){file, links, options.tile},
                 options.ignore_plaquette, info, error);
  info->opened = open && !g->open;
  g->open = open;
  if (status == STATUS_OK && info->opened)
    links_clear_missing(links);
  struct error disagreement;
  if (status == STATUS_INPUT && shared_file_compare(file, &disagreement) != STATUS_OK)
    return error_set(error, STATUS_SYSTEM, "%s", disagreement.message);
  return status;
}

enum status gauge_file_read(struct field *links, const char *path,
                            struct gauge_read_options options, struct gauge_file_info *info,
                            struct error *error) {
  *info = (struct gauge_file_info){0};
  struct file file;
  return file_close(&file, read_file(&file, path, links, options, info, error), error);
}

static enum status write_links(struct file *file, const char *path, struct field *links,
                               struct gauge_file_info *info, struct error *error) {
  TRY(shared_file_create(file, path, payload_end_offset(&info->header.payload), error));
  struct transfer transfer = {file, &info->header.payload, links, .half_count = 1};
  TRY(transfer_write(&transfer, error));
  /* These checks run while the disk is busy. An unreadable file must not replace a good one. */
  TRY(links_validate(links, SU3_TOLERANCE, &info->su3_distance, error));
  TRY(measure(links, info->header.payload.precision == 32, info, error));
  struct frame frame;
  info_frame(info, transfer.total, &frame);
  return transfer_publish(&transfer, &frame, error);
}

enum status gauge_file_write(struct field *links, const char *path,
                             const struct gauge_write_options *options,
                             struct gauge_file_info *info, struct error *error) {
  *info = (struct gauge_file_info){0};
  struct gauge_write_options own = *options;
  own.open = links->lattice->geometry.open;
  TRY(header_plan(&own, links->lattice->geometry.global, &info->header, error));
  struct file file;
  return file_close(&file, write_links(&file, path, links, info, error), error);
}
