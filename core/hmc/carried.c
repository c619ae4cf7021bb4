#include "core/hmc/carried.h"

#include "core/fields/spinor.h"
#include "core/io/carried_file.h"
#include "kernels/site/fields.h"

enum { MAX_HALVES = 2 * MAX_TERMS * MAX_FLAVOURS / 2 };

/* Runs `term` through every part that has a pseudofermion. */
#define EACH_PSEUDOFERMION(set)                                                                    \
  for (int index = 0; index < (set)->count; index++)                                               \
    for (const struct term *term = &(set)->terms[index]; term && term->phi; term = term->next)

#define PLACE_OF(term, carried)                                                                    \
  (&(carried)->places[term_owner(term)][1 + (term)->info->rung][(term)->part])

enum status carried_follow(struct carried *carried, const struct term_set *set,
                           struct error *error) {
  if (!ensemble_is_smd(set->ensemble))
    return STATUS_OK;
  carried->pool.headroom = set->pool.headroom;
  EACH_PSEUDOFERMION (set) {
    struct place *place = PLACE_OF(term, carried);
    if (!place->halves)
      TRY(pool_take(&carried->pool, term->phi->kind, term->phi->ls, term->phi_halves,
                    &place->halves, error));
    place->count = term->phi_halves;
  }
  return STATUS_OK;
}

void carried_init(struct carried *carried, struct arena *arena, const struct term_set *set) {
  if (!ensemble_is_smd(set->ensemble))
    return;
  momentum_init(&carried->momentum, arena, set->pool.lattice);
  carried->pool = (struct pool){set->pool.lattice, .arena = arena};
  if (carried_follow(carried, set, &(struct error){""}) != STATUS_OK)
    arena->obstacle = "the host has none left";
  carried->pool.arena = NULL;
}

void carried_release(struct carried *carried) {
  pool_release(&carried->pool);
}

bool carried_serves(const struct carried *carried, const struct term_set *set) {
  bool serves = carried->present;
  EACH_LADDER (q, set->ensemble)
    for (int k = 0; k < MAX_HASENBUSCH; k++) {
      const struct quark_params *quark = &set->ensemble->quarks[q];
      serves &= carried->masses[q][k] == (k < quark->hasenbusch_count ? quark->hasenbusch[k] : 0);
    }
  return serves;
}

static void mark_present(struct carried *carried, const struct ensemble *ensemble) {
  carried->present = true;
  memset(carried->masses, 0, sizeof carried->masses);
  EACH_LADDER (q, ensemble)
    for (int k = 0; k < ensemble->quarks[q].hasenbusch_count; k++)
      carried->masses[q][k] = ensemble->quarks[q].hasenbusch[k];
}

/* Lists the halves of all pseudofermions, and returns their number. */
static int list_halves(const struct carried *carried, const struct term_set *set,
                       struct field *halves[MAX_HALVES]) {
  int count = 0;
  EACH_PSEUDOFERMION (set)
    for (int parity = EVEN; parity < term->phi_halves; parity++)
      halves[count++] = &PLACE_OF(term, carried)->halves[parity];
  return count;
}

/* A norm would do, but a CPU and a GPU round it differently, and must read each other's files. */
static uint64_t hash_of(const struct field *field, int parity, int first) {
  struct launch launch = over_parity(field->lattice, PRECISION_64);
  launch.items *= field->multiplicity;
  LAUNCH(values_hash, tallied(field->lattice, launch), field_read(field), parity,
         field->multiplicity, first);
  return hash_of_sums(lattice_totals(field->lattice).sum);
}

uint64_t carried_digest(const struct carried *carried, const struct term_set *set) {
  if (!carried_serves(carried, set))
    return 0;
  struct field *halves[MAX_HALVES];
  const struct field *momentum = &carried->momentum;
  uint64_t digest = scramble(hash_of(momentum, EVEN, 0) +
                             hash_of(momentum, ODD, momentum->lattice->geometry.half_volume));
  for (int i = 0, count = list_halves(carried, set, halves); i < count; i++)
    digest = scramble(digest ^ hash_of(halves[i], halves[i]->parity, 0));
  return digest | 1;
}

