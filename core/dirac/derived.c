#include "core/dirac/derived.h"

bool derived_is_current(const struct derived *derived, const struct field *links) {
  return derived->links_version == links->version;
}

struct view derived_write(struct derived *derived, const struct field *links) {
  derived->links_version = links->version;
  return field_write(&derived->field);
}

const struct field *derived_narrowed(struct derived *low, const struct field *high,
                                     const struct field *links) {
  if (!derived_is_current(low, links)) {
    field_narrow(&low->field, high, 1);
    low->links_version = links->version;
  }
  return &low->field;
}
