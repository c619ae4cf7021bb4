/* These functions read the entries of values.json, and compare results with them. */
#pragma once

#include "support.h"

enum { MAX_VALUES = 32 };

/* Every solve runs to this relative residual. */
static const double TOLERANCE = 1e-13;

struct values {
  int count;
  double v[MAX_VALUES];
};

const cJSON *member(const cJSON *object, const char *key);
double number(const cJSON *params, const char *key); /* 0 if absent */
bool begins(const char *text, const char *prefix);
void read_site(const cJSON *params, const char *key, int site[4]);

struct values scalar(double value);
struct values matrix_at(const struct field *field, const cJSON *params);

/* Gives the quantity of a force that has kicked the rig's zero momentum with dt = 1. It first pulls
 * that force back from the smeared links. */
struct values force_value(struct rig *rig, const char *quantity, const cJSON *params);

/* Returns the matrices of a field on the links of all ranks, with x running fastest and then by
 * rows. The caller frees them. */
double complex *all_matrices(struct field *field);

/* A linear map acts on the even half of a spinor, or on both halves. */
typedef void linear_map(struct rig *rig, struct field out[2], struct field in[2]);

/* Returns the matrix of a map, by columns. The caller frees it. */
double complex *dense_matrix(struct rig *rig, linear_map *map, struct field out[2],
                             struct field in[2], int halves, int *rows);

/* Returns log |det| of a map. */
double dense_logdet(struct rig *rig, linear_map *map, struct field out[2], struct field in[2],
                    int halves);

/* Returns the entries in scope, which must be `count` in number, for cJSON_Delete() to free. */
cJSON *read_entries(bool (*in_scope)(const cJSON *entry), int count);
cJSON *read_entries_of(const char *file, bool (*in_scope)(const cJSON *entry), int count);

void assert_matches(const cJSON *entry, struct values result);
