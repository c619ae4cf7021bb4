/* This module settles from the links themselves what a header leaves open: the order of openQCD or
 * that of DDalphaAMG, and whether two rows hold boundary signs. It needs neither MPI nor a device.
 *
 * Links that are read wrongly are still in SU(3), but no longer related to their neighbours. A
 * small sample of plaquettes shows that. In a random or a nearly free field it cannot, and there
 * the stated plaquette decides. */
#pragma once

#include "core/formats/gauge_info.h"

/* A file may have two plausible readings, of which the first is the likelier. */
struct readings {
  int count; /* 2 only if the stated plaquette must decide */
  struct gauge_header headers[2];
};

/* As header_read(). `lattice` is the one expected, or NULL; the file may have another. */
enum status layout_read(const struct file *file, const int *lattice, struct readings *readings,
                        struct error *error);

/* Reads all links by `info->header`, and ends with info_check_stated(). */
typedef enum status layout_attempt(void *context, bool ignore_plaquette,
                                   struct gauge_file_info *info, struct error *error);

/* Tries the readings. The last attempt uses the one that gives the stated plaquette, or else the
 * first. */
enum status layout_try(const struct readings *readings, layout_attempt *attempt, void *context,
                       bool ignore_plaquette, struct gauge_file_info *info, struct error *error);
