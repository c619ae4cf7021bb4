#include "proto/rpc/field_request.h"
#include "kernels/box.h"

#include "proto/ensemble/ensemble_keys.h"
#include "proto/rpc/field_keys.h"

#include <stdlib.h>

static const char XPAY_X[] = "xpay.x";

/* The keys that name fields, and those that give coefficients. */
static const struct roles {
  const char *inputs[2], *outputs[2], *numbers[3];
  bool in_place; /* it reads its outputs too */
} ROLES[METHOD_COUNT] = {
    [METHOD_HMC_REPLAY] = {.outputs = {"links_into", "force_into"}},
    [METHOD_MD_DRIFT] = {.inputs = {"along"}},
    [METHOD_GAUGE_LOAD] = {.outputs = {"into"}},
    [METHOD_FIELD_CREATE] = {.outputs = {"name"}},
    [METHOD_FIELD_LOAD] = {.outputs = {"name"}},
    [METHOD_FIELD_SAVE] = {.inputs = {"name"}},
    [METHOD_FIELD_DOT] = {.inputs = {"a", "b"}},
    [METHOD_FIELD_FREE] = {.outputs = {"name"}},
    [METHOD_FORCE_COMPUTE] = {.outputs = {"into"}},
    [METHOD_FORCE_APPLY_U] = {.outputs = {"force"}, .in_place = true},
    [METHOD_MOMENTUM_UPDATE] = {.inputs = {"force"}},
    [METHOD_MOMENTUM_SET] = {.inputs = {"from"}},
    [METHOD_SIGMA_TRACE] = {.outputs = {"into"}},
    [METHOD_OPERATOR_APPLY] = {{"in", XPAY_X}, .outputs = {"out"}},
    [METHOD_SOLVE] = {{"in"}, {"out"}, .numbers = {"shifts"}},
    [METHOD_CAXPY] = {{"x"}, {"y"}, {"a"}, .in_place = true},
    [METHOD_CAXPYZ] = {{"x", "y"}, {"w"}, .numbers = {"a"}},
    [METHOD_AXPY_BZPCX] = {{"x"}, {"y", "w"}, {"a", "b", "c"}, .in_place = true},
    [METHOD_CAXPY_BXPZ] = {{"x"}, {"y", "z"}, {"a", "b"}, .in_place = true},
    [METHOD_BLAS_DOT] = {.inputs = {"x", "y"}},
    [METHOD_MULTIGRID_PROLONG] = {{"in"}, .outputs = {"out"}},
    [METHOD_MULTIGRID_RESTRICT] = {{"in"}, .outputs = {"out"}},
    [METHOD_MULTIGRID_APPLY] = {{"in"}, .outputs = {"out"}},
};

bool field_name_is_writable(const char *name) {
  struct json *holder = json_array();
  json_put_string(holder, NULL, name);
  struct error error;
  const bool writable = schema_check(&NAME_TYPE, json_first(holder), &error) == STATUS_OK &&
                        field_check_writable(name, &error) == STATUS_OK;
  json_free(holder);
  return writable;
}

/* A lone name counts as a list of one. */
static int length_of(const struct json *value) {
  return json_kind(value) == JSON_STRING ? 1 : json_count(value);
}

static enum status equal_lengths(const struct json *params, const char *key, const char *other,
                                 struct error *error) {
  const int length = length_of(json_get(params, key)), wanted = length_of(json_get(params, other));
  if (length == wanted)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "%s: its length is %d, but that of %s is %d", key, length,
                   other, wanted);
}

static enum status check_matrix(const struct json *params, struct error *error) {
  TRY(equal_lengths(params, "a", "x", error));
  const int columns = length_of(json_get(params, "y"));
  int j = 0;
  for (const struct json *row = json_first(json_get(params, "a")); row; row = json_next(row), j++)
    if (json_count(row) != columns)
      return error_set(error, STATUS_INPUT,
                       "a[%d]: its length is %d, but that of y is %d; a is indexed [j][i], for x_j "
                       "and y_i",
                       j, json_count(row), columns);
  return STATUS_OK;
}

