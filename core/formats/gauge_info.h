/* These checks compare what a gauge file's header states with what its links give. They need
 * neither MPI nor a device, so the daemon and hmcctl accept the same files. */
#pragma once

#include "core/formats/header.h"

struct gauge_file_info {
  struct gauge_header header; /* with the checksum that was computed */
  double plaquette, link_trace;
  double chain_plaquette; /* as a run's history has it; only a streamed source has this */
  /* This is gauge_checksum() of the links as read, or before writing. A tiled lattice has none. */
  bool has_links_checksum;
  uint64_t links_checksum;
  double su3_distance; /* of the worst link, before any projection */
  bool reunitarised;
  bool opened; /* the file is periodic, and open boundaries have dropped some of its links */
  bool plaquette_ignored; /* a stated value is wrong, which is a failure unless that was allowed */
};

/* With `tile`, the file's extents need only divide the lattice's. */
enum status info_check_lattice(const struct gauge_header *header, const int lattice[4], bool tile,
                               struct error *error);

/* Checks that a lattice with that boundary can take the file. */
enum status info_check_boundary(const struct gauge_header *header, const int lattice[4], bool open,
                                struct error *error);

enum status info_check_checksum(struct gauge_file_info *info, struct checksum computed,
                                struct error *error);

/* Call this once the plaquette, the link trace and the links' checksum are known. */
enum status info_check_stated(struct gauge_file_info *info, bool ignore_plaquette,
                              struct error *error);

/* Completes the header of a new file with what was measured and summed, and prints it. */
void info_frame(struct gauge_file_info *info, struct checksum written, struct frame *frame);

/* Finds the checksum that a run's history would have for these links. It is computed if the file is
 * exact, and otherwise taken from the header. Returns false if neither gives one. */
bool info_history_checksum(const struct gauge_file_info *info, uint64_t *checksum);

enum { MAX_NOTES = 10 };

/* Notes are the warnings that a user should see about a file that was accepted. */
struct notes {
  int count;
  struct error note[MAX_NOTES];
};
struct notes info_notes(const struct gauge_file_info *info);
