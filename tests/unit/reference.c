#include "reference.h"

#include "comm/comm.h"
#include "core/fields/spinor.h"
#include "core/fields/staging.h"

#include <lapacke.h>
#include <stdlib.h>

const cJSON *member(const cJSON *object, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}

double number(const cJSON *params, const char *key) {
  return member(params, key) ? member(params, key)->valuedouble : 0;
}

bool begins(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): arrays of arrays
static void flatten(const cJSON *item, struct values *values) {
  if (cJSON_IsNumber(item))
    values->v[values->count++] = item->valuedouble;
  const cJSON *child;
  cJSON_ArrayForEach (child, item)
    flatten(child, values);
}

void read_site(const cJSON *params, const char *key, int site[4]) {
  for (int mu = 0; mu < 4; mu++)
    site[mu] = cJSON_GetArrayItem(member(params, key), mu)->valueint;
}

struct values scalar(double value) {
  return (struct values){1, {value}};
}

struct values matrix_at(const struct field *field, const cJSON *params) {
  int site[4];
  read_site(params, "link_site", site);
  double complex m[9];
  if (field->kind == FIELD_MOMENTUM)
    momentum_matrix(field, site, (int)number(params, "link_mu"), m);
  else
    site_values(field, site, (int)number(params, "link_mu"), m, 9);
  struct values values = {.count = 18};
  memcpy(values.v, m, sizeof m);
  return values;
}

struct values force_value(struct rig *rig, const char *quantity, const cJSON *params) {
  if (!link_map_is_identity(&rig->map))
    rig->map.methods->pull_back(&rig->map, &rig->momentum, &rig->matrices);
  if (strstr(quantity, "_norm2"))
    return scalar(momentum_compare(&rig->momentum, &rig->momentum).product);
  return matrix_at(&rig->momentum, params);
}

double complex *all_matrices(struct field *field) {
  enum { PER_SITE = 4 * 9 };
  const struct box local = geometry_box(&field->lattice->geometry);
  const int count = PER_SITE * (int)extents_volume(local.period);
  struct arena arena = {0};
  struct staging staging;
  staging_init(&staging, &arena, field, 1, box_sites(&local));
  ASSERT_OK(arena_commit(&arena, "the staging", &test_error));
  staging_download(&staging, &local);
  const double complex *values = (const double complex *)staging_array(&staging);
  double complex *all = host_allocate(sizeof *all * (size_t)count, &test_error);
  for (int i = 0; i < box_sites(&local); i++, values += PER_SITE)
    memcpy(all + PER_SITE * point_position(box_point(&local, i), local.period), values,
           sizeof *all * PER_SITE);
  arena_release(&arena);
  comm_sum((int64_t *)all, 2 * count);
  return all;
}

/* The sites of the lattice that the halves cover are numbered with x running fastest. */
static int number_of(struct point p, const int extents[4], int halves) {
  return (int)point_position(p, extents) / (halves == 1 ? 2 : 1);
}

static int components_of(const struct field *field) {
  return field_site_shape(field->kind).reals / 2 * field->multiplicity;
}

/* Fills in this rank's rows of one column. */
static void copy_column(struct staging *staging, const struct box *local, double complex *column) {
  const int per_site = components_of(staging->halves);
  staging_download(staging, local);
  const double complex *values = (const double complex *)staging_array(staging);
  for (int i = 0; i < box_sites(local); i++, values += per_site) {
    const struct point p = box_point(local, i);
    const ptrdiff_t site = number_of(p, local->period, staging->half_count);
    if (point_parity(p) < staging->half_count)
      memcpy(column + site * per_site, values, sizeof *values * (size_t)per_site);
  }
}

double complex *dense_matrix(struct rig *rig, linear_map *map, struct field out[2],
                             struct field in[2], int halves, int *rows) {
  const struct box local = geometry_box(&rig->lattice.geometry),
                   whole = box_of_lattice(local.period);
  const int per_site = components_of(in), size = per_site * box_sites(&whole) / 2 * halves;
  struct arena arena = {0};
  struct staging staging;
  staging_init(&staging, &arena, out, halves, box_sites(&local));
  ASSERT_OK(arena_commit(&arena, "the staging", &test_error));
  double complex *dense = host_allocate(sizeof *dense * (size_t)size * (size_t)size, &test_error);
  double complex *column = dense;
  for (int site = 0; site < box_sites(&whole); site++) {
    const struct point p = box_point(&whole, site);
    for (int k = 0; k < per_site && point_parity(p) < halves; k++, column += size) {
      for (int i = 0; i < halves; i++)
        spinor_set_point(&in[i], p.x, k);
      map(rig, out, in);
      copy_column(&staging, &local, column);
    }
  }
  arena_release(&arena);
  comm_sum((int64_t *)dense, 2 * size * size); /* all ranks but one have zero bits */
  *rows = size;
  return dense;
}

double dense_logdet(struct rig *rig, linear_map *map, struct field out[2], struct field in[2],
                    int halves) {
  int size;
  double complex *dense = dense_matrix(rig, map, out, in, halves, &size);
  lapack_int *pivots = host_allocate(sizeof *pivots * (size_t)size, &test_error);
  ck_assert_int_eq(LAPACKE_zgetrf(LAPACK_COL_MAJOR, size, size, dense, size, pivots), 0);
  double logdet = 0;
  for (int i = 0; i < size; i++)
    logdet += log(cabs(dense[i * size + i]));
  free(pivots);
  free(dense);
  return logdet;
}

cJSON *read_entries(bool (*in_scope)(const cJSON *entry), int count) {
  return read_entries_of("values.json", in_scope, count);
}

cJSON *read_entries_of(const char *file, bool (*in_scope)(const cJSON *entry), int count) {
  cJSON *entries = read_json(file);
  for (cJSON *entry = entries->child, *next; entry; entry = next) {
    next = entry->next;
    if (!in_scope(entry))
      cJSON_Delete(cJSON_DetachItemViaPointer(entries, entry));
  }
  ck_assert_int_eq(cJSON_GetArraySize(entries), count);
  return entries;
}

void assert_matches(const cJSON *entry, struct values result) {
  const char *quantity = member(entry, "quantity")->valuestring;
  const char *config = member(entry, "config")->valuestring;
  struct values expected = {0};
  flatten(member(entry, "value"), &expected);
  ck_assert_int_eq(result.count, expected.count);

  const int group = strstr(quantity, "correlator") ? 1 : expected.count;
  for (int first = 0; first < expected.count; first += group) {
    double error = 0, size = 0;
    for (int i = first; i < first + group; i++) {
      error = hypot(error, result.v[i] - expected.v[i]);
      size = hypot(size, expected.v[i]);
    }
    ck_assert_msg(error <= number(entry, "rel_tol") * size, "%s on %s is off by %g (%g for %g)",
                  quantity, config, error / size, result.v[first], expected.v[first]);
  }
}
