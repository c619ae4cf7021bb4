#include "core/model/terms.h"

#include "core/model/quark_family.h"

#include <stdio.h>

static int terms_without_quark(const struct ensemble *ensemble, struct term_info *terms) {
  (void)ensemble;
  int count = 0;
#define ADD(ID, own_name, present, ...)                                                            \
  if (present)                                                                                     \
    terms[count++] = (struct term_info){own_name, .quark = NO_QUARK, .rung = NO_RUNG,              \
                                        .part_count = 1, .parts = {{TERM_##ID}}};
#define SKIP(...)
  TERM_LIST(ADD, SKIP)
  return count;
}

int ensemble_terms(const struct ensemble *ensemble, struct term_info terms[MAX_TERMS]) {
  int count = terms_without_quark(ensemble, terms);
  EACH_LADDER (q, ensemble)
    count += quark_family(&ensemble->quarks[q])->list_terms(ensemble, q, terms + count);
  return count;
}

int terms_of_ladder(const struct ensemble *ensemble, int quark, enum term_kind pair,
                    enum term_kind single, struct term_info *terms) {
  const struct quark_params *params = &ensemble->quarks[quark];
  for (int rung = 0; rung <= params->hasenbusch_count; rung++) {
    struct term_info *term = &terms[rung];
    *term = (struct term_info){.quark = quark, .rung = rung};
    snprintf(term->name, sizeof term->name, "%s.%d", params->name, rung);
    for (int left = params->flavours; left > 0; left -= 2)
      term->parts[term->part_count++] =
          left > 1 ? (struct term_part){pair, 2} : (struct term_part){single, 1};
  }
  return params->hasenbusch_count + 1;
}

uint64_t ensemble_terms_of(const struct ensemble *ensemble, int quark) {
  struct term_info terms[MAX_TERMS];
  uint64_t mask = 0;
  for (int i = ensemble_terms(ensemble, terms) - 1; i >= 0; i--)
    mask |= (uint64_t)(terms[i].quark == quark) << i;
  return mask;
}

enum status ensemble_check_terms(const struct ensemble *ensemble, struct error *error) {
  struct term_info terms[MAX_TERMS], scratch[MAX_TERMS];
  const int own_count = terms_without_quark(ensemble, terms);
  int count = own_count;
  if (ensemble_has_dsdr(ensemble))
    count += DSDR_FAMILY.list_terms(ensemble, DSDR_INDEX, scratch);
  for (int q = 0; q < ensemble->quark_count; q++) {
    const struct quark_params *quark = &ensemble->quarks[q];
    for (int i = 0; i < own_count; i++)
      if (strcmp(quark->name, terms[i].name) == 0)
        return error_set(error, STATUS_INPUT, "quarks[%d]: the name \"%s\" belongs to the %s term",
                         q, quark->name, quark->name);
    for (const struct quark_params *other = ensemble->quarks; other < quark; other++)
      if (quark_links_equal(quark, other) && quark->force_filter != other->force_filter)
        return error_set(error, STATUS_INPUT,
                         "quarks[%d]: \"force_filter\" must be that of the quark \"%s\", since "
                         "they share one chain rule",
                         q, other->name);
    if (strcmp(quark->name, ensemble->quarks[DSDR_INDEX].name) == 0)
      return error_set(error, STATUS_INPUT,
                       "quarks[%d]: the name \"dsdr\" belongs to the dsdr terms", q);
    count += quark_family(quark)->list_terms(ensemble, q, scratch);
    if (count > MAX_TERMS)
      return error_set(error, STATUS_INPUT,
                       "quarks[%d]: with this quark the action has over %d terms", q, MAX_TERMS);
  }
  return STATUS_OK;
}

uint64_t level_terms(const struct level_params *level) {
  uint64_t terms = 0;
  for (int i = 0; i < level->term_count; i++)
    terms |= (uint64_t)1 << level->terms[i];
  return terms;
}

/* Returns the terms of the group that begins at that place of a level, or 0 if none does. */
static uint64_t group_at(const struct ensemble *ensemble, const struct term_info *infos,
                         const struct level_params *level, int place) {
  const int own = infos[level->terms[place]].quark;
  if (own == NO_QUARK || !quark_is_grouped(&ensemble->quarks[own], ensemble))
    return 0;
  uint64_t others = 0;
  for (int i = 0; i < level->term_count; i++) {
    const int other = infos[level->terms[i]].quark;
    if (i == place || other == NO_QUARK ||
        !quark_links_equal(&ensemble->quarks[other], &ensemble->quarks[own]))
      continue;
    if (i < place)
      return 0;
    others |= (uint64_t)1 << level->terms[i];
  }
  return others ? others | (uint64_t)1 << level->terms[place] : 0;
}

struct kick_order ensemble_kicks(const struct ensemble *ensemble, uint64_t terms) {
  const struct trajectory_params *params = &ensemble->trajectory;
  struct kick_order order = {0};
  struct term_info infos[MAX_TERMS];
  int next_group = ensemble_terms(ensemble, infos);
  for (const struct level_params *level = params->levels;
       level < params->levels + params->level_count; level++)
    for (int i = 0; i < level->term_count; i++) {
      const uint64_t group = group_at(ensemble, infos, level, i);
      const bool whole = group && (terms & group) == group;
      if (terms >> level->terms[i] & 1) {
        order.kicks[order.count].force = whole ? next_group : level->terms[i];
        order.kicks[order.count].terms = whole ? group : (uint64_t)1 << level->terms[i];
        terms &= ~order.kicks[order.count++].terms;
      }
      next_group += group != 0;
    }
  return order;
}

int ensemble_forces(const struct ensemble *ensemble, struct force_info forces[MAX_OWN_FORCES]) {
  struct term_info terms[MAX_TERMS];
  const int first_group = ensemble_terms(ensemble, terms);
  for (int i = 0; i < first_group; i++) {
    memcpy(forces[i].name, terms[i].name, TERM_NAME_SIZE);
    forces[i].terms = (uint64_t)1 << i;
  }
  int count = first_group;
  const struct kick_order order = ensemble_kicks(ensemble, UINT64_MAX);
  for (int i = 0; i < order.count; i++) {
    if (order.kicks[i].force < first_group)
      continue;
    const int quark = terms[__builtin_ctzll(order.kicks[i].terms)].quark;
    snprintf(forces[count].name, TERM_NAME_SIZE, "%s:%d",
             quark_has_hisq_links(&ensemble->quarks[quark]) ? "hisq" : "stout",
             count - first_group);
    forces[count++].terms = order.kicks[i].terms;
  }
  return count;
}

bool ensemble_has_same_masses(const struct ensemble *a, const struct ensemble *b) {
  EACH_LADDER (i, a)
    for (int k = 0; k < MAX_HASENBUSCH; k++)
      if (a->quarks[i].hasenbusch[k] != b->quarks[i].hasenbusch[k])
        return false;
  return true;
}

bool ensemble_has_same_forces(const struct ensemble *a, const struct ensemble *b) {
  struct force_info of_a[MAX_OWN_FORCES], of_b[MAX_OWN_FORCES];
  const int count = ensemble_forces(a, of_a);
  bool same = ensemble_forces(b, of_b) == count && ensemble_has_same_masses(a, b);
  for (int i = 0; i < count && same; i++)
    same = of_a[i].terms == of_b[i].terms;
  return same;
}