static enum status check_lengths(enum method method, const struct json *params,
                                 struct error *error) {
  if (json_get(params, "w"))
    TRY(equal_lengths(params, "w", "y", error));
  if (method == METHOD_CAXPY || method == METHOD_CAXPYZ)
    return check_matrix(params, error);
  if (method == METHOD_SOLVE && !json_get(params, "shifts") &&
      length_of(json_get(params, "out")) > 1)
    return error_set(error, STATUS_INPUT, "out: without shifts its length must be 1");
  const char *other = method == METHOD_SOLVE ? "out" : method == METHOD_AXPY_BZPCX ? "y" : "x";
  for (int k = 0; k < 3; k++)
    if (ROLES[method].numbers[k] && json_get(params, ROLES[method].numbers[k]))
      TRY(equal_lengths(params, ROLES[method].numbers[k], other, error));
  return STATUS_OK;
}

/* blas.dot takes the keys of the updates, or those of field.dot. */
static const struct roles *roles_of(enum method method, const struct json *params) {
  const bool like_field_dot =
      method == METHOD_BLAS_DOT && (json_get(params, "a") || json_get(params, "b"));
  return &ROLES[like_field_dot ? METHOD_FIELD_DOT : method];
}

static enum status choose_roles(enum method method, const struct json *params, struct roles *roles,
                                struct error *error) {
  *roles = *roles_of(method, params);
  int lists = 0;
  for (const char *const *key = WORDS("x", "y", "a", "b"); *key; key++)
    lists += json_get(params, *key) != NULL;
  if (method == METHOD_BLAS_DOT &&
      !(lists == 2 && json_get(params, roles->inputs[0]) && json_get(params, roles->inputs[1])))
    return error_set(error, STATUS_INPUT, "give the two lists as x and y, or as a and b");
  return STATUS_OK;
}

static char *name_at(const struct field_request *request, int index) {
  return (char *)request->lists + (size_t)request->number_count * 2 * sizeof(double) +
         (size_t)index * NAME_SIZE;
}

const char *operand_name(const struct field_request *request, const struct operand *operand,
                         int i) {
  return name_at(request, operand->first + i);
}

static const struct json *names_of(const struct json *params, const char *role) {
  return strcmp(role, XPAY_X) == 0 ? json_get(json_get(params, "xpay"), "x")
                                   : json_get(params, role);
}

static void gather(const struct json *params, const char *const keys[2],
                   struct field_names *names) {
  for (int k = 0; k < 2 && keys[k]; k++) {
    const struct json *value = names_of(params, keys[k]);
    const struct json *name = json_kind(value) == JSON_ARRAY ? json_first(value) : value;
    for (int i = 0; i < length_of(value) && i < MAX_LIST; i++, name = json_next(name))
      if (json_string(name)[0] && strlen(json_string(name)) < NAME_SIZE)
        names->names[names->count++] = json_string(name);
  }
}

struct field_names fields_read(enum method method, const struct json *params) {
  const struct roles *roles = roles_of(method, params);
  struct field_names names = {0};
  gather(params, roles->inputs, &names);
  if (roles->in_place)
    gather(params, roles->outputs, &names);
  if (json_get(params, "gauge"))
    names.names[names.count++] = json_string(json_get(params, "gauge"));
  return names;
}

struct field_names fields_written(enum method method, const struct json *params) {
  struct field_names names = {0};
  gather(params, ROLES[method].outputs, &names);
  return names;
}

static void place_operand(const struct json *params, const char *key, struct operand *operand,
                          int *names) {
  if (!key)
    return;
  snprintf(operand->key, sizeof operand->key, "%s", key);
  operand->first = *names;
  operand->count = length_of(names_of(params, key));
  *names += operand->count;
}

