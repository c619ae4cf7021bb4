#include "core/formats/gauge_info.h"

#include "core/model/site_name.h"
#include "kernels/geometry.h"

#include <inttypes.h>

/* This tolerance allows for a field that was once in 32 bits, and for headers with few digits. */
static const double STATED_TOLERANCE = 1e-5;

enum status info_check_checksum(struct gauge_file_info *info, struct checksum computed,
                                struct error *error) {
  struct gauge_header *header = &info->header;
  if (header->checksum_may_be_placeholder)
    header->has_checksum = checksum_equal(computed, header->checksum);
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

/* Unlike a sum of words, the links' checksum sees numbers that have changed places. */
static enum status compare_links(const struct gauge_file_info *info, struct error *error) {
  const struct gauge_header *header = &info->header;
  if (!header->has_links_checksum || !info->has_links_checksum || !header_is_exact(header) ||
      header->links_checksum == info->links_checksum)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "its header states the links' checksum %016" PRIx64
                   ", but they give %016" PRIx64,
                   header->links_checksum, info->links_checksum);
}

static enum status compare_stated(const struct gauge_file_info *info, struct error *error) {
  *error = info->header.stated_fault;
  if (error->message[0])
    return STATUS_INPUT;
  TRY(compare("plaquette", info->header.plaquette, info->plaquette, error));
  /* The trace may be meant with boundary signs or without; the plaquette does not see them. */
  if (!info->header.payload.time_signs)
    TRY(compare("link trace", info->header.link_trace, info->link_trace, error));
  return compare_links(info, error);
}

/* Returns whether the links look random although the header states a much larger plaquette, which
 * another normalisation does not explain. */
static bool is_out_of_order(const struct gauge_file_info *info) {
  const double stated = info->header.plaquette, measured = info->plaquette, least_gap = 0.05;
  return info->header.disordered && stated - measured > least_gap &&
         fabs(stated / 3 - measured) > STATED_TOLERANCE;
}

enum status info_check_stated(struct gauge_file_info *info, bool ignore_plaquette,
                              struct error *error) {
  struct error cause;
  info->plaquette_ignored = compare_stated(info, &cause) != STATUS_OK;
  if (info->plaquette_ignored && is_out_of_order(info))
    return error_set(error, STATUS_INPUT,
                     "%.200s; neighbouring links are unrelated, so they are out of order: the file "
                     "has other extents or a layout that hmcd does not know",
                     cause.message);
  if (!info->plaquette_ignored || ignore_plaquette)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "%.200s; if only the header is wrong, \"ignore_plaquette\": true (in hmcctl, "
                   "--ignore-plaquette) overrides it",
                   cause.message);
}

enum status info_check_lattice(const struct gauge_header *header, const int lattice[4], bool tile,
                               struct error *error) {
  const int *stored = header->payload.lattice;
  for (int mu = 0; mu < 4; mu++)
    if (tile ? lattice[mu] % stored[mu] != 0 : lattice[mu] != stored[mu])
      return error_set(error, STATUS_INPUT, "its lattice %s %s the lattice %s",
                       lattice_name(stored).text,
                       tile ? "cannot tile, since its extents do not divide," : "differs from",
                       lattice_name(lattice).text);
  return STATUS_OK;
}

enum status info_check_boundary(const struct gauge_header *header, const int lattice[4], bool open,
                                struct error *error) {
  if (header->payload.open && !open)
    return error_set(error, STATUS_INPUT,
                     "it has open boundaries, since the time links of its last slice are zero, but "
                     "the ensemble is periodic");
  if (header->payload.open && header->payload.lattice[TIME_AXIS] != lattice[TIME_AXIS])
    return error_set(error, STATUS_INPUT, "it has open boundaries, so it cannot tile in time");
  return STATUS_OK;
}

void info_frame(struct gauge_file_info *info, struct checksum written, struct frame *frame) {
  info->header.checksum = written;
  info->header.plaquette = info->plaquette;
  info->header.link_trace = info->link_trace;
  info->header.links_checksum = info->links_checksum;
  header_print(&info->header, frame);
}

bool info_history_checksum(const struct gauge_file_info *info, uint64_t *checksum) {
  const bool exact = header_is_exact(&info->header);
  *checksum = exact ? info->links_checksum : info->header.links_checksum;
  return exact ? info->has_links_checksum : info->header.has_links_checksum;
}

#define ADD_NOTE(...) error_set(&notes.note[notes.count++], STATUS_OK, __VA_ARGS__)

struct notes info_notes(const struct gauge_file_info *info) {
  struct notes notes = {0};
  const struct gauge_header *header = &info->header;
  if (!header->has_checksum)
    ADD_NOTE("%s, so it is unverified",
             header->checksum_unreadable           ? "its checksum record cannot be read"
             : header->checksum_may_be_placeholder ? "its checksum is the placeholder 0"
                                                   : "it has no checksum");
  if (header->has_placeholders)
    ADD_NOTE("a plaquette or link trace of 0 in its header was taken for a placeholder");
  if (header->disordered && isnan(header->plaquette))
    ADD_NOTE("neighbouring links are unrelated and no plaquette is stated, so nothing confirms "
             "their order");
  if (header->lattice_assumed)
    ADD_NOTE("it states no lattice, so the lattice %s was assumed",
             lattice_name(header->payload.lattice).text);
  if (header->has_stray_bytes)
    ADD_NOTE("it ends in a newline or other stray bytes, which were ignored");
  if (header->payload.time_signs)
    ADD_NOTE("the time links of its last slice %s: these antiperiodic boundary signs were removed",
             header->payload.two_rows ? "fit their neighbours only times -1"
                                      : "have determinant -1");
  if (info->opened)
    ADD_NOTE(
        "it is periodic, so the time links of its last slice were dropped for open boundaries");
  if (info->reunitarised)
    ADD_NOTE("its 32-bit links, up to %.1e away from SU(3), were reunitarised", info->su3_distance);
  struct error cause;
  if (info->plaquette_ignored && compare_stated(info, &cause) != STATUS_OK)
    ADD_NOTE("%.200s; that was ignored on request", cause.message);
  return notes;
}
