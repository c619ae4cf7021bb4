#include "core/terms/term.h"

#include "core/fields/spinor.h"
#include "core/terms/solutions.h"

int term_owner(const struct term *term) {
  return term->sea ? term->info->quark : MAX_QUARKS + (int)term->info->parts[term->part].kind;
}

enum status term_refresh(struct term *term, int trajectory, struct error *error) {
  TRY(link_map_update(term->map, error));
  for (; term && term->methods->heatbath; term = term->next) {
    /* The noise depends on the quark, the rung and the part, so other terms never change it. */
    const struct noise noise =
        noise_for(term->ensemble->seed, trajectory, NOISE_HEATBATH, term_owner(term),
                  term->part << 8 | (term->info->rung & 0xff));
    term->noise_norm2 = 0;
    TRY(term->methods->heatbath(term, noise, term->phi, error));
  }
  return STATUS_OK;
}

enum status term_action(struct term *term, double *action, struct error *error) {
  TRY(link_map_update(term->map, error));
  for (*action = 0; term; term = term->next) {
    double part;
    TRY(term->methods->action(term, &part, error));
    *action += part;
  }
  return STATUS_OK;
}

enum status term_solve_ahead(struct term *term, struct reuse reuse, struct error *error) {
  TRY(link_map_update(term->map, error));
  for (; term; term = term->next)
    if (term->kept->x && !is_current(term->kept, reuse))
      TRY(term->methods->solve(term, reuse, error));
  return STATUS_OK;
}

enum status term_force(struct term *term, struct force_sink *sink, struct reuse reuse,
                       struct error *error) {
  TRY(link_map_update(term->map, error));
  for (; term; term = term->next)
    TRY(term->methods->force(term, sink, reuse, error));
  return STATUS_OK;
}

enum status term_take_pseudofermion(struct term *term, struct pool *pool, int ls, int halves,
                                    struct error *error) {
  term->phi_halves = halves;
  return pool_take(pool, FIELD_SPINOR, ls, halves, &term->phi, error);
}

void term_draw_noise(struct term *term, struct noise noise, struct field *eta) {
  spinor_set_noise(eta, noise);
  term->noise_norm2 += spinor_norm2(eta);
}

struct noise spectrum_noise(const struct ensemble *ensemble, int quark, int trajectory) {
  return noise_for(ensemble->seed, trajectory, NOISE_SPECTRUM, quark, 0);
}
