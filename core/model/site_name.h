/* These functions spell sites and lattices for messages. */
#pragma once

#include <stdint.h>

struct site_name {
  char text[64];
};

/* Gives the coordinates of a position in the lattice, where x runs fastest. */
void site_coordinates(const int lattice[4], int64_t position, int x[4]);

/* Returns "[x, y, z, t]". */
struct site_name site_name(const int lattice[4], int64_t position);

/* Returns a text such as "4x4x4x8". */
struct site_name lattice_name(const int lattice[4]);
