#include "core/model/boundary.h"

#include "core/model/quark_family.h"
#include "kernels/geometry.h"

enum { LEAST_OPEN_SLICES = 4 };

static const struct key BOUNDARY_KEYS[] = {
    {"time", TYPE(TYPE_CHOICE, .choices = WORDS("periodic", "open")), "\"periodic\"",
     "quarks are antiperiodic where links are periodic", IDENTITY(boundary_params, time)},
    {"cg", &POSITIVE_TYPE, "1", "twice the weight of loops within an open boundary",
     IDENTITY(boundary_params, cg)},
    {"cf", &REAL_TYPE, "1", "adds cf - 1 to a clover quark's mass beside an open boundary",
     IDENTITY(boundary_params, cf)},
    {0}};

static bool is_open(const void *boundary) {
  return ((const struct boundary_params *)boundary)->time == TIME_OPEN;
}

static enum status check_keys(void *object, struct error *error) {
  const struct boundary_params *boundary = object;
  if (!is_open(boundary) && (boundary->cg != 1 || boundary->cf != 1))
    return error_set(error, STATUS_INPUT, "\"%s\" needs \"time\": \"open\"",
                     boundary->cg != 1 ? "cg" : "cf");
  return STATUS_OK;
}

const struct type BOUNDARY_TYPE = {TYPE_OBJECT, .keys = BOUNDARY_KEYS, .check = check_keys,
                                   .is_set = is_open};

enum status boundary_check_quark(const struct boundary_params *boundary,
                                 const struct quark_params *quark, struct error *error) {
  if (!is_open(boundary))
    return STATUS_OK;
  if (quark_is_staggered(quark))
    return error_set(error, STATUS_INPUT,
                     "the kind \"%s\" needs periodic links, not open boundaries",
                     QUARK_KIND_NAMES[quark->kind]);
  if (quark->theta[TIME_AXIS] != 0)
    return error_set(error, STATUS_INPUT,
                     "theta[3]: no quark crosses an open boundary, so its phase in time must be 0");
  if (quark->clover == CLOVER_EXPONENTIAL && 3 + quark->mass + boundary->cf <= 0)
    return error_set(error, STATUS_INPUT,
                     "the exponential clover term needs 3 + mass + boundary.cf above 0");
  return STATUS_OK;
}

enum status boundary_check(const struct ensemble *ensemble, struct error *error) {
  if (ensemble_is_open(ensemble) && ensemble->lattice[TIME_AXIS] < LEAST_OPEN_SLICES)
    return error_set(
        error, STATUS_INPUT,
        "boundary: open boundaries need %d time slices or more, and the lattice has %d",
        LEAST_OPEN_SLICES, ensemble->lattice[TIME_AXIS]);
  for (int q = 0; q < ensemble->quark_count; q++)
    TRY(error_prefix(error, boundary_check_quark(&ensemble->boundary, &ensemble->quarks[q], error),
                     "quarks[%d]", q));
  return error_prefix(
      error, boundary_check_quark(&ensemble->boundary, &ensemble->quarks[DSDR_INDEX], error),
      "dsdr");
}
