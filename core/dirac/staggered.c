#include "core/dirac/staggered.h"

#include "core/dirac/hopping.h"
#include "kernels/site/staples.h"

static struct staggered *staggered_of(struct dirac *dirac) {
  return (struct staggered *)dirac;
}

void staggered_set(struct staggered *op, double mass, double epsilon) {
  op->dirac.hop_mass = mass;
  for (enum precision p = 0; p < PRECISION_COUNT && epsilon != op->epsilon; p++)
    op->legs[p][EVEN].links_version = op->legs[p][ODD].links_version = 0;
  op->epsilon = epsilon;
}

static double long_weight(const struct staggered *op) {
  return link_map_is_hisq(op->map) ? hisq_long_weight(op->epsilon) : 0;
}

/* Quarks are antiperiodic in time. */
static struct windings windings_of(struct staggered *op) {
  double(*turns)[2] = op->windings.of_axis;
  if (turns[0][0] != 0 || turns[0][1] != 0)
    return op->windings;
  phases_of(op->theta, turns);
  for (int part = 0; part < 2; part++)
    turns[TIME_AXIS][part] *= -1;
  return op->windings;
}

static void build_legs(struct staggered *op) {
  struct field *links = op->map->links;
  struct legs_build_args args = {.unitary = field_read_halo(links), .windings = windings_of(op)};
  if (link_map_is_hisq(op->map)) {
    args.fat = field_read_halo(&op->map->hisq.fat);
    args.centred = field_read_halo(hisq_centred_products(&op->map->hisq));
    args.one_link = hisq_one_link(op->epsilon) - hisq_one_link(0);
  }
  struct launch launch = over_parity(links->lattice, PRECISION_64);
  launch.groups = DIRECTIONS;
  for (args.parity = EVEN; args.parity <= ODD; args.parity++) {
    args.out = derived_write(&op->legs[PRECISION_64][args.parity], links);
    kernel_legs_build(launch, &args);
  }
}

static struct view legs_of(struct staggered *op, enum precision precision, int parity) {
  struct derived *wide = &op->legs[PRECISION_64][parity], *legs = &op->legs[precision][parity];
  if (!derived_is_current(wide, op->map->links))
    build_legs(op);
  if (!derived_is_current(legs, op->map->links))
    LAUNCH(legs_narrow, over_field(&legs->field), derived_write(legs, op->map->links),
           field_read(&wide->field));
  return field_read(&legs->field);
}

/* Puts the faces that have arrived for a region into the halos of some vectors. */
static void unpack(struct launch launch, const struct colour_unpack_args args[]) {
  launch.items = 0;
  for (int mu = 0; mu < 4; mu++)
    launch.items += 2 * launch.region.faces[mu].values;
  kernel_colour_unpack(launch, args);
}

/* For each system, out = factor H in on that parity, and then its epilogue. */
static void hop(struct staggered *op, const struct schur_batch *batch, int parity, double factor) {
  const struct field *first = batch->systems->in;
  const struct view legs = legs_of(op, first->precision, parity);
  const int depth = op->dirac.shape.faces.depth;
  struct staggered_hop_args args[MAX_SYSTEMS];
  struct colour_pack_args packed[MAX_SYSTEMS];
  struct colour_unpack_args unpacked[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++) {
    const struct schur_system *system = &batch->systems[i];
    args[i] = (struct staggered_hop_args){
        field_write(system->out), field_lend_halo(system->in), legs, parity, factor,
        long_weight(op),          epilogue_of(system)};
    packed[i] = (struct colour_pack_args){args[i].in, depth};
    unpacked[i] = (struct colour_unpack_args){args[i].in, depth};
  }
  struct batch lanes;
  struct launch whole = batch_launch(over_parity(first->lattice, first->precision), batch, &lanes);
  struct faces *faces = faces_of(batch, &op->faces);
  if (!batch->faces_sent && is_split(whole.geometry))
    LAUNCH_BY_REGION(colour_pack, whole, ((struct face_traffic){faces, .sends = true, !parity}),
                     packed);
  struct region_launches each = {whole, .traffic = {faces, true, batch->sends_faces, parity}};
  while (region_launches_next(&each)) {
    if (is_split(whole.geometry))
      unpack(each.launch, unpacked);
    kernel_staggered_hop(each.launch, args);
  }
}

/* out = factor H in + shift local, where `local` may be NULL. */
static void hop_plus(struct dirac *dirac, struct field *out, double factor, struct field *in,
                     double shift, const struct field *local) {
  struct schur_batch batch = single_hop(out, in, false);
  batch.systems->mapped = (struct field *)local;
  batch.systems->shift = local ? shift : 0;
  hop(staggered_of(dirac), &batch, out->parity, factor);
}

static enum status prepare(struct dirac *dirac, struct error *error) {
  (void)error;
  legs_of(staggered_of(dirac), PRECISION_64, EVEN);
  return STATUS_OK;
}

