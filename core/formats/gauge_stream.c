#include "core/formats/gauge_stream.h"

#include "core/formats/host_observables.h"
#include "core/formats/layout.h"
#include "core/model/defect.h"
#include "core/model/label.h"

#include <stdlib.h>

struct stream {
  struct gauge_file_info *info;
  struct payload_io in;
  struct payload_io *out; /* or NULL */
  bool out_failed;
  struct host_observables source;
  struct host_observables written; /* of the new file, if that is rounded to 32 bits */
};

static enum status pass_piece(struct stream *stream, const struct box *piece, const struct box *box,
                              double *links, struct error *error) {
  TRY(payload_read(&stream->in, piece, box, links, error));
  host_check_links(&stream->source, piece, box, links, stream->info->reunitarised);
  host_measure(&stream->source, piece, box, links);
  if (stream->written.rounded)
    host_measure(&stream->written, piece, box, links);
  const enum status status =
      stream->out ? payload_write(stream->out, piece, box, links, error) : STATUS_OK;
  stream->out_failed = status != STATUS_OK;
  return status;
}

static enum status pass_pieces(struct stream *stream, struct error *error) {
  const enum site_order order = (stream->out ? stream->out : &stream->in)->payload->order;
  const int before = stream->out ? order_margin(order) : 0;
  const struct box lattice = box_of_lattice(stream->in.payload->lattice);
  struct box piece = piece_first(&lattice, order), box = box_widened(piece, before, 1);
  double *links = malloc((size_t)box_sites(&box) * 4 * MATRIX_REALS * sizeof *links);
  if (!links)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  enum status status;
  do {
    box = box_widened(piece, before, 1);
    status = pass_piece(stream, &piece, &box, links, error);
  } while (status == STATUS_OK && piece_next(&lattice, order, &piece));
  free(links);
  return status;
}

/* Reads and checks the whole file. The stream's `info` must have the header already. */
static enum status pass(struct stream *stream, const struct file *file, bool ignore_plaquette,
                        struct error *error) {
  struct gauge_file_info *info = stream->info;
  const int *lattice = info->header.payload.lattice;
  /* From 32 bits to 32, projecting would only trade one rounding for another. */
  info->reunitarised = info->header.payload.precision == 32 &&
                       !(stream->out && stream->out->payload->precision == 32);
  stream->source.open = stream->written.open = info->header.payload.open;
  stream->in = payload_begin(file, &info->header.payload);
  const enum status status = pass_pieces(stream, error);
  const struct checksum computed = payload_end(&stream->in);
  TRY(status);
  TRY(info_check_checksum(info, computed, error));
  info->su3_distance = stream->source.su3_distance;
  TRY(defect_judge(info->su3_distance, stream->source.defect_code, SU3_TOLERANCE, lattice, error));
  info->plaquette = host_plaquette(&stream->source, lattice);
  info->chain_plaquette = host_chain_plaquette(&stream->source, lattice);
  info->link_trace = host_link_trace(&stream->source, lattice);
  info->has_links_checksum = true;
  info->links_checksum = stream->source.checksum;
  return info_check_stated(info, ignore_plaquette, error);
}

/* All attempts at reading one source share this state. */
struct streaming {
  const struct gauge_source *source;
  struct file file;
  /* Only a conversion has these. */
  const struct conversion *conversion;
  struct gauge_file_info *copy_info;
  bool copy_failed; /* the message names the new file, and not the source */
};

static enum status check_lattice(const struct streaming *streaming,
                                 const struct gauge_header *header, struct error *error) {
  const int *lattice = streaming->source->lattice;
  return lattice[0] ? info_check_lattice(header, lattice, false, error) : STATUS_OK;
}

static enum status read_source(struct streaming *streaming, layout_attempt *attempt,
                               struct gauge_file_info *info, struct error *error) {
  const struct gauge_source *source = streaming->source;
  struct readings readings;
  enum status status = file_open(&streaming->file, source->path, error);
  if (status == STATUS_OK)
    status = layout_read(&streaming->file, source->lattice[0] ? source->lattice : NULL, &readings,
                         error);
  if (status == STATUS_OK)
    status = layout_try(&readings, attempt, streaming, source->ignore_plaquette, info, error);
  file_close(&streaming->file, streaming->copy_failed ? STATUS_OK : status, error);
  return status;
}

