#include "core/multigrid/coarse.h"

void coarse_init(struct coarse_operator *op, struct arena *arena, struct lattice *lattice,
                 int colours) {
  op->hasenbusch_shift = NAN;
  struct field *matrices[] = {op->diagonal, op->shift_block, op->shifted, op->inverse, op->scratch};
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

void coarse_set_links(struct coarse_operator *op, int axis) {
  for (int parity = EVEN; parity <= ODD; parity++) {
    const struct field *forward = &op->scratch[parity];
    const struct coarse_links_args args = {field_write(&op->links[parity]),
                                           field_read(forward),
                                           field_read_halo(&op->scratch[!parity]),
                                           .parity = parity,
                                           .axis = axis,
                                           .n = forward->rows};
    kernel_coarse_links(over_entries(forward), &args);
  }
}

/* The Gauss-Jordan steps alternate between two fields, so that the last one writes the inverse. */
static void invert(struct coarse_operator *op, int parity) {
  const struct field *in = &op->shifted[parity];
  for (int pivot = 0, n = in->rows; pivot < n; pivot++) {
    struct field *out = (n - pivot) % 2 ? &op->inverse[parity] : &op->scratch[parity];
    LAUNCH(coarse_pivot, over_entries(out), field_write(out), field_read(in), n, pivot);
    in = out;
  }
}

void coarse_set_shift(struct coarse_operator *op, double hasenbusch_shift) {
  if (op->hasenbusch_shift == hasenbusch_shift)
    return;
  op->hasenbusch_shift = hasenbusch_shift;
  coefficients_set(&op->factor, (double[]){hasenbusch_shift, 0}, 1);
  for (int parity = EVEN; parity <= ODD; parity++) {
    blas_add_multiple(&op->factor, &op->shifted[parity], &op->diagonal[parity],
                      &op->shift_block[parity]);
    invert(op, parity);
  }
}

/* out = addend + matrix local + factor Y neighbours, where each term may be left out. */
struct summands {
  const struct field *addend, *matrix, *local;
  double factor;
  struct field *neighbours;
  const int *halt;
};

static void apply(struct coarse_operator *op, struct field *out, struct summands sum) {
  struct coarse_apply_args args = {.factor = sum.factor, .parity = out->parity, .n = out->colours};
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

void coarse_dirac(struct coarse_operator *op, struct field out[2], struct field in[2]) {
  for (int parity = EVEN; parity <= ODD; parity++)
    apply(
        op, &out[parity],
        (struct summands){
            .matrix = op->diagonal, .local = &in[parity], .factor = 1, .neighbours = &in[!parity]});
}

void coarse_apply_inverse(struct coarse_operator *op, struct field *out, const struct field *in,
                          const int *halt) {
  apply(op, out, (struct summands){.matrix = op->inverse, .local = in, .halt = halt});
}

void coarse_schur(struct coarse_operator *op, struct field *out, struct field *in,
                  const int *halt) {
  apply(op, &op->odd[0], (struct summands){.factor = 1, .neighbours = in, .halt = halt});
  coarse_apply_inverse(op, &op->odd[1], &op->odd[0], halt);
  apply(op, out,
        (struct summands){.matrix = op->shifted,
                          .local = in,
                          .factor = -1,
                          .neighbours = &op->odd[1],
                          .halt = halt});
}

void coarse_reduce(struct coarse_operator *op, struct field *out, struct field b[2]) {
  coarse_apply_inverse(op, op->odd, &b[ODD], NULL);
  apply(op, out, (struct summands){.addend = &b[EVEN], .factor = -1, .neighbours = op->odd});
}

void coarse_complete(struct coarse_operator *op, struct field x[2], const struct field *b_odd) {
  apply(op, op->odd, (struct summands){.addend = b_odd, .factor = -1, .neighbours = &x[EVEN]});
  coarse_apply_inverse(op, &x[ODD], op->odd, NULL);
}

void coarse_piece(struct coarse_operator *op, const struct field *image, struct piece piece) {
  const struct field *matrix = piece.which == PIECE_SHIFT ? op->shift_block : op->diagonal;
  LAUNCH(coarse_piece, over_field(image), piece, field_read(&op->links[image->parity]),
         field_read(&matrix[image->parity]));
}
