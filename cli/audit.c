#include "cli/audit.h"

#include "cli/show.h"
#include "proto/rundir/stored.h"

#include <inttypes.h>
#include <math.h>

/* Rounding to 32 bits moves a number by at most 6e-8 of itself, and their mean by far less. */
static const double EXACT_TOLERANCE = 1e-12, ROUNDED_TOLERANCE = 1e-7;

enum status audit_links(const struct gauge_file_info *info, const struct json *record,
                        struct error *error) {
  struct outcome recorded;
  TRY(stored_outcome(record, &recorded, error));
  const struct gauge_header *header = &info->header;
  uint64_t checksum;
  if (info_history_checksum(info, &checksum) && checksum != recorded.checksum)
    return error_set(error, STATUS_INPUT,
                     "its links have the checksum %016" PRIx64 ", but the history has %016" PRIx64
                     " for trajectory %d",
                     checksum, recorded.checksum, recorded.trajectory);
  /* After a rejection two trajectories have the same links, and only the header tells them apart.
   * The header says 0 if its writer did not know the trajectory. */
  const int stated = header->label.by_hmcd ? header->label.trajectory : 0;
  if (stated != 0 && stated != recorded.trajectory)
    return error_set(error, STATUS_INPUT, "its header is that of trajectory %d, not %d", stated,
                     recorded.trajectory);
  const bool exact = header_is_exact(header);
  if (!exact && !header->has_checksum)
    return error_set(error, STATUS_INPUT,
                     "it has neither every bit of the links nor a checksum of its bytes");
  const double plaquette = number_of(record, "plaquette");
  if (!(fabs(info->plaquette - plaquette) <= (exact ? EXACT_TOLERANCE : ROUNDED_TOLERANCE)))
    return error_set(error, STATUS_INPUT,
                     "it has the plaquette %.12f, but the history has %.12f for trajectory %d",
                     info->plaquette, plaquette, recorded.trajectory);
  return STATUS_OK;
}