void carried_copy(struct carried *to, const struct carried *from) {
  to->present = from->present;
  if (!from->present)
    return;
  memcpy(to->masses, from->masses, sizeof to->masses);
  field_copy(&to->momentum, &from->momentum);
  for (int owner = 0; owner < TERM_OWNERS; owner++)
    for (int rung = 0; rung < MAX_HASENBUSCH + 2; rung++)
      for (int part = 0; part < MAX_FLAVOURS / 2; part++) {
        const struct place *a = &to->places[owner][rung][part],
                           *b = &from->places[owner][rung][part];
        for (int parity = EVEN; parity < a->count && parity < b->count; parity++)
          field_copy(&a->halves[parity], &b->halves[parity]);
      }
}

/* kept^2 + fresh^2 = 1, so mixing two Gaussian fields of one distribution gives that again. */
struct mixture {
  double kept, fresh;
};

static struct mixture mixture_in(const struct ensemble *ensemble) {
  const double damping = ensemble->trajectory.friction * ensemble->trajectory.length;
  return (struct mixture){comm_from_rank_0(exp(-damping)),
                          comm_from_rank_0(sqrt(-expm1(-2 * damping)))};
}

void carried_mix_momenta(const struct carried *carried, const struct term_set *set,
                         struct field *momentum) {
  if (!carried_serves(carried, set))
    return;
  const struct mixture mixture = mixture_in(set->ensemble);
  momentum_combine(momentum, mixture.kept, &carried->momentum, mixture.fresh, momentum);
}

void carried_mix_pseudofermions(const struct carried *carried, struct term_set *set) {
  if (!carried_serves(carried, set))
    return;
  const struct mixture mixture = mixture_in(set->ensemble);
  EACH_PSEUDOFERMION (set)
    for (int parity = EVEN; parity < term->phi_halves; parity++)
      spinor_combine(&term->phi[parity], mixture.kept, &PLACE_OF(term, carried)->halves[parity],
                     mixture.fresh, &term->phi[parity]);
}

void carried_take(struct carried *carried, const struct term_set *set, const struct field *momentum,
                  double sign) {
  momentum_combine(&carried->momentum, sign, momentum, 0, momentum);
  EACH_PSEUDOFERMION (set)
    for (int parity = EVEN; parity < term->phi_halves; parity++)
      field_copy(&PLACE_OF(term, carried)->halves[parity], &term->phi[parity]);
  mark_present(carried, set->ensemble);
}

/* Most pseudofermions live on even sites alone. Two halves of one shape therefore share a file, as
 * if they were the two parities of one spinor. */
static enum status move_files(struct carried *carried, const struct term_set *set,
                              const char *links_path, carried_file_move *move,
                              struct error *error) {
  TRY(move(&carried->momentum, 1, carried_file_path(links_path, 0).text, error));
  struct field *halves[MAX_HALVES];
  const int count = list_halves(carried, set, halves);
  for (int first = 0, file = 1, size; first < count; first += size, file++) {
    size = first + 1 < count && halves[first]->kind == halves[first + 1]->kind &&
                   halves[first]->ls == halves[first + 1]->ls
               ? 2
               : 1;
    struct field spinor[2];
    for (int parity = EVEN; parity < size; parity++) {
      spinor[parity] = *halves[first + parity];
      spinor[parity].parity = parity;
    }
    TRY(move(spinor, size, carried_file_path(links_path, file).text, error));
  }
  return STATUS_OK;
}

enum status carried_write(struct carried *carried, const struct term_set *set,
                          const char *links_path, struct error *error) {
  if (!carried_serves(carried, set))
    return STATUS_OK;
  return move_files(carried, set, links_path, carried_file_write, error);
}

enum status carried_check(struct carried *carried, const struct term_set *set,
                          const char *links_path, struct error *error) {
  return move_files(carried, set, links_path, carried_file_check, error);
}

enum status carried_read(struct carried *carried, const struct term_set *set,
                         const char *links_path, uint64_t digest, struct error *error) {
  carried->present = false;
  TRY(move_files(carried, set, links_path, carried_file_read, error));
  mark_present(carried, set->ensemble);
  carried->present = carried_digest(carried, set) == digest;
  if (carried->present)
    return STATUS_OK;
  TRY(devices_status(error));
  return error_set(error, STATUS_INPUT,
                   "the momenta and pseudofermions beside %s are not those of its cycle",
                   links_path);
}