static enum status verify(void *context, bool ignore_plaquette, struct gauge_file_info *info,
                          struct error *error) {
  const struct streaming *streaming = context;
  TRY(check_lattice(streaming, &info->header, error));
  return pass(&(struct stream){.info = info}, &streaming->file, ignore_plaquette, error);
}

enum status gauge_stream_verify(const struct gauge_source *source, struct gauge_file_info *info,
                                struct error *error) {
  return read_source(&(struct streaming){.source = source}, verify, info, error);
}

static struct gauge_write_options completed(struct gauge_write_options options,
                                            const struct gauge_header *old) {
  if (!options.precision)
    options.precision = format_precision(options.format, old->payload.precision);
  options.open = old->payload.open;
  struct gauge_label *label = &options.label;
  /* Another ensemble or trajectory is another logical file. */
  if (!label->lfn[0] && !label->ensemble[0] && label->trajectory < 0)
    memcpy(label->lfn, old->label.lfn, sizeof label->lfn);
  if (!label->ensemble[0])
    memcpy(label->ensemble, old->label.ensemble, sizeof label->ensemble);
  if (label->trajectory < 0)
    label->trajectory = old->label.trajectory;
  if (!label->has_seed)
    label_take_stream(label, &old->label);
  return options;
}

/* `out_failed` tells which file is to blame. */
static enum status write_copy(struct stream *stream, const struct streaming *streaming,
                              struct file *copy, bool ignore_plaquette, struct error *error) {
  const struct conversion *conversion = streaming->conversion;
  struct gauge_file_info *info = streaming->copy_info;
  const struct gauge_header *old = &stream->info->header;
  struct gauge_write_options options = completed(conversion->options, old);
  const struct payload *payload = &info->header.payload;
  stream->out_failed = true;
  if (conversion->options.label.lfn[0])
    TRY(lfn_expand(&options.label, error));
  TRY(header_plan(&options, old->payload.lattice, &info->header, error));
  /* From 32 bits to 32, only the old header knows the links before their rounding. */
  const bool handed_on = old->payload.precision == 32 && payload->precision == 32;
  if (handed_on && !old->has_links_checksum)
    header_omit_links_checksum(&info->header);
  TRY(file_create(copy, conversion->to, payload_end_offset(payload), error));
  stream->out_failed = false;
  struct payload_io out = payload_begin(copy, payload);
  stream->out = &out;
  stream->written.rounded = payload->precision == 32;
  const enum status status = pass(stream, &streaming->file, ignore_plaquette, error);
  stream->out = NULL;
  payload_end(&out);
  TRY(status);
  stream->out_failed = true;
  const struct host_observables *written =
      stream->written.rounded ? &stream->written : &stream->source;
  info->plaquette = host_plaquette(written, payload->lattice);
  info->link_trace = host_link_trace(written, payload->lattice);
  info->has_links_checksum = !handed_on || old->has_links_checksum;
  info->links_checksum = handed_on ? old->links_checksum : stream->source.checksum;
  struct frame frame;
  info_frame(info, out.sum, &frame);
  TRY(payload_write_frame(&out, &frame, error));
  return file_commit(copy, payload_end_offset(payload) + (int64_t)frame.tail_bytes, out.digest,
                     error);
}

static enum status convert(void *context, bool ignore_plaquette, struct gauge_file_info *info,
                           struct error *error) {
  struct streaming *streaming = context;
  streaming->copy_failed = false;
  TRY(check_lattice(streaming, &info->header, error));
  *streaming->copy_info = (struct gauge_file_info){0};
  struct file copy = {.descriptor = -1, .path = streaming->conversion->to};
  struct stream stream = {.info = info};
  const enum status status = write_copy(&stream, streaming, &copy, ignore_plaquette, error);
  streaming->copy_failed = stream.out_failed;
  file_close(&copy, stream.out_failed ? status : STATUS_OK, error);
  return status;
}

enum status gauge_stream_convert(const struct conversion *conversion, struct gauge_file_info *from,
                                 struct gauge_file_info *to, struct error *error) {
  struct streaming streaming = {&conversion->from, .conversion = conversion, .copy_info = to};
  return read_source(&streaming, convert, from, error);
}
