#include "core/fields/pool.h"

#include <stdlib.h>

struct pooled {
  struct field halves[2];
  int half_count;
  bool taken;
  struct arena arena;
  struct pooled *next;
};

static enum status grow(struct pool *pool, enum field_kind kind, int ls, int halves,
                        struct error *error) {
  struct pooled *added =
      pool->arena ? calloc(1, sizeof *added) : host_allocate(sizeof *added, error);
  if (!added)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  *added = (struct pooled){
      .half_count = halves, .arena.headroom = pool->headroom, .next = pool->spinors};
  for (int parity = EVEN; parity < halves; parity++)
    field_init_on_parity(&added->halves[parity], pool->arena ? pool->arena : &added->arena,
                         pool->lattice, kind, PRECISION_64, parity, ls);
  const enum status status =
      pool->arena ? STATUS_OK
                  : arena_commit(&added->arena, "a further pseudofermion or guess", error);
  if (status == STATUS_OK)
    pool->spinors = added;
  else
    free(added);
  return status;
}

static struct pooled *find_free(const struct pool *pool, enum field_kind kind, int ls, int halves) {
  struct pooled *found = pool->spinors;
  while (found && (found->taken || found->halves->kind != kind || found->halves->ls != ls ||
                   found->half_count != halves))
    found = found->next;
  return found;
}

enum status pool_take(struct pool *pool, enum field_kind kind, int ls, int halves,
                      struct field **spinor, struct error *error) {
  struct pooled *found;
  while (!(found = find_free(pool, kind, ls, halves)))
    TRY(grow(pool, kind, ls, halves, error));
  found->taken = true;
  *spinor = found->halves;
  return STATUS_OK;
}

void pool_take_back(struct pool *pool) {
  for (struct pooled *spinor = pool->spinors; spinor; spinor = spinor->next)
    spinor->taken = false;
}

void pool_release(struct pool *pool) {
  while (pool->spinors) {
    struct pooled *spinor = pool->spinors;
    pool->spinors = spinor->next;
    arena_release(&spinor->arena);
    free(spinor);
  }
}