static void copy_names(const struct json *params, const struct field_request *request,
                       const struct operand *operand) {
  const struct json *value = names_of(params, operand->key);
  const struct json *name = json_kind(value) == JSON_ARRAY ? json_first(value) : value;
  for (int i = 0; i < operand->count; i++, name = json_next(name))
    snprintf(name_at(request, operand->first + i), NAME_SIZE, "%s", json_string(name));
}

static double *put_complex(double *to, const struct json *value) {
  const struct json *re = json_first(value);
  *to++ = json_number(re ? re : value);
  *to++ = re ? json_number(json_next(re)) : 0;
  return to;
}

/* Vectors are interleaved, and a matrix goes row by row. */
static void copy_numbers(const struct json *params, const struct roles *roles, bool matrix,
                         double *to) {
  const struct json *next[3] = {NULL};
  for (int k = 0; k < 3 && roles->numbers[k]; k++)
    next[k] = json_first(json_get(params, roles->numbers[k]));
  for (; matrix && next[0]; next[0] = json_next(next[0]))
    for (const struct json *entry = json_first(next[0]); entry; entry = json_next(entry))
      to = put_complex(to, entry);
  while (next[0])
    for (int k = 0; k < 3 && next[k]; k++) {
      to = put_complex(to, next[k]);
      next[k] = json_next(next[k]);
    }
}

static enum status read_lists(enum method method, const struct json *params,
                              struct field_request *request, struct error *error) {
  struct roles roles;
  TRY(choose_roles(method, params, &roles, error));
  int names = 0;
  for (int k = 0; k < 2; k++) {
    place_operand(params, roles.inputs[k], &request->inputs[k], &names);
    place_operand(params, roles.outputs[k], &request->outputs[k], &names);
  }
  if (names == 0)
    return STATUS_OK;
  const bool matrix = method == METHOD_CAXPY || method == METHOD_CAXPYZ;
  for (int k = 0; k < 3 && roles.numbers[k]; k++)
    request->number_count += json_count(json_get(params, roles.numbers[k]));
  request->number_count *= matrix ? request->outputs[0].count : 1;
  request->list_bytes =
      (size_t)request->number_count * 2 * sizeof(double) + (size_t)names * NAME_SIZE;
  request->lists = calloc(1, request->list_bytes);
  if (!request->lists)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  copy_numbers(params, &roles, matrix, request->lists);
  for (int k = 0; k < 2; k++) {
    copy_names(params, request, &request->inputs[k]);
    copy_names(params, request, &request->outputs[k]);
  }
  return STATUS_OK;
}

/* The key of another place that has the name of this output, or NULL. */
static const char *alias_of(const struct field_request *request, const char *name) {
  const struct operand *operands[] = {&request->inputs[0], &request->inputs[1],
                                      &request->outputs[0], &request->outputs[1]};
  for (int k = 0; k < 4; k++)
    for (int i = 0; i < operands[k]->count; i++) {
      const char *other = operand_name(request, operands[k], i);
      if (other != name && strcmp(other, name) == 0)
        return operands[k]->key;
    }
  return NULL;
}

enum status field_check_writable(const char *name, struct error *error) {
  if (strcmp(name, MOMENTUM_FIELD) != 0 && strcmp(name, LINKS_FIELD) != 0)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "\"%s\" belongs to the chain, and only trajectories and their steps change it",
                   name);
}

static enum status check_outputs(const struct field_request *request, const struct operand *output,
                                 const char *gauge, struct error *error) {
  for (int i = 0; i < output->count; i++) {
    const char *name = operand_name(request, output, i);
    TRY(error_prefix(error, field_check_writable(name, error), "%s", output->key));
    const char *alias = strcmp(name, gauge) == 0 ? "gauge" : alias_of(request, name);
    if (alias)
      return error_set(error, STATUS_INPUT, "%s: the output \"%s\" is aliased: it is given %s %s",
                       output->key, name, alias == output->key ? "twice in" : "also as", alias);
  }
  return STATUS_OK;
}

