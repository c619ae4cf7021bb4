/* The sign of det D for a clover quark. */
#ifndef HMCD_CORE_MEASURE_SIGN_H
#define HMCD_CORE_MEASURE_SIGN_H

#include "base/status.h"
#include "core/model/observables.h"

#include <stddef.h>
#include <stdint.h>

struct field;

/* Collective; it allocates and frees its own fields. */
enum status measure_sign(struct field *links, const struct quark_params *quark,
                         struct determinant_sign *sign, struct error *error);

/* Its device bytes on one rank, unless it must deflate. Needs neither MPI nor a device. */
size_t sign_memory(struct field *links, const struct quark_params *quark);

#endif
