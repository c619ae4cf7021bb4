/* Settles from the links themselves what a header leaves open: the order of openQCD or that of
 * DDalphaAMG, and whether two rows hold boundary signs. Needs neither MPI nor a device.
 *
 * Links that are read wrongly are still in SU(3), but no longer related to their neighbours. A
 * small sample of plaquettes shows that. In a random or a nearly free field it cannot, and there
 * the stated plaquette decides. */
#ifndef HMCD_CORE_FORMATS_LAYOUT_H
#define HMCD_CORE_FORMATS_LAYOUT_H

#include "core/formats/header.h"

/* As header_read(). `lattice` is the one expected, or NULL; the file may have another. */
enum status layout_read(const struct file *file, const int *lattice, struct gauge_header *header,
                        struct error *error);

#endif
