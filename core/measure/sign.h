/* The sign of det D for a clover quark. */
#ifndef HMCD_CORE_MEASURE_SIGN_H
#define HMCD_CORE_MEASURE_SIGN_H

#include "core/model/params.h"
#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

struct field;

struct determinant_sign {
  int sign;
  int64_t iterations; /* applications of D^+ D */
};

/* Collective; it allocates and frees its own fields. */
enum status measure_sign(struct field *links, const struct quark_params *quark,
                         struct determinant_sign *sign, struct error *error);

/* Its device bytes on one rank, unless it must deflate. Needs neither MPI nor a device. */
size_t sign_memory(struct field *links, const struct quark_params *quark);

#endif
