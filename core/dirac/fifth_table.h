/* The table holds every matrix of core/model/fifth.h and its adjoint on the device, in the form
 * that the kernels read. */
#pragma once

#include "comm/arena.h"
#include "core/model/fifth.h"

struct fifth_table {
  struct fifth_view views[FIFTH_KINDS][2]; /* then by dagger */
  struct buffer device, host;
};

void fifth_table_init(struct fifth_table *table, struct arena *arena, int ls);

/* The inverses mean nothing unless fifth_check() accepts the parameters. */
void fifth_table_fill(struct fifth_table *table, const struct fifth_params *params);
