/* A derived field is computed from the links, and remembers the version that they had then. Its
 * owner rebuilds it when that version is no longer current. */
#pragma once

#include "core/fields/field.h"

struct derived {
  struct field field;
  uint64_t links_version;
};

bool derived_is_current(const struct derived *derived, const struct field *links);

/* Marks the field as current, and returns it for the kernel that rebuilds it. */
struct view derived_write(struct derived *derived, const struct field *links);

/* Returns `low` as a current copy of `high`, which must be current itself. */
const struct field *derived_narrowed(struct derived *low, const struct field *high,
                                     const struct field *links);
