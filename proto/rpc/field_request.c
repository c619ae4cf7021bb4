#include "proto/rpc/field_request.h"

#include "core/model/measurements.h"
#include "kernels/box.h"
#include "proto/rpc/field_keys.h"
#include "proto/rpc/request.h"

#include <stdlib.h>

/* Refuses the names of the chain's own fields. */
static enum status field_check_writable(const char *name, struct error *error) {
  if (strcmp(name, MOMENTUM_FIELD) != 0 && strcmp(name, LINKS_FIELD) != 0)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "\"%s\" belongs to the chain, and only trajectories and their steps change it",
                   name);
}

bool field_name_is_writable(const char *name) {
  return schema_is_name(&NAME_TYPE, name) &&
         field_check_writable(name, &(struct error){""}) == STATUS_OK;
}

int list_length(const struct json *value) {
  return json_kind(value) == JSON_STRING ? 1 : json_count(value);
}

const char *const *input_keys(const struct field_roles *roles, const struct json *params) {
  const char *const *synonyms = roles->input_synonyms;
  const bool used = synonyms[0] && (json_get(params, synonyms[0]) || json_get(params, synonyms[1]));
  return used ? synonyms : roles->inputs;
}

static char *name_at(const struct field_request *request, int index) {
  return (char *)request->lists + (size_t)request->number_count * 2 * sizeof(double) +
         (size_t)index * NAME_SIZE;
}

const char *operand_name(const struct field_request *request, const struct operand *operand,
                         int i) {
  return name_at(request, operand->first + i);
}

const struct json *operand_value(const struct json *params, const char *key) {
  const char *dot = strchr(key, '.');
  if (!dot)
    return json_get(params, key);
  char outer[NAME_SIZE];
  snprintf(outer, sizeof outer, "%.*s", (int)(dot - key), key);
  return json_get(json_get(params, outer), dot + 1);
}

static void place_operand(const struct json *params, const char *key, struct operand *operand,
                          int *names) {
  if (!key)
    return;
  snprintf(operand->key, sizeof operand->key, "%s", key);
  operand->first = *names;
  operand->count = list_length(operand_value(params, key));
  *names += operand->count;
}

static void copy_names(const struct json *params, const struct field_request *request,
                       const struct operand *operand) {
  const struct json *value = operand_value(params, operand->key);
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
static void copy_numbers(const struct json *params, const struct field_roles *roles, double *to) {
  const struct json *next[3] = {NULL};
  for (int k = 0; k < 3 && roles->numbers[k]; k++)
    next[k] = json_first(json_get(params, roles->numbers[k]));
  for (; roles->matrix && next[0]; next[0] = json_next(next[0]))
    EACH_JSON (entry, next[0])
      to = put_complex(to, entry);
  while (next[0])
    for (int k = 0; k < 3 && next[k]; k++) {
      to = put_complex(to, next[k]);
      next[k] = json_next(next[k]);
    }
}

static enum status read_lists(const struct field_roles *roles, const struct json *params,
                              struct field_request *request, struct error *error) {
  int names = 0;
  for (int k = 0; k < 2; k++) {
    place_operand(params, input_keys(roles, params)[k], &request->inputs[k], &names);
    place_operand(params, roles->outputs[k], &request->outputs[k], &names);
  }
  if (names == 0)
    return STATUS_OK;
  for (int k = 0; k < 3 && roles->numbers[k]; k++)
    request->number_count += json_count(json_get(params, roles->numbers[k]));
  request->number_count *= roles->matrix ? request->outputs[0].count : 1;
  request->lists =
      calloc(1, (size_t)request->number_count * 2 * sizeof(double) + (size_t)names * NAME_SIZE);
  if (!request->lists)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  copy_numbers(params, roles, request->lists);
  for (int k = 0; k < 2; k++) {
    copy_names(params, request, &request->inputs[k]);
    copy_names(params, request, &request->outputs[k]);
  }
  return STATUS_OK;
}

/* Gives the key of another operand that has the name of this output, or NULL. */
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

enum status field_request_read_fill(const struct reading *in) {
  struct field_request *request = &in->request->fields;
  struct error *error = in->error;
  struct fill *fill = &request->fill;
  const struct json *value = json_get(in->params, "fill"), *point = json_get(value, "point");
  TRY(schema_read_given(POINT_KEYS, point, fill, error));
  TRY(error_prefix(error, site_check(fill->site, in->ensemble->lattice, error), "fill.point"));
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
    return error_set(error, STATUS_INPUT,
                     "fill: a point needs the kind \"spinor\", \"colour\" or \"coarse\"");
  const bool spinor = request->kind == FIELD_SPINOR;
  const int ls = spinor && request->ls != NOT_GIVEN ? request->ls : LS_4D;
  if (fill->s >= ls)
    return error_set(error, STATUS_INPUT, "fill.point.s: %d is outside a spinor that is %s",
                     fill->s, dimensions_phrase(ls).text);
  if (request->kind == FIELD_COLOUR && fill->spin > 0)
    return error_set(error, STATUS_INPUT, "fill.point.spin: a colour vector has none");
  if (request->kind != FIELD_COARSE && fill->colour > 2)
    return error_set(error, STATUS_INPUT,
                     "fill.point.colour: expected an integer from 0 to 2, got %d", fill->colour);
  const int *x = fill->site, parity = point_parity((struct point){{x[0], x[1], x[2], x[3]}});
  if (request->parity == !parity)
    return error_set(error, STATUS_INPUT, "fill: the point's site is %s, but the parity is %s",
                     PARITY_TYPE.choices[parity], PARITY_TYPE.choices[!parity]);
  return STATUS_OK;
}

enum status field_request_complete_type(struct field_request *request, struct error *error) {
  if (request->kind != NOT_GIVEN)
    request->kind = (int)RESIDENT_KINDS[request->kind];
  if (request->precision != NOT_GIVEN)
    request->precision = request->precision == 64 ? PRECISION_64 : PRECISION_32;
  if (request->level && request->kind != FIELD_COARSE)
    return error_set(error, STATUS_INPUT, "level: it needs the kind \"coarse\"");
  return STATUS_OK;
}

enum status field_request_read_lists(const struct field_roles *roles, const struct json *params,
                                     struct field_request *request, struct error *error) {
  TRY(read_lists(roles, params, request, error));
  for (int k = 0; k < 2; k++)
    TRY(check_outputs(request, &request->outputs[k], json_string(json_get(params, "gauge")),
                      error));
  return STATUS_OK;
}
