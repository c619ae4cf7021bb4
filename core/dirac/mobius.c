#include "core/dirac/mobius.h"

#include "core/fields/spinor.h"
#include "kernels/device.h"
#include "kernels/site/quark_force.h"

static struct mobius *mobius_of(struct dirac *dirac) {
  return (struct mobius *)dirac;
}

static struct field *scratch_like(const struct mobius *mobius, const struct field *field,
                                  int parity) {
  return &mobius->space->scratch[field->precision][parity];
}

static void fifth_unless(const int *halt, struct mobius *mobius, struct field *out,
                         struct fifth_product product, const struct field *in,
                         const struct field *local) {
  const struct fifth_args args = {.out = field_write(out),
                                  .in = field_read(in),
                                  .local = local ? field_read(local) : (struct view){0},
                                  .matrix = mobius->table.views[product.kind][product.dagger],
                                  .factor = product.factor};
  struct launch launch = over_parity(out->lattice, out->precision);
  launch.team_size = out->ls;
  launch.halt = halt;
  kernel_fifth(launch, &args);
}

void mobius_fifth(struct mobius *mobius, struct field *out, struct fifth_product product,
                  const struct field *in, const struct field *local) {
  fifth_unless(NULL, mobius, out, product, in, local);
}

/* A stencil is factor on_hop Hop in + on_local local, where `local` may be NULL. With `dagger`,
 * each operator in it is replaced by its adjoint. */
struct stencil {
  double factor;
  enum fifth_kind on_hop;
  struct field *in;
  enum fifth_kind on_local;
  const struct field *local;
};

static void apply_stencil(struct mobius *mobius, struct field *out, struct stencil stencil,
                          struct schur_options options) {
  struct fifth_hop_args args = {.on_hop = mobius->table.views[stencil.on_hop][options.dagger],
                                .factor = stencil.factor,
                                .epilogue = epilogue_of(options)};
  if (stencil.local) {
    args.local = field_read(stencil.local);
    args.on_local = mobius->table.views[stencil.on_local][options.dagger];
  }
  struct hop_launches hop =
      hop_launches_begin(&mobius->space->hopping, &args.hop, out, stencil.in, options);
  while (hop_launches_next(&hop))
    kernel_fifth_hop(hop.launch, &args);
}

void mobius_hop(struct mobius *mobius, struct field *out, struct field *in) {
  apply_stencil(mobius, out, (struct stencil){1, FIFTH_ONE, .in = in}, (struct schur_options){0});
}

/* Applies B to the stencil's input. That takes a pass of its own, unless B is a number (Shamir). */
static struct stencil with_b_first(struct mobius *mobius, const struct field *out,
                                   struct stencil stencil, const int *halt) {
  if (mobius->params.mobius.c == 0) {
    stencil.factor *= mobius->params.mobius.b;
    return stencil;
  }
  struct field *product = scratch_like(mobius, out, !out->parity);
  fifth_unless(halt, mobius, product, (struct fifth_product){FIFTH_B, false, 1}, stencil.in, NULL);
  stencil.in = product;
  return stencil;
}

/* out = on_local local + factor (Hop B) in, where the adjoint of Hop B is B^+ Hop^+. */
static void hop_b_plus(struct mobius *mobius, struct field *out, double factor, struct field *in,
                       enum fifth_kind on_local, const struct field *local, bool dagger) {
  const struct stencil stencil = {.factor = factor,
                                  .on_hop = dagger ? FIFTH_B : FIFTH_ONE,
                                  .in = in,
                                  .on_local = on_local,
                                  .local = local};
  apply_stencil(mobius, out, dagger ? stencil : with_b_first(mobius, out, stencil, NULL),
                (struct schur_options){.dagger = dagger});
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  return fifth_check(&mobius_of(dirac)->params, error);
}

static void apply(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger) {
  for (int parity = EVEN; parity <= ODD; parity++)
    hop_b_plus(mobius_of(dirac), &out[parity], 1, &in[!parity], FIFTH_T, &in[parity], dagger);
}

/* S = T - Hop (B T^-1) Hop B and S^+ = T^+ - B^+ Hop^+ (B T^-1)^+ Hop^+. Every matrix that follows
 * a hop is fused with it. */
static void schur(struct dirac *dirac, struct field *out, struct field *in,
                  struct schur_options options) {
  struct mobius *mobius = mobius_of(dirac);
  const bool dagger = options.dagger;
  struct field *odd = scratch_like(mobius, in, ODD);
  const struct stencil first = {1, FIFTH_B_T_INVERSE, .in = in};
  apply_stencil(mobius, odd, dagger ? first : with_b_first(mobius, odd, first, options.halt),
                (struct schur_options){dagger, .halt = options.halt});
  apply_stencil(mobius, out,
                (struct stencil){.factor = -1,
                                 .on_hop = dagger ? FIFTH_B : FIFTH_ONE,
                                 .in = odd,
                                 .on_local = FIFTH_T,
                                 .local = in},
                options);
}