static double sign_of(bool dagger) {
  return dagger ? -1 : 1;
}

static void apply(struct dirac *dirac, struct field out[2], struct field in[2], bool dagger) {
  for (int parity = EVEN; parity <= ODD; parity++)
    hop_plus(dirac, &out[parity], sign_of(dagger), &in[!parity], dirac->hop_mass, &in[parity]);
}

static void schur(struct dirac *dirac, const struct schur_batch *batch) {
  hop(staggered_of(dirac), batch, batch->dagger ? EVEN : ODD, sign_of(batch->dagger));
}

static void reduce(struct dirac *dirac, struct field *out, struct field b[2], bool dagger) {
  hop_plus(dirac, out, -sign_of(dagger), &b[ODD], dirac->hop_mass, &b[EVEN]);
}

static void complete(struct dirac *dirac, struct field x[2], const struct field *b_odd,
                     bool dagger) {
  const double inverse = 1 / dirac->hop_mass;
  hop_plus(dirac, &x[ODD], -sign_of(dagger) * inverse, &x[EVEN], inverse, b_odd);
}

void staggered_init(struct staggered *op, struct arena *arena, struct link_map *map,
                    const double theta[4]) {
  static const struct dirac_methods METHODS = {
      .prepare = prepare, .apply = apply, .schur = schur, .reduce = reduce, .complete = complete};
  const bool is_long = link_map_is_hisq(map);
  const struct face_shape faces = {
      is_long ? COLOUR_DEPTH : 1,
      1,
      {COLOUR_FACE_BYTES_64, COLOUR_FACE_BYTES_32, COLOUR_FACE_BYTES_16}};
  struct lattice *lattice = map->links->lattice;
  *op = (struct staggered){{&METHODS, .shape = {FIELD_COLOUR, 1, faces}}, .map = map};
  for (int mu = 0; mu < 4; mu++) /* quark_check_grid() tells users more. */
    if (lattice->grid[mu] > 1 && lattice->geometry.local[mu] < faces.depth)
      arena->obstacle = "a local extent is below the depth of the faces";
  memcpy(op->theta, theta, sizeof op->theta);
  for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
    for (int parity = EVEN; parity <= ODD; parity++)
      field_init_on_parity(&op->legs[precision][parity].field, arena, lattice,
                           is_long ? FIELD_LONG_LEGS : FIELD_SHORT_LEGS, precision, parity, 1);
  faces_init(&op->faces, arena, &lattice->halo, faces, 1);
}

static void take_outer_products(struct staggered_sum *sum) {
  struct staggered *op = sum->op;
  struct staggered_outer_args *args = &sum->pending;
  if (link_map_is_hisq(op->map)) {
    struct hisq *hisq = &op->map->hisq;
    args->fat = field_write(&hisq->of_staples);
    args->direct = field_write(&hisq->of_unitary);
    args->naik = field_write(&hisq->of_long);
    args->one_link = hisq_one_link(op->epsilon);
    args->long_weight = long_weight(op);
    args->add = hisq->has_gradients;
    hisq->has_gradients = true;
  } else {
    args->fat = field_write(sum->gradient);
    args->add = sum->has_gradient;
    sum->has_gradient = true;
  }
  args->windings = windings_of(op);
  kernel_staggered_outer(over_sites(op->map->links->lattice, 4), args);
  *args = (struct staggered_outer_args){0};
}

/* With x the solution, the action changes by 2 weight Re x^+ dH (H x). The hop leaves x with its
 * halo, and sends the faces of H x. */
void staggered_sum_add(struct staggered_sum *sum, struct field *solution, double weight) {
  struct staggered *op = sum->op;
  struct staggered_outer_args *args = &sum->pending;
  struct field *image = &sum->images[args->count];
  struct schur_batch batch = single_hop(image, solution, false);
  batch.sends_faces = true;
  hop(op, &batch, ODD, 1);
  struct region_launches each = {over_field(image), .traffic = {&op->faces, .reads = true}};
  while (is_split(each.whole.geometry) && region_launches_next(&each))
    unpack(each.launch,
           &(struct colour_unpack_args){field_lend_halo(image), op->dirac.shape.faces.depth});
  args->vectors[EVEN][args->count] = field_read(solution).data;
  args->vectors[ODD][args->count] = field_read(image).data;
  args->weights[args->count++] = weight;
  if (args->count == MAX_OUTER_PRODUCTS)
    take_outer_products(sum);
}

struct force_norms staggered_sum_kick(struct staggered_sum *sum, struct kick kick) {
  if (sum->pending.count > 0)
    take_outer_products(sum);
  if (!sum->has_gradient)
    return (struct force_norms){0};
  struct field *links = sum->op->map->links;
  return force_norms_of(TOTALS(gradient_kick, links->lattice, 4, field_read(sum->gradient),
                               field_read_su3(links), {field_write(kick.momentum), kick.dt}));
}
