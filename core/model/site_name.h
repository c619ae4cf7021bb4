/* Sites and lattices as messages spell them. */
#pragma once

#include <stdint.h>

struct site_name {
  char text[64];
};

/* Of a position in the lattice, with x running fastest. */
void site_coordinates(const int lattice[4], int64_t position, int x[4]);

/* "[x, y, z, t]" */
struct site_name site_name(const int lattice[4], int64_t position);

/* "4x4x4x8" */
struct site_name lattice_name(const int lattice[4]);