static int choice(const struct json *params, const char *key, const struct type *type) {
  return schema_word_index(type->choices, json_string(json_get(params, key)));
}

static enum status read_fill(const struct json *value, struct field_request *request,
                             struct error *error) {
  struct fill *fill = &request->fill;
  const struct json *point = json_get(value, "point");
  if (json_kind(value) != JSON_OBJECT)
    return STATUS_OK;
  if (json_count(value) != 1)
    return error_set(error, STATUS_INPUT, "fill: give either \"gaussian\" or \"point\"");
  fill->kind = point ? FILL_POINT : FILL_GAUSSIAN;
  if (!point) {
    schema_seed(json_get(value, "gaussian"), &fill->seed);
    return STATUS_OK;
  }
  if (!kind_has_parity(request->kind))
    return error_set(error, STATUS_INPUT, "fill: a point needs the kind \"spinor\" or \"coarse\"");
  fill->s = json_int(json_get(point, "s"));
  fill->spin = json_int(json_get(point, "spin"));
  fill->colour = json_int(json_get(point, "colour"));
  const bool spinor = request->kind == FIELD_SPINOR;
  const int ls = spinor && request->ls != NOT_GIVEN ? request->ls : LS_4D;
  if (fill->s >= ls)
    return error_set(error, STATUS_INPUT, "fill.point.s: %d is outside a spinor that is %s",
                     fill->s, dimensions_phrase(ls).text);
  if (spinor && fill->colour > 2)
    return error_set(error, STATUS_INPUT,
                     "fill.point.colour: expected an integer from 0 to 2, got %d", fill->colour);
  const int *x = fill->site, parity = point_parity((struct point){{x[0], x[1], x[2], x[3]}});
  if (request->parity == !parity)
    return error_set(error, STATUS_INPUT, "fill: the point's site is %s, but the parity is %s",
                     PARITY_TYPE.choices[parity], PARITY_TYPE.choices[!parity]);
  return STATUS_OK;
}

enum status field_request_read(enum method method, const struct json *params,
                               struct field_request *request, struct error *error) {
  const int kind = choice(params, "kind", &KIND_TYPE),
            bits = json_int(json_get(params, "precision"));
  request->kind = kind < 0 ? NOT_GIVEN : (int)RESIDENT_KINDS[kind];
  request->level = json_int(json_get(params, "level"));
  if (request->level && request->kind != FIELD_COARSE)
    return error_set(error, STATUS_INPUT, "level: it needs the kind \"coarse\"");
  request->parity = choice(params, "parity", &PARITY_TYPE);
  request->precision = bits == 64 ? PRECISION_64 : bits == 32 ? PRECISION_32 : NOT_GIVEN;
  request->triangle = 1 + choice(params, "triangular", &TRIANGLE_TYPE);
  request->dagger = json_true(json_get(params, "dagger"));
  request->coeff = json_number(json_get(params, "coeff"));
  const struct json *label = json_get(params, "label");
  snprintf(request->label, sizeof request->label, "%s",
           json_string(label ? label : json_get(params, "force")));
  TRY(read_fill(json_get(params, "fill"), request, error));
  if (request->dagger && json_get(params, "shifts"))
    return error_set(error, STATUS_INPUT, "dagger: it has no meaning with shifts");
  if (method == METHOD_HMC_REPLAY && !json_get(params, "kick") &&
      fields_written(method, params).count > 0)
    return error_set(error, STATUS_INPUT, "kick: it is missing, and says which fields to leave");
  TRY(check_lengths(method, params, error));
  TRY(read_lists(method, params, request, error));

  enum status status = STATUS_OK;
  for (int k = 0; k < 2 && status == STATUS_OK; k++)
    status =
        check_outputs(request, &request->outputs[k], json_string(json_get(params, "gauge")), error);
  if (status != STATUS_OK)
    free(request->lists);
  return status;
}
