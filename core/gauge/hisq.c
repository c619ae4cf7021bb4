#include "core/gauge/hisq.h"

#include "comm/interrupt.h"
#include "core/gauge/links.h"
#include "kernels/site/staples.h"

/* Fat7 has these weights for the paths of one, three, five and seven links. */
static const double FAT7_LINK = 1.0 / 8, THREE = 1.0 / 16, FIVE = 1.0 / 64, SEVEN = 1.0 / 384;
static const double LEPAGE = -1.0 / 8;

void hisq_init(struct hisq *hisq, struct arena *arena, struct field *thin, enum stout_use use) {
  *hisq = (struct hisq){.thin = thin};
  struct field *const fields[] = {&hisq->unitary,    &hisq->fat,        &hisq->spare,  &hisq->fat7,
                                  &hisq->of_staples, &hisq->of_unitary, &hisq->of_long};
  for (int i = 0; i < (use == STOUT_WITH_FORCE ? 7 : 3); i++)
    links_init(fields[i], arena, thin->lattice);
  for (int i = 0; i < 2; i++)
    field_init(&hisq->staples[i], arena, thin->lattice, FIELD_STAPLES, PRECISION_64);
}

/* This is a struct staple_args in terms of fields. A missing base is zero. */
struct step {
  struct field *out, *base, *in;
  double of_base, of_in, of_staples;
  enum staple_sides sides;
};

static struct staple_args args_of(struct field *links, struct step s) {
  const struct view in = s.sides == NO_SIDE ? field_read(s.in) : field_read_halo(s.in);
  return (struct staple_args){.out = field_write(s.out),
                              .base = field_read_if_any(s.base),
                              .in = in,
                              .links = field_read_halo(links),
                              .of_base = s.of_base,
                              .of_in = s.of_in,
                              .of_staples = s.of_staples,
                              .sides = s.sides};
}

/* The kernels move about so many fields of links. */
static struct launch over(const struct field *out, int link_fields) {
  return over_neighbourhoods(out->lattice, out->parts, link_fields * 4 * MATRIX_REALS);
}

static void spread(struct field *links, struct step s) {
  LAUNCH(staples_spread, over(s.out, 5), args_of(links, s));
}

static void cross(struct field *links, struct step s) {
  LAUNCH(staples_cross, over(s.out, 7), args_of(links, s));
}

static void gather(struct field *links, struct step s, bool add) {
  LAUNCH(staples_gather, over(s.out, 6), args_of(links, s), add);
}

static void add_sides(struct field *links, struct field *out, struct field *near, struct field *far,
                      double weight, bool symmetric) {
  const struct view near_view = field_read_halo(near), far_view = field_read_halo(far);
  LAUNCH(staples_sides, over(out, 8), field_write(out), near_view, far_view, field_read_halo(links),
         weight, symmetric);
}

/* The paths nest as in Horner's rule. Their sum is that of S_nu[outer_nu] over nu, for
 *
 *   outer_nu = THREE Y + S_rho[inner_sigma] + S_sigma[inner_rho],
 *   inner_sigma = FIVE Y + SEVEN S_sigma[Y]. */
static void nest_staples(struct hisq *h, struct field *y) {
  struct field *inner = &h->staples[0], *outer = &h->staples[1];
  spread(y, (struct step){inner, y, y, FIVE, .of_staples = SEVEN, BOTH_SIDES});
  cross(y, (struct step){outer, y, inner, THREE, .of_staples = 1, BOTH_SIDES});
}

static void fatten(struct hisq *h, struct field *out, struct field *y, double one_link) {
  nest_staples(h, y);
  gather(y, (struct step){out, y, &h->staples[1], one_link, .of_staples = 1, BOTH_SIDES}, false);
}

/* Adds the gradient for Y of those paths, from the gradient g of their sum. Each S_nu is its own
 * adjoint, so the gradients nest as the staples do, and take their places. */
