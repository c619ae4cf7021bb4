#include "core/multigrid/coarse.h"

#include "core/fields/spinor.h"

void coarse_init(struct coarse_operator *op, struct arena *arena, struct lattice *lattice,
                 int colours) {
  op->precision = PRECISION_32;
  op->shifts.rho = NAN;
  struct field *matrices[] = {op->diagonal, op->shift_block, op->shifted, op->inverse};
  for (int parity = EVEN; parity <= ODD; parity++) {
    for (size_t i = 0; i < sizeof matrices / sizeof(struct field *); i++)
      field_init_coarse_matrix(&matrices[i][parity], arena, lattice, FIELD_COARSE_MATRIX, parity,
                               colours, colours);
    field_init_coarse_matrix(&op->links[parity], arena, lattice, FIELD_COARSE_LINKS, parity,
                             colours * DIRECTIONS, colours);
  }
  for (int i = 0; i < 2; i++)
    field_init_on_parity(&op->odd[i], arena, lattice, FIELD_COARSE, PRECISION_32, ODD, colours);
  coefficients_init(&op->factor, arena, 1);
}

static struct launch over_entries(const struct field *matrix) {
  struct launch launch = over_field(matrix);
  launch.groups = matrix->parts;
  return launch;
}

struct field *coarse_scratch(struct coarse_operator *op) {
  op->shifts.rho = NAN;
  return op->shifted;
}

void coarse_set_diagonal(struct coarse_operator *op) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    struct field *out = &op->diagonal[parity];
    LAUNCH(coarse_mirror, over_entries(out), field_write(out), field_read(&op->shifted[parity]),
           out->rows);
  }
}

void coarse_set_links(struct coarse_operator *op, int axis) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct field *forward = &op->shifted[parity];
    const struct coarse_links_args args = {field_write(&op->links[parity]),
                                           field_read(forward),
                                           field_read_halo(&op->shifted[!parity]),
                                           .parity = parity,
                                           .axis = axis,
                                           .n = forward->rows};
    struct launch launch = over_field(forward);
    launch.items *= 2;
    kernel_coarse_links(launch, &args);
  }
}

static void add_twist(struct field *matrix, double mu) {
  if (mu != 0)
    LAUNCH(coarse_twist, over_field(matrix), field_write(matrix), matrix->rows, mu);
}

static void add_shift(struct coarse_operator *op, struct field *out) {
  blas_add_multiple(&op->factor, out, &op->diagonal[out->parity], &op->shift_block[out->parity]);
  add_twist(out, op->shifts.mu);
}

/* The Gauss-Jordan steps alternate between two fields, so that the last one writes the inverse. */
static void invert(struct coarse_operator *op, int parity) {
  struct field *fields[] = {&op->inverse[parity], &op->shifted[parity]};
  const int n = op->inverse->rows;
  add_shift(op, fields[n % 2]);
  for (int pivot = 0; pivot < n; pivot++) {
    struct field *in = fields[(n - pivot) % 2], *out = fields[(n - pivot - 1) % 2];
    LAUNCH(coarse_pivot, over_entries(out), field_write(out), field_read(in), n, pivot);
  }
}

void coarse_prepare(struct coarse_operator *op, struct shifts shifts, enum precision precision) {
  op->precision = precision;
  if (op->shifts.rho == shifts.rho && op->shifts.mu == shifts.mu)
    return;
  op->shifts = shifts;
  coefficients_set(&op->factor, (double[]){shifts.rho, 0}, 1);
  for (int parity = EVEN; parity <= ODD; parity++)
    invert(op, parity);
  add_shift(op, &op->shifted[EVEN]); /* nothing applies the odd one */
}

/* out = addend + matrix local + factor Y neighbours, where each term may be left out. */
struct summands {
  const struct field *addend, *matrix, *local;
  double factor;
  struct field *neighbours;
  const int *halt;
  bool rounded; /* Y is taken in 16 bits */
};

