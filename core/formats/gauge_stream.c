#include "core/formats/gauge_stream.h"

#include "core/formats/layout.h"
#include "core/formats/survey.h"
#include "core/gauge/defect.h"
#include "kernels/view.h"

#include <stdlib.h>

struct stream {
  struct gauge_file_info *info;
  struct payload_io in;
  struct payload_io *out; /* or NULL */
  bool out_failed;
  struct survey survey;
  struct survey written; /* of the new file, if that is rounded to 32 bits */
};

static enum status pass_piece(struct stream *stream, const struct box *piece, const struct box *box,
                              double *links, struct error *error) {
  TRY(payload_read(&stream->in, piece, box, links, error));
  survey_check(&stream->survey, piece, box, links, stream->info->reunitarised);
  survey_measure(&stream->survey, piece, box, links);
  if (stream->written.rounded)
    survey_measure(&stream->written, piece, box, links);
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

/* For a stream whose `info` has the header. */
static enum status pass(struct stream *stream, const struct file *file, bool ignore_plaquette,
                        struct error *error) {
  struct gauge_file_info *info = stream->info;
  const int *lattice = info->header.payload.lattice;
  /* From 32 bits to 32, projecting would only trade one rounding for another. */
  info->reunitarised = info->header.payload.precision == 32 &&
                       !(stream->out && stream->out->payload->precision == 32);
  stream->in = payload_begin(file, &info->header.payload);
  const enum status status = pass_pieces(stream, error);
  const struct checksum computed = payload_end(&stream->in);
  TRY(status);
  TRY(info_check_checksum(info, computed, error));
  info->su3_distance = stream->survey.su3_distance;
  TRY(defect_judge(info->su3_distance, stream->survey.defect_code, SU3_TOLERANCE, lattice, error));
  info->plaquette = survey_plaquette(&stream->survey, lattice);
  info->link_trace = survey_link_trace(&stream->survey, lattice);
  return info_check_stated(info, ignore_plaquette, error);
}

static enum status open_source(struct file *file, const struct gauge_source *source,
                               struct gauge_file_info *info, struct error *error) {
  *info = (struct gauge_file_info){0};
  const int *lattice = source->lattice[0] ? source->lattice : NULL;
  TRY(file_open(file, source->path, error));
  TRY(layout_read(file, lattice, &info->header, error));
  return lattice ? info_check_lattice(&info->header, lattice, false, error) : STATUS_OK;
}

enum status gauge_stream_verify(const struct gauge_source *source, struct gauge_file_info *info,
                                struct error *error) {
  struct file file;
  enum status status = open_source(&file, source, info, error);
  if (status == STATUS_OK)
    status = pass(&(struct stream){.info = info}, &file, source->ignore_plaquette, error);
  return file_close(&file, status, error);
}

static struct gauge_write_options completed(struct gauge_write_options options,
                                            const struct gauge_header *old) {
  if (!options.precision)
    options.precision = options.format == FORMAT_OPENQCD ? 64 : old->payload.precision;
  struct gauge_label *label = &options.label;
  /* Another ensemble or trajectory is another logical file. */
  if (!label->lfn[0] && !label->ensemble[0] && label->trajectory < 0)
    memcpy(label->lfn, old->label.lfn, sizeof label->lfn);
  if (!label->ensemble[0])
    memcpy(label->ensemble, old->label.ensemble, sizeof label->ensemble);
  if (label->trajectory < 0)
    label->trajectory = old->label.trajectory;
  return options;
}

static enum status publish(struct file *file, struct gauge_file_info *info, struct payload_io *out,
                           struct error *error) {
  struct frame frame;
  info_frame(info, out->sum, &frame);
  TRY(payload_write_frame(out, &frame, error));
  return file_commit(file, payload_end_offset(out->payload) + (int64_t)frame.tail_bytes,
                     out->digest, error);
}

/* `out_failed` tells which file is to blame. */
static enum status write_copy(struct stream *stream, const struct file *source, struct file *copy,
                              const struct conversion *conversion, struct gauge_file_info *info,
                              struct error *error) {
  const struct gauge_header *old = &stream->info->header;
  const struct gauge_write_options options = completed(conversion->options, old);
  const struct payload *payload = &info->header.payload;
  stream->out_failed = true;
  TRY(header_plan(&options, old->payload.lattice, &info->header, error));
  TRY(file_create(copy, conversion->to, payload_end_offset(payload), error));
  stream->out_failed = false;
  struct payload_io out = payload_begin(copy, payload);
  stream->out = &out;
  stream->written.rounded = payload->precision == 32;
  const enum status status = pass(stream, source, conversion->from.ignore_plaquette, error);
  stream->out = NULL;
  payload_end(&out);
  TRY(status);
  stream->out_failed = true;
  const struct survey *written = stream->written.rounded ? &stream->written : &stream->survey;
  info->plaquette = survey_plaquette(written, payload->lattice);
  info->link_trace = survey_link_trace(written, payload->lattice);
  return publish(copy, info, &out, error);
}

enum status gauge_stream_convert(const struct conversion *conversion, struct gauge_file_info *from,
                                 struct gauge_file_info *to, struct error *error) {
  *to = (struct gauge_file_info){0};
  struct file source, copy = {.descriptor = -1, .path = conversion->to};
  struct stream stream = {.info = from};
  enum status status = open_source(&source, &conversion->from, from, error);
  if (status == STATUS_OK)
    status = write_copy(&stream, &source, &copy, conversion, to, error);
  file_close(&copy, stream.out_failed ? status : STATUS_OK, error);
  file_close(&source, stream.out_failed ? STATUS_OK : status, error);
  return status;
}
