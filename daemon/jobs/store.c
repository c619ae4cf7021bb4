#include "daemon/jobs/store.h"

#include "base/suggest.h"
#include "core/gauge/links.h"
#include "core/gauge/momentum.h"
#include "core/io/transfer.h"
#include "core/model/defect.h"
#include "proto/json/limits.h"
#include "proto/rpc/field_keys.h"

#include <stdlib.h>

struct resident *store_find(const struct store *store, const char *name) {
  for (struct named_field *field = store->fields; field; field = field->next)
    if (strcmp(field->name, name) == 0)
      return &field->resident;
  return NULL;
}

static enum status refuse_unknown(const struct store *store, const char *name,
                                  struct error *error) {
  struct suggestion suggestion = {.word = name};
  suggest_offer(&suggestion, LINKS_FIELD);
  suggest_offer(&suggestion, MOMENTUM_FIELD);
  for (const struct named_field *field = store->fields; field; field = field->next)
    suggest_offer(&suggestion, field->name);
  return suggest_refuse(&suggestion, "field", error);
}

const struct gauge_label *store_label(const struct store *store, const char *name) {
  const struct named_field *named = (struct named_field *)store_find(store, name);
  return named && named->label_version == named->resident.halves->version ? &named->label : NULL;
}

enum status store_get(struct store *store, const char *name, struct resident **field,
                      struct error *error) {
  *field = store_find(store, name);
  if (*field)
    return STATUS_OK;
  if (strcmp(name, LINKS_FIELD) == 0) {
    *field = &store->links;
    resident_borrow(*field, chain_links(store->chain));
    return STATUS_OK;
  }
  if (strcmp(name, MOMENTUM_FIELD) != 0)
    return refuse_unknown(store, name, error);
  struct field *momentum;
  TRY(error_prefix(error, chain_momentum(store->chain, &momentum, error), "\"%s\"", name));
  TRY(store_make(store, "", LINK_MATRICES, field, error));
  momentum_expand((*field)->halves, momentum);
  return STATUS_OK;
}

/* Kernels rely on SU(3): a GPU rebuilds the third row from the other two. */
static enum status check_su3(struct field *links, const char *name, struct error *error) {
  if (field_is_su3(links))
    return STATUS_OK;
  return error_prefix(error, links_validate(links, SU3_TOLERANCE, &(double){0}, error),
                      "\"%s\" is no gauge field", name);
}

enum status store_check_gauge(struct store *store, const struct field *links, struct error *error) {
  for (struct named_field *named = store->fields; named; named = named->next)
    if (named->resident.halves == links)
      return check_su3(named->resident.halves, named->name, error);
  return STATUS_OK;
}

enum status store_get_gauge(struct store *store, const char *name, struct field **links,
                            struct error *error) {
  struct resident *field;
  TRY(store_get(store, name, &field, error));
  *links = field->halves;
  if (field == &store->links)
    return STATUS_OK;
  if (field->type.kind != FIELD_MATRIX || field->type.precision != PRECISION_64)
    return error_set(error, STATUS_INPUT,
                     "\"%s\" is of the wrong kind: it is %s, and a gauge field is %s", name,
                     type_phrase(field->type).text, type_phrase(LINK_MATRICES).text);
  return check_su3(*links, name, error);
}

/* What users keep must leave room to write a checkpoint. */
static enum status commit(const struct store *store, struct arena *arena, const char *what,
                          struct error *error) {
  arena->headroom = transfer_memory(chain_lattice(store->chain));
  return arena_commit(arena, what, error);
}

/* Counts the named fields that there will be if the job succeeds. */
static int count_names(const struct store *store) {
  int count = 0;
  for (const struct named_field *field = store->fields; field; field = field->next)
    count++;
  for (const struct named_field *field = store->pending; field; field = field->next)
    count += field->name[0] && !store_find(store, field->name);
  return count;
}

/* Gives the pointer to the field of that name, or to the end of the list if none has it. */
static struct named_field **place_of(struct named_field **list, const char *name) {
  while (*list && (!name || strcmp((*list)->name, name) != 0))
    list = &(*list)->next;
  return list;
}

enum status store_make(struct store *store, const char *name, struct resident_type type,
                       struct resident **field, struct error *error) {
  if (name[0] && !store_find(store, name) && count_names(store) >= MAX_NAMED_FIELDS)
    return error_set(error, STATUS_STATE,
                     "\"%s\" does not fit: there are already %d named fields, and field.free "
                     "removes one",
                     name, MAX_NAMED_FIELDS);
  struct named_field *named = host_allocate(sizeof *named, error);
  if (!named)
    return STATUS_SYSTEM;
  snprintf(named->name, sizeof named->name, "%s", name);
  *field = &named->resident;
  resident_init(*field, chain_lattice(store->chain), type);
  *place_of(&store->pending, NULL) = named;
  char what[NAME_SIZE + 16];
  snprintf(what, sizeof what, "the field \"%s\"", name);
  return commit(store, &(*field)->arena, name[0] ? what : "a work field", error);
}

static void remove_at(struct store *store, struct named_field **place) {
  struct named_field *field = *place;
  *place = field->next;
  operator_cache_forget(&store->operators, field->resident.halves);
  if (store->hierarchy && store->hierarchy->valence.map.thin == field->resident.halves)
    multigrid_quark_destroy(&store->hierarchy);
  arena_release(&field->resident.arena);
  free(field);
}

void store_settle(struct store *store, bool succeeded) {
  store->operators.in_use = false;
  multigrid_quark_destroy(&store->passing_hierarchy);
  while (store->pending) {
    struct named_field *field = store->pending;
    if (!succeeded || !field->name[0]) {
      remove_at(store, &store->pending);
      continue;
    }
    store->pending = field->next;
    struct named_field **place = place_of(&store->fields, field->name);
    if (*place)
      remove_at(store, place);
    field->next = *place;
    *place = field;
  }
}

static void release_work_space(struct store *store) {
  operator_cache_clear(&store->operators);
  arena_release(&store->blas.arena);
}

enum status store_free(struct store *store, const char *name, struct error *error) {
  struct named_field **place = place_of(&store->fields, name);
  if (!*place)
    return refuse_unknown(store, name, error);
  remove_at(store, place);
  if (!store->fields)
    release_work_space(store);
  return STATUS_OK;
}

enum status store_prepare_blas(struct store *store, struct error *error) {
  struct blas_space *blas = &store->blas;
  if (blas->arena.buffers)
    return STATUS_OK;
  coefficients_init(&blas->coefficients, &blas->arena, MAX_LIST * MAX_LIST);
  reduction_init(&blas->reduction, &blas->arena, blas_dot_tallies(MAX_LIST, MAX_LIST));
  return commit(store, &blas->arena, "the work space of block updates", error);
}

struct json *store_describe(const struct store *store) {
  struct json *result = json_object(), *fields = json_put(result, "fields", json_object());
  json_put(fields, LINKS_FIELD,
           result_field(LINK_MATRICES, chain_links(store->chain)->storage.bytes));
  struct field *momentum;
  if (chain_momentum(store->chain, &momentum, &(struct error){""}) == STATUS_OK)
    json_put(fields, MOMENTUM_FIELD, result_field(LINK_MATRICES, momentum->storage.bytes));
  for (const struct named_field *field = store->fields; field; field = field->next)
    json_put(fields, field->name,
             result_field(field->resident.type, resident_bytes(&field->resident)));
  return result;
}

void store_close(struct store *store) {
  while (store->fields)
    remove_at(store, &store->fields);
  multigrid_quark_destroy(&store->hierarchy);
  release_work_space(store);
}
