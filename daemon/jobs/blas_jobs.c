/* Block updates and inner products of named fields. */
#include "core/fields/blas.h"
#include "daemon/jobs/job.h"
#include "proto/rpc/field_keys.h"

struct list {
  int count;
  struct resident *fields[MAX_LIST];
  uint64_t basis; /* only in the list `x`: the basis that the job's coarse fields share */
};

/* All fields of a job must be like the first, except in the precision of spinors and coarse
 * fields. */
static enum status check_like(const struct job *job, const struct operand *operand, int i,
                              const struct resident *field, const struct resident *first) {
  struct resident_type need = first->type;
  if (kind_has_parity(need.kind))
    need.precision = field->type.precision;
  if (types_alike(field->type, need) && field->type.parity == need.parity &&
      field->type.precision == need.precision)
    return STATUS_OK;
  char text[2 * sizeof(struct phrase)];
  snprintf(text, sizeof text, "like \"%s\", which is %s",
           operand_name(job->fields, job->fields->inputs, 0), type_phrase(first->type).text);
  return job_wrong_kind(job, operand, i, field->type, text);
}

static enum status check_basis(const struct job *job, const struct operand *operand, int i,
                               const struct resident *field, uint64_t *basis) {
  if (field->basis != 0 && *basis != 0 && field->basis != *basis)
    return error_set(job->error, STATUS_STATE,
                     "%s: \"%s\" is in another basis than the fields before it: the links or the "
                     "hierarchy changed between their making, so one of them is stale",
                     operand->key, operand_name(job->fields, operand, i));
  *basis |= field->basis;
  return STATUS_OK;
}

/* Appends an operand's fields, which must be like the first of `x`. That may be `list` itself. */
static enum status gather(const struct job *job, const struct operand *operand, struct list *x,
                          struct list *list) {
  for (int i = 0; i < operand->count; i++) {
    struct resident *field;
    TRY(job_field(job, operand, i, &field));
    if (x->count > 0)
      TRY(check_like(job, operand, i, field, x->fields[0]));
    TRY(check_basis(job, operand, i, field, &x->basis));
    list->fields[list->count++] = field;
  }
  return STATUS_OK;
}

static struct field_list half_of(const struct list *list, int half) {
  struct field_list out = {.count = list->count};
  for (int k = 0; k < list->count; k++)
    out.fields[k] = &list->fields[k]->halves[half];
  return out;
}

static int half_count(const struct list *list) {
  return list->count > 0 ? list->fields[0]->half_count : 0;
}

/* Computes w = y + a x, or with `bzpcx` the two updates of blas.axpy_bzpcx. */
static enum status update(const struct job *job, const struct list *x, const struct list *y,
                          const struct list *w, bool bzpcx) {
  struct coefficients *table = &job->store->blas.coefficients;
  TRY(store_prepare_blas(job->store, job->error));
  coefficients_set(table, job->fields->lists, job->fields->number_count);
  for (int i = 0; i < w->count; i++) {
    w->fields[i]->basis = x->basis;
    if (bzpcx)
      y->fields[i]->basis = x->basis;
  }
  for (int half = 0; half < half_count(x); half++) {
    const struct field_list xs = half_of(x, half), ys = half_of(y, half), ws = half_of(w, half);
    if (bzpcx)
      blas_axpy_bzpcx(table, &xs, &ys, &ws);
    else
      blas_caxpyz(table, job->fields->triangle, &xs, &ys, &ws);
  }
  return STATUS_OK;
}

/* This also serves blas.caxpy_bxpz, which is caxpy onto the list (y, z). */
enum status caxpy_job(struct job *job) {
  struct list x = {0}, y = {0};
  TRY(gather(job, job->fields->inputs, &x, &x));
  TRY(gather(job, &job->fields->outputs[0], &x, &y));
  TRY(gather(job, &job->fields->outputs[1], &x, &y));
  return update(job, &x, &y, &y, false);
}

enum status caxpyz_job(struct job *job) {
  const struct operand *out = job->fields->outputs;
  struct list x = {0}, y = {0}, w = {0};
  TRY(gather(job, &job->fields->inputs[0], &x, &x));
  TRY(gather(job, &job->fields->inputs[1], &x, &y));
  for (; w.count < y.count; w.count++) {
    struct resident **field = &w.fields[w.count];
    *field = store_find(job->store, operand_name(job->fields, out, w.count));
    TRY(*field ? check_like(job, out, w.count, *field, y.fields[0])
               : job_new(job, out, w.count, y.fields[w.count]->type, field));
  }
  return update(job, &x, &y, &w, false);
}

enum status axpy_bzpcx_job(struct job *job) {
  struct list x = {0}, y = {0}, w = {0};
  TRY(gather(job, job->fields->inputs, &x, &x));
  TRY(gather(job, &job->fields->outputs[0], &x, &y));
  TRY(gather(job, &job->fields->outputs[1], &x, &w));
  return update(job, &x, &y, &w, true);
}

/* This also serves field.dot, whose result is one number and no matrix. */
enum status blas_dot_job(struct job *job) {
  struct list x = {0}, y = {0};
  TRY(gather(job, &job->fields->inputs[0], &x, &x));
  TRY(gather(job, &job->fields->inputs[1], &x, &y));
  TRY(store_prepare_blas(job->store, job->error));
  struct reduction *reduction = &job->store->blas.reduction;
  for (int half = 0; half < half_count(&x); half++) {
    const struct field_list xs = half_of(&x, half), ys = half_of(&y, half);
    blas_dot_add(reduction, &xs, &ys);
  }
  double dot[2 * MAX_LIST * MAX_LIST];
  blas_dot_take(reduction, x.count, y.count, dot);
  for (int k = 0; k < 2 * x.count * y.count; k++)
    TRY(error_prefix(job->error, require_finite(dot[k], "inner product", job->error),
                     "\"%s\" and \"%s\"",
                     operand_name(job->fields, &job->fields->inputs[0], k / 2 / y.count),
                     operand_name(job->fields, &job->fields->inputs[1], k / 2 % y.count)));
  job->result = json_object();
  if (job->request->method == METHOD_FIELD_DOT) {
    json_put_numbers(job->result, "dot", dot, 2);
    return STATUS_OK;
  }
  struct json *matrix = json_put(job->result, "dot", json_array());
  const double *entry = dot;
  for (int j = 0; j < x.count; j++) {
    struct json *row = json_put(matrix, NULL, json_array());
    for (int i = 0; i < y.count; i++, entry += 2)
      json_put_numbers(row, NULL, entry, 2);
  }
  return STATUS_OK;
}
