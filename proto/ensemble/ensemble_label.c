/* Makes the label of a chain's configuration. Its action follows from the roles of the keys. */
#include "core/model/label.h"
#include "proto/ensemble/ensemble_file.h"

#include <stdlib.h>

/* Adds a line for each number or word within `value`, with its path and its JSON. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables
static bool add_lines(char action[ACTION_SIZE], const char *path, const struct json *value) {
  if (json_kind(value) != JSON_OBJECT && json_kind(value) != JSON_ARRAY) {
    char *text = json_print(value);
    const bool added = text && action_add(action, span_of(path), span_of(text));
    free(text);
    return added;
  }
  int index = 0;
  EACH_JSON (member, value) {
    const struct key_path inner = json_kind(value) == JSON_OBJECT
                                      ? path_of_key(path, json_key(member))
                                      : path_of_item(path, index++);
    if (!add_lines(action, inner.text, member))
      return false;
  }
  return true;
}

/* An ensemble keeps only the mass, but readers know a Wilson quark by its kappa. The rounding gives
 * back the digits that were typed. */
static void put_kappa(struct json *quark) {
  if (!key_find(&SEA_QUARK_TYPE, schema_variant(&SEA_QUARK_TYPE, quark), "kappa"))
    return;
  char digits[32];
  snprintf(digits, sizeof digits, "%.14g", 1 / (2 * (4 + json_number(json_get(quark, "mass")))));
  json_put_number(quark, "kappa", strtod(digits, NULL));
}

void ensemble_label(const struct ensemble *ensemble, int trajectory, struct gauge_label *label) {
  *label = (struct gauge_label){
      .trajectory = trajectory, .by_hmcd = true, .has_seed = true, .seed = ensemble->seed};
  memcpy(label->ensemble, ensemble->name, sizeof ensemble->name);
  label->warmup = ensemble->warmup > 0 && ensemble_warms_up(ensemble, trajectory);
  label->warmup_left =
      label->warmup ? ensemble->warmup - (trajectory - ensemble->start.trajectory) : 0;
  lfn_take_pattern(label, ensemble->save.lfn);
  lfn_expand(label, &(struct error){""}); /* reading the ensemble has made sure that it fits */

  struct json *action = ensemble_action(ensemble);
  EACH_JSON (quark, json_get(action, "quarks"))
    put_kappa(quark);
  /* A part of an action would pass for another one. */
  if (!add_lines(label->action, "", action))
    label->action[0] = '\0';
  json_free(action);
}
