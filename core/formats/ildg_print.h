/* The records of an ILDG file that hmcd writes. */
#ifndef HMCD_CORE_FORMATS_ILDG_PRINT_H
#define HMCD_CORE_FORMATS_ILDG_PRINT_H

#include "core/formats/header.h"

void ildg_print(const struct gauge_header *header, struct frame *frame);

#endif
