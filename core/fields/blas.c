#include "core/fields/blas.h"

#include "kernels/device.h"

struct field_list field_list_of(struct field *fields, int count) {
  struct field_list list = {.count = count};
  for (int k = 0; k < count; k++)
    list.fields[k] = &fields[k];
  return list;
}

void coefficients_init(struct coefficients *table, struct arena *arena, int capacity) {
  const size_t bytes = (size_t)capacity * sizeof(struct coefficient);
  arena_reserve(arena, &table->device, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &table->host, MEMORY_STAGING, bytes);
}

void coefficients_set(struct coefficients *table, const double *values, int count) {
  struct coefficient *entries = table->host.data;
  for (int i = 0; i < count; i++, values += 2)
    entries[i] = coefficient_of(values[0], values[1]);
  device_upload(table->device.data, entries, (size_t)count * sizeof *entries);
}

/* views() gathers here which precisions the lists of one call have. */
struct call {
  const struct field *widest;
  bool any_narrow;
};

static struct view_list views(struct call *call, const struct field_list *list, bool written) {
  struct view_list out = {.count = list->count};
  for (int k = 0; k < list->count; k++) {
    struct field *field = list->fields[k];
    out.data[k] = (written ? field_write(field) : field_read(field)).data;
    out.narrow |= (uint64_t)(field->precision == PRECISION_32) << k;
    if (field->precision == PRECISION_64)
      call->widest = field;
  }
  call->any_narrow |= out.narrow != 0;
  return out;
}

static struct launch plan(const struct call *call, int groups, struct list_shape *shape) {
  const struct field *field = call->widest;
  const struct view view = field_read(field);
  const bool wide = field->precision == PRECISION_64;
  *shape = (struct list_shape){.pairs = view.parts * view.chunks / (wide ? 2 : 1),
                               .bordered = !kind_has_parity(field->kind),
                               .mixed = wide && call->any_narrow};
  struct launch launch = over_field(field);
  launch.items *= shape->bordered ? 2 : 1;
  launch.groups = groups;
  return launch;
}

static void caxpyz(struct steering steering, enum triangle triangle, const struct field_list *x,
                   const struct field_list *y, const struct field_list *w) {
  struct call call = {.widest = x->fields[0]};
  struct list_caxpy_args args = {.a = steering.table, .triangle = triangle};
  args.x = views(&call, x, false);
  args.y = views(&call, y, false);
  args.w = views(&call, w, true);
  struct launch launch = plan(&call, groups_of(w->count, CAXPY_GROUP), &args.shape);
  launch.halt = steering.halt;
  kernel_list_caxpy(launch, &args);
}

void blas_caxpyz(const struct coefficients *a, enum triangle triangle, const struct field_list *x,
                 const struct field_list *y, const struct field_list *w) {
  caxpyz((struct steering){.table = a->device.data}, triangle, x, y, w);
}

void blas_combine(const struct coefficients *a, const struct field_list *x,
                  const struct field_list *w) {
  blas_caxpyz(a, TRIANGLE_NONE, x, &(struct field_list){0}, w);
}

void blas_caxpy_steered(struct steering steering, const struct field_list *x,
                        const struct field_list *y) {
  caxpyz(steering, TRIANGLE_NONE, x, y, y);
}

void blas_add_multiple(const struct coefficients *a, struct field *w, struct field *y,
                       struct field *x) {
  blas_caxpyz(a, TRIANGLE_NONE, &(struct field_list){1, {x}}, &(struct field_list){1, {y}},
              &(struct field_list){1, {w}});
}

void blas_axpy_bzpcx(const struct coefficients *abc, const struct field_list *x,
                     const struct field_list *y, const struct field_list *w) {
  struct call call = {.widest = x->fields[0]};
  struct list_axpy_bzpcx_args args = {.abc = abc->device.data};
  args.x = views(&call, x, false);
  args.y = views(&call, y, true);
  args.w = views(&call, w, true);
  const struct launch launch = plan(&call, 1, &args.shape);
  kernel_list_axpy_bzpcx(launch, &args);
}

int blas_dot_tallies(int x_count, int y_count) {
  return x_count * groups_of(y_count, DOT_GROUP);
}

void blas_dot_add(struct reduction *reduction, const struct field_list *x,
                  const struct field_list *y) {
  blas_dot_add_unless(NULL, reduction, x, y);
}

void blas_dot_add_unless(const int *halt, struct reduction *reduction, const struct field_list *x,
                         const struct field_list *y) {
  struct call call = {.widest = x->fields[0]};
  struct list_dot_args args;
  args.x = views(&call, x, false);
  args.y = views(&call, y, false);
  struct launch launch = plan(&call, blas_dot_tallies(x->count, y->count), &args.shape);
  launch.halt = halt;
  kernel_list_dot(adding_to(reduction_tally(reduction), call.widest->lattice, launch), &args);
}

void blas_dot_take(struct reduction *reduction, int x_count, int y_count, double *dot) {
  const struct tally *tallies = reduction_take_sums(reduction, blas_dot_tallies(x_count, y_count));
  for (int j = 0; j < x_count; j++)
    for (int k = 0; k < 2 * y_count; k++)
      *dot++ = sum_value(tallies[blas_dot_tallies(j, y_count) + k / MAX_SUMS].sum[k % MAX_SUMS]);
}
