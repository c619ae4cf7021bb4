#include "core/model/site_name.h"

#include <stdio.h>

void site_coordinates(const int lattice[4], int64_t position, int x[4]) {
  for (int mu = 0; mu < 4; mu++) {
    x[mu] = (int)(position % lattice[mu]);
    position /= lattice[mu];
  }
}

struct site_name site_name(const int lattice[4], int64_t position) {
  int x[4];
  site_coordinates(lattice, position, x);
  struct site_name name;
  snprintf(name.text, sizeof name.text, "[%d, %d, %d, %d]", x[0], x[1], x[2], x[3]);
  return name;
}

struct site_name lattice_name(const int lattice[4]) {
  struct site_name name;
  snprintf(name.text, sizeof name.text, "%dx%dx%dx%d", lattice[0], lattice[1], lattice[2],
           lattice[3]);
  return name;
}
