#include "core/formats/gauge_info.h"

/* Leaves room for a field that was once held in 32 bits, and for headers with few digits. */
static const double STATED_TOLERANCE = 1e-5;

enum status info_check_checksum(struct gauge_file_info *info, struct checksum computed,
                                struct error *error) {
  struct gauge_header *header = &info->header;
  if (header->has_checksum && !checksum_equal(computed, header->checksum))
    return error_set(error, STATUS_INPUT,
                     "it is damaged: its checksum is %s, but its header states %s",
                     checksum_text(computed).text, checksum_text(header->checksum).text);
  header->checksum = computed;
  return STATUS_OK;
}

static enum status compare(const char *name, double stated, double measured, struct error *error) {
  if (isnan(stated) || fabs(stated - measured) <= STATED_TOLERANCE)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "its header states a %s of %.10g, but its links give %.10g",
                   name, stated, measured);
}

static enum status compare_stated(const struct gauge_file_info *info, struct error *error) {
  *error = info->header.stated_fault;
  if (error->message[0])
    return STATUS_INPUT;
  TRY(compare("plaquette", info->header.plaquette, info->plaquette, error));
  /* The trace may be meant with boundary signs or without; the plaquette does not see them. */
  if (info->header.payload.time_signs)
    return STATUS_OK;
  return compare("link trace", info->header.link_trace, info->link_trace, error);
}

enum status info_check_stated(struct gauge_file_info *info, bool ignore_plaquette,
                              struct error *error) {
  struct error cause;
  info->plaquette_ignored = compare_stated(info, &cause) != STATUS_OK;
  if (!info->plaquette_ignored || ignore_plaquette)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "%.200s; %sif only the header is wrong, \"ignore_plaquette\": true (in hmcctl, "
                   "--ignore-plaquette) overrides it",
                   cause.message,
                   info->header.payload.two_rows
                       ? "two rows that hold boundary signs would do that, and cannot be read; "
                       : "");
}

void info_frame(struct gauge_file_info *info, struct checksum written, struct frame *frame) {
  info->header.checksum = written;
  info->header.plaquette = info->plaquette;
  info->header.link_trace = info->link_trace;
  header_print(&info->header, frame);
}

struct notes info_notes(const struct gauge_file_info *info) {
  struct notes notes = {0};
  if (!info->header.has_checksum)
    error_set(&notes.note[notes.count++], STATUS_OK, "%s, so it is unverified",
              info->header.checksum_unreadable ? "its checksum record cannot be read"
                                               : "it has no checksum");
  if (info->header.payload.time_signs)
    error_set(&notes.note[notes.count++], STATUS_OK,
              "the time links of its last slice have determinant -1: these antiperiodic boundary "
              "signs were removed");
  if (info->reunitarised)
    error_set(&notes.note[notes.count++], STATUS_OK,
              "its 32-bit links, up to %.1e away from SU(3), were reunitarised",
              info->su3_distance);
  struct error cause;
  if (info->plaquette_ignored && compare_stated(info, &cause) != STATUS_OK)
    error_set(&notes.note[notes.count++], STATUS_OK, "%.200s; that was ignored on request",
              cause.message);
  return notes;
}