static void fatten_back(struct hisq *h, struct field *out, struct field *y, struct field *g) {
  struct field *inner = &h->staples[0], *outer = &h->staples[1];
  nest_staples(h, y);
  add_sides(y, out, g, outer, 1, true);
  spread(y, (struct step){outer, .in = g, .of_staples = 1, BOTH_SIDES});
  gather(y, (struct step){out, .in = outer, .of_in = THREE}, true);
  add_sides(y, out, outer, inner, 1, true);
  cross(y, (struct step){inner, .in = outer, .of_staples = 1, BOTH_SIDES});
  gather(y, (struct step){out, .in = inner, .of_in = FIVE, SEVEN, BOTH_SIDES}, true);
  add_sides(y, out, inner, y, SEVEN, true);
}

/* A Lepage path takes the staple on one side twice. This leaves the first of those in staples[0].
 */
static void add_lepage(struct hisq *h, struct field *out, struct field *middle,
                       enum staple_sides side) {
  spread(&h->unitary, (struct step){h->staples, .in = middle, .of_staples = 1, side});
  if (out)
    gather(&h->unitary, (struct step){out, .in = h->staples, .of_staples = LEPAGE, side}, true);
}

/* The staples on the two sides are each other's adjoints, so W and g have the same roles. */
static void lepage_back(struct hisq *h, struct field *out, struct field *g) {
  struct field *w = &h->unitary;
  for (int turn = 0; turn < 2; turn++) {
    struct field *middle = turn ? g : w, *other = turn ? w : g;
    add_lepage(h, turn ? out : NULL, middle, SIDE_AHEAD);
    add_sides(w, out, other, h->staples, LEPAGE, false);
    add_lepage(h, turn ? out : NULL, middle, SIDE_BEHIND);
    add_sides(w, out, h->staples, other, LEPAGE, false);
  }
}

enum status hisq_update(struct hisq *h, struct error *error) {
  if (h->thin_version == h->thin->version)
    return STATUS_OK;
  TRY(interrupt_point(error));
  struct field *fat7 = h->fat7.lattice ? &h->fat7 : &h->spare;
  fatten(h, fat7, h->thin, FAT7_LINK);
  LAUNCH(unitarise, over_sites(fat7->lattice, 4), field_write(&h->unitary), field_read(fat7));
  fatten(h, &h->fat, &h->unitary, hisq_one_link(0));
  add_lepage(h, &h->fat, &h->unitary, SIDE_AHEAD);
  add_lepage(h, &h->fat, &h->unitary, SIDE_BEHIND);
  h->thin_version = h->thin->version;
  return STATUS_OK;
}

struct field *hisq_centred_products(struct hisq *h) {
  LAUNCH(long_links, over(&h->spare, 2), field_write(&h->spare), field_read_halo(&h->unitary));
  return &h->spare;
}

int64_t hisq_pull_back(struct hisq *h, double filter, struct field *force) {
  struct field *g = &h->of_unitary, *of_thin = &h->spare;
  if (!h->has_gradients) {
    field_zero(&h->of_staples);
    field_zero(&h->of_long);
    field_zero(g);
  }
  h->has_gradients = false;
  LAUNCH(long_links_gradient, over(g, 4), field_write(g), field_read_halo(&h->of_long),
         field_read_halo(&h->unitary));
  fatten_back(h, g, &h->unitary, &h->of_staples);
  lepage_back(h, g, &h->of_staples);
  const struct totals filtered =
      TOTALS(unitarise_gradient, g->lattice, 4, field_write(g), field_read(&h->fat7), filter);
  gather(h->thin, (struct step){of_thin, g, h->staples, .of_base = FAT7_LINK}, false);
  fatten_back(h, of_thin, h->thin, g);
  LAUNCH(gradient_kick, over_sites(g->lattice, 4), field_read(of_thin), field_read_su3(h->thin),
         {field_write(force), 1});
  return isfinite(filtered.sum[0]) ? (int64_t)filtered.sum[0] : 0;
}
