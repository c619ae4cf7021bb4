#include "reference.h"

#include "core/fields/spinor.h"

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
  if (strstr(quantity, "_norm2"))
    return scalar(momentum_compare(&rig->momentum, &rig->momentum).product);
  return matrix_at(&rig->momentum, params);
}

static void site_of(const struct field *half, int index, int site[4]) {
  const int *extents = half->lattice->geometry.global;
  const struct geometry whole = {.local = {extents[0], extents[1], extents[2], extents[3]}};
  for (int mu = 0; mu < 4; mu++)
    site[mu] = site_coordinate(site_at(&whole, half->parity, index), mu);
}

double dense_logdet(struct rig *rig, linear_map *map, struct field out[2], struct field in[2],
                    int halves) {
  const int half_sites = (int)lattice_volume(&rig->lattice) / 2, per_site = 12 * in->ls;
  const int size = per_site * half_sites * halves;
  double complex *dense = host_allocate(sizeof *dense * (size_t)size * (size_t)size, &test_error);
  double complex *next = dense;
  int site[4];
  for (int column = 0; column < size; column++) {
    site_of(&in[column / per_site / half_sites], column / per_site % half_sites, site);
    for (int i = 0; i < halves; i++)
      spinor_set_point(&in[i], site, column % per_site);
    map(rig, out, in);
    for (int row = 0; row < size / per_site; row++) {
      const struct field *half = &out[row / half_sites];
      site_of(half, row % half_sites, site);
      for (int s = 0; s < in->ls; s++, next += 12)
        site_values(half, site, s, next, 12);
    }
  }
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
  cJSON *entries = read_json("values.json");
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
