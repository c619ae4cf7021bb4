/* Fields that follow the links on demand. */
#ifndef HMCD_CORE_DIRAC_DERIVED_H
#define HMCD_CORE_DIRAC_DERIVED_H

#include "core/fields/field.h"

/* A field computed from the links, and their version then. */
struct derived {
  struct field field;
  uint64_t links_version;
};

bool derived_is_current(const struct derived *derived, const struct field *links);

/* For a kernel that rebuilds it. */
struct view derived_write(struct derived *derived, const struct field *links);

/* `low` as a copy of `high`, which is current. */
const struct field *derived_narrowed(struct derived *low, const struct field *high,
                                     const struct field *links);

#endif