static void reduce(struct dirac *dirac, struct field *out, struct field b[2], bool dagger) {
  struct mobius *mobius = mobius_of(dirac);
  struct field *odd = scratch_like(mobius, out, ODD);
  mobius_fifth(mobius, odd, (struct fifth_product){FIFTH_T_INVERSE, dagger, 1}, &b[ODD], NULL);
  hop_b_plus(mobius, out, -1, odd, FIFTH_ONE, &b[EVEN], dagger);
}

static void complete(struct dirac *dirac, struct field x[2], const struct field *b_odd,
                     bool dagger) {
  struct mobius *mobius = mobius_of(dirac);
  hop_b_plus(mobius, &x[ODD], -1, &x[EVEN], FIFTH_ONE, b_odd, dagger);
  mobius_fifth(mobius, &x[ODD], (struct fifth_product){FIFTH_T_INVERSE, dagger, 1}, &x[ODD], NULL);
}

/* Only the hop depends on the links, and it acts on B x. */
static struct force_norms derivative(struct dirac *dirac, struct field x[2], struct field y[2],
                                     struct kick kick) {
  struct mobius *mobius = mobius_of(dirac);
  struct hop_force_args args = {.links = field_read_su3_halo(mobius->space->hopping.links),
                                .ls = x->ls,
                                .kick = {field_write(kick.momentum), kick.dt}};
  for (int parity = EVEN; parity <= ODD; parity++) {
    struct field *bx = scratch_like(mobius, x, parity);
    mobius_fifth(mobius, bx, (struct fifth_product){FIFTH_B, false, 1}, &x[parity], NULL);
    args.sides.x[parity] = field_read_halo(bx);
    args.sides.y[parity] = field_read_halo(&y[parity]);
  }
  kernel_hop_force(tallied(x->lattice, over_sites(x->lattice, 4)), &args);
  return force_norms_take(x->lattice);
}

void mobius_space_init(struct mobius_space *space, struct arena *arena, struct field *links,
                       int ls) {
  hopping_init(&space->hopping, arena, links, PRECISION_32, ls);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    for (int parity = EVEN; parity <= ODD; parity++)
      spinor_init(&space->scratch[precision][parity], arena, links->lattice, precision, parity, ls);
}

void mobius_init(struct mobius *mobius, struct arena *arena, struct mobius_space *space) {
  static const struct dirac_methods methods = {prepare, apply, schur, reduce, complete, derivative};
  *mobius = (struct mobius){.dirac = {&methods}, .space = space};
  const int ls = space->scratch[0][0].ls;
  const size_t bytes = sizeof(struct fifth_entry[FIFTH_KINDS][2][2]) * (size_t)(ls * ls);
  arena_reserve(arena, &mobius->table.device, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &mobius->table.host, MEMORY_STAGING, bytes);
}

/* In 32 bits, entries below this fraction of their row's largest are dropped. They would add
 * nothing but slow subnormal numbers. */
static const double NEGLIGIBLE = 1e-20;

/* Writes Ls terms, `ls` apart, and returns how many are not zero. The zero terms name the columns
 * that a full row would, so that all threads of a team read the same place. */
static int pack_row(const double *row, int ls, struct fifth_entry *entries) {
  double largest = 0;
  for (int k = 0; k < ls; k++) {
    largest = fmax(largest, fabs(row[k]));
    entries[(ptrdiff_t)k * ls] = (struct fifth_entry){.column = k};
  }
  int terms = 0;
  for (int column = 0; column < ls; column++) {
    const double value = row[column];
    if (value != 0)
      entries[(ptrdiff_t)terms++ * ls] = (struct fifth_entry){
          value, fabs(value) < NEGLIGIBLE * largest ? 0 : (float)value, column};
  }
  return terms;
}

/* Returns the terms of the longest row. */
static int pack(const struct fifth_matrix *matrix, bool dagger, int ls,
                struct fifth_entry *entries) {
  int longest = 0;
  for (int s = 0; s < ls; s++) {
    double row[MAX_LS];
    for (int k = 0; k < ls; k++)
      row[k] = dagger ? matrix->e[k][s] : matrix->e[s][k];
    const int terms = pack_row(row, ls, entries + s);
    longest = terms > longest ? terms : longest;
  }
  return longest;
}

void mobius_set(struct mobius *mobius, const struct fifth_params *params) {
  mobius->params = *params;
  struct fifth_table *table = &mobius->table;
  const int ls = params->mobius.ls;
  struct fifth_entry *host = table->host.data, *device = table->device.data;
  size_t used = 0;
  for (enum fifth_kind kind = 0; kind < FIFTH_KINDS; kind++)
    for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++) {
      struct fifth_matrix matrix;
      fifth_matrix(params, kind, chirality, &matrix);
      for (int dagger = 0; dagger < 2; dagger++) {
        struct fifth_view *view = &table->views[kind][dagger];
        view->entries[chirality] = device + used;
        view->terms[chirality] = pack(&matrix, dagger, ls, host + used);
        used += (size_t)(view->terms[chirality] * ls);
      }
    }
  device_upload(device, host, used * sizeof *host);
}
