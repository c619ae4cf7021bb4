/* Reads and names the shapes of lattices. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct shape hypercube(int extent) {
  return (struct shape){{extent, extent, extent, extent}};
}

static bool has_cubic_space(struct shape shape) {
  return shape.extents[0] == shape.extents[1] && shape.extents[0] == shape.extents[2];
}

bool is_hypercube(struct shape shape) {
  return has_cubic_space(shape) && shape.extents[0] == shape.extents[TIME_AXIS];
}

enum status shape_read(const char *text, struct shape *shape, struct error *error) {
  const int count = strchr(text, ',') ? 4 : 1;
  const char *at = text;
  for (int mu = 0; mu < count; mu++) {
    char *end;
    const long extent = strtol(at, &end, 10);
    if (extent < 2 || extent > MAX_EXTENT || extent % 2 || *end != (mu < count - 1 ? ',' : '\0'))
      return error_set(error, STATUS_INPUT,
                       "expected N or X,Y,Z,T, with even extents from 2 to %d, got \"%s\"",
                       MAX_EXTENT, text);
    shape->extents[mu] = (int)extent;
    at = end + 1;
  }
  if (count == 1)
    *shape = hypercube(shape->extents[0]);
  return STATUS_OK;
}

struct shape_name shape_name(struct shape shape, int ls) {
  struct shape_name name;
  const int *n = shape.extents;
  int length;
  if (is_hypercube(shape))
    length = snprintf(name.text, sizeof name.text, "%d^4", n[0]);
  else if (has_cubic_space(shape))
    length = snprintf(name.text, sizeof name.text, "%d^3x%d", n[0], n[TIME_AXIS]);
  else
    length = snprintf(name.text, sizeof name.text, "%dx%dx%dx%d", n[0], n[1], n[2], n[3]);
  if (ls != LS_4D)
    snprintf(name.text + length, sizeof name.text - length, "x%d", ls);
  return name;
}