static void apply(struct coarse_operator *op, struct field *out, struct summands sum) {
  struct coarse_apply_args args = {
      .factor = sum.factor, .parity = out->parity, .n = out->colours, .rounded = sum.rounded};
  if (sum.addend)
    args.addend = field_read(sum.addend);
  if (sum.matrix) {
    args.matrix = field_read(&sum.matrix[out->parity]);
    args.local = field_read(sum.local);
  }
  if (sum.neighbours) {
    args.links = field_read(&op->links[out->parity]);
    args.neighbours = field_read_halo(sum.neighbours);
  }
  args.out = field_write(out);
  struct launch launch = over_field(out);
  launch.team_size = DIRECTIONS;
  launch.halt = sum.halt;
  kernel_coarse_apply(launch, &args);
}

void coarse_dirac(struct coarse_operator *op, double mu, struct field out[2], struct field in[2]) {
  struct field *matrix = mu != 0 ? coarse_scratch(op) : op->diagonal;
  for (int parity = EVEN; parity <= ODD; parity++) {
    if (mu != 0)
      field_copy(&matrix[parity], &op->diagonal[parity]);
    add_twist(&matrix[parity], mu);
    apply(op, &out[parity],
          (struct summands){
              .matrix = matrix, .local = &in[parity], .factor = 1, .neighbours = &in[!parity]});
  }
}

/* Adds Y neighbours in the precision that the operator was prepared for. */
static void apply_with_links(struct coarse_operator *op, struct field *out, struct summands sum) {
  sum.rounded = op->precision == PRECISION_16;
  apply(op, out, sum);
}

static void apply_inverse(struct coarse_operator *op, struct field *out, const struct field *in,
                          const int *halt) {
  apply(op, out, (struct summands){.matrix = op->inverse, .local = in, .halt = halt});
}

/* out = the `diagonal` summands - Y (D - Y)^-1 Y in */
static void schur_with(struct coarse_operator *op, struct field *out, struct field *in,
                       struct summands diagonal) {
  apply_with_links(op, &op->odd[0],
                   (struct summands){.factor = 1, .neighbours = in, .halt = diagonal.halt});
  apply_inverse(op, &op->odd[1], &op->odd[0], diagonal.halt);
  diagonal.factor = -1;
  diagonal.neighbours = &op->odd[1];
  apply_with_links(op, out, diagonal);
}

void coarse_schur(struct coarse_operator *op, struct field *out, struct field *in,
                  const int *halt) {
  schur_with(op, out, in, (struct summands){.matrix = op->shifted, .local = in, .halt = halt});
}

void coarse_residual(struct coarse_operator *op, struct field *out, struct field *x,
                     const struct field *b) {
  coarse_schur(op, out, x, NULL);
  spinor_combine(out, 1, b, -1, out);
}

void coarse_jacobi(struct coarse_operator *op, struct field *z, struct field *w,
                   const struct field *r, const int *halt) {
  apply_inverse(op, z, r, halt);
  schur_with(op, w, z, (struct summands){.addend = r, .halt = halt});
}

void coarse_reduce(struct coarse_operator *op, struct field *out, struct field b[2]) {
  apply_inverse(op, op->odd, &b[ODD], NULL);
  apply_with_links(op, out,
                   (struct summands){.addend = &b[EVEN], .factor = -1, .neighbours = op->odd});
}

void coarse_complete(struct coarse_operator *op, struct field x[2], const struct field *b_odd) {
  apply_with_links(op, op->odd,
                   (struct summands){.addend = b_odd, .factor = -1, .neighbours = &x[EVEN]});
  apply_inverse(op, &x[ODD], op->odd, NULL);
}

void coarse_piece(struct coarse_operator *op, const struct field *image, struct piece piece) {
  const struct field *matrix = piece.which == PIECE_SHIFT ? op->shift_block : op->diagonal;
  LAUNCH(coarse_piece, over_field(image), piece, field_read(&op->links[image->parity]),
         field_read(&matrix[image->parity]));
}
