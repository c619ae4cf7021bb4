#include "core/model/ensemble.h"

#include "kernels/box.h"

#include <stdio.h>
#include <string.h>

/* dH falls exponentially from a value that grows with the volume, so the length grows as its log.
 */
int ensemble_default_warmup(const struct ensemble *ensemble) {
  int warmup = 10;
  for (int64_t sites = 256; sites < extents_volume(ensemble->lattice); sites *= 16)
    warmup += 10;
  return warmup;
}

bool ensemble_saves(const struct ensemble *ensemble, int trajectory) {
  return ensemble->save.every > 0 && trajectory % ensemble->save.every == 0 &&
         trajectory > ensemble->start.trajectory;
}

static bool is_on_schedule(const struct measure_params *measure, enum measurement kind,
                           int trajectory) {
  const int every = measurement_every(measure, kind);
  return every > 0 && trajectory % every == 0;
}

static bool measures_signs(const struct measure_params *measure) {
  const struct schedule *sign = &measure->schedules[MEASURE_SIGN];
  return sign->quark_count > 0 && (!sign->given || sign->every != 0);
}

bool measurement_is_due(const struct ensemble *ensemble, enum measurement kind, int trajectory) {
  if (kind != MEASURE_SIGN)
    return is_on_schedule(&ensemble->measure, kind, trajectory);
  bool due = ensemble_saves(ensemble, trajectory);
  for (enum measurement any = 0; any < MEASUREMENT_COUNT; any++)
    due |= is_on_schedule(&ensemble->measure, any, trajectory);
  return due && measures_signs(&ensemble->measure);
}

/* Every interval divides 0. */
bool measurement_is_scheduled(const struct ensemble *ensemble, enum measurement kind) {
  return measurement_is_due(ensemble, kind, 0) ||
         (kind == MEASURE_SIGN && measures_signs(&ensemble->measure) && ensemble->save.every > 0);
}

bool ensemble_measures(const struct ensemble *ensemble) {
  return measure_is_given(&ensemble->measure) || measurement_is_scheduled(ensemble, MEASURE_SIGN);
}

void ensemble_label(const struct ensemble *ensemble, int trajectory, struct gauge_label *label) {
  memcpy(label->ensemble, ensemble->name, sizeof ensemble->name);
  label->trajectory = trajectory;
  label->has_seed = true;
  label->seed = ensemble->seed;
  label->warmup = ensemble->warmup > 0 && ensemble_warms_up(ensemble, trajectory);
  label->warmup_left =
      label->warmup ? ensemble->warmup - (trajectory - ensemble->start.trajectory) : 0;
}

int quark_term_count(const struct quark_params *quark) {
  return (quark->kind == QUARK_CLOVER) + 1 + quark->hasenbusch_count;
}

static struct term_info quark_term(const struct quark_params *params, int quark, int place) {
  const int rung = place - (params->kind == QUARK_CLOVER);
  struct term_info term = {.kind = TERM_LOGDET, .quark = quark};
  if (rung < 0) {
    snprintf(term.name, sizeof term.name, "%s.logdet", params->name);
    return term;
  }
  term.kind = TERM_PSEUDOFERMIONS;
  term.rung = rung;
  snprintf(term.name, sizeof term.name, "%s.%d", params->name, rung);
  return term;
}

int ensemble_terms(const struct ensemble *ensemble, struct term_info terms[MAX_TERMS]) {
  int count = 0;
  terms[count++] = (struct term_info){.name = "gauge", .kind = TERM_GAUGE, .quark = -1};
  for (int quark = 0; quark < ensemble->quark_count; quark++)
    for (int place = 0; place < quark_term_count(&ensemble->quarks[quark]); place++)
      terms[count++] = quark_term(&ensemble->quarks[quark], quark, place);
  return count;
}

uint64_t level_terms(const struct level_params *level) {
  uint64_t terms = 0;
  for (int i = 0; i < level->term_count; i++)
    terms |= (uint64_t)1 << level->terms[i];
  return terms;
}

static struct stout_params smearing_of(const struct ensemble *ensemble,
                                       const struct term_info *term) {
  return term->quark < 0 ? (struct stout_params){0} : ensemble->quarks[term->quark].stout;
}

/* The terms of the group that begins at that place of a level, or 0 if none does. */
static uint64_t group_at(const struct ensemble *ensemble, const struct term_info *infos,
                         const struct level_params *level, int place) {
  const struct stout_params smearing = smearing_of(ensemble, &infos[level->terms[place]]);
  if (!ensemble->trajectory.group_smeared || smearing.steps == 0)
    return 0;
  uint64_t others = 0;
  for (int i = 0; i < level->term_count; i++) {
    if (i == place || !stout_equal(smearing_of(ensemble, &infos[level->terms[i]]), smearing))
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
    snprintf(forces[count].name, TERM_NAME_SIZE, "stout:%d", count - first_group);
    forces[count++].terms = order.kicks[i].terms;
  }
  return count;
}

bool ensemble_has_same_forces(const struct ensemble *a, const struct ensemble *b) {
  for (int i = 0; i < a->quark_count; i++)
    for (int k = 0; k < MAX_HASENBUSCH; k++)
      if (a->quarks[i].hasenbusch[k] != b->quarks[i].hasenbusch[k])
        return false;
  struct force_info of_a[MAX_OWN_FORCES], of_b[MAX_OWN_FORCES];
  const int count = ensemble_forces(a, of_a);
  bool same = ensemble_forces(b, of_b) == count;
  for (int i = 0; i < count && same; i++)
    same = of_a[i].terms == of_b[i].terms;
  return same;
}
