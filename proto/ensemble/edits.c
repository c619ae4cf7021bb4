/* Carries the edits of an ensemble file over to settings that hmc.configure has changed. */
#include "proto/ensemble/ensemble_file.h"

/* Returns how many terms a quark has, if the level lists them all in order from that place on, and
 * otherwise 0. */
static int whole_quark_at(const struct ensemble *ensemble, int quark,
                          const struct level_params *level, int place) {
  const uint64_t terms = quark == NO_QUARK ? 0 : ensemble_terms_of(ensemble, quark);
  const int count = __builtin_popcountll(terms);
  for (int i = 0; i < count; i++)
    if (place + i >= level->term_count || level->terms[place + i] != __builtin_ctzll(terms) + i)
      return 0;
  return count;
}

/* Names a quark in place of all its terms, so that new Hasenbusch masses change no level. */
static struct json *comparable_file(const struct ensemble *ensemble) {
  struct term_info terms[MAX_TERMS];
  ensemble_terms(ensemble, terms);
  struct json *file = ensemble_to_amend(ensemble);
  struct json *object = json_first(json_get(json_get(file, "trajectory"), "levels"));
  for (const struct level_params *level = ensemble->trajectory.levels;
       object && json_get(object, "terms"); level++, object = json_next(object)) {
    struct json *names = json_set(object, "terms", json_array());
    for (int place = 0; place < level->term_count;) {
      const struct term_info *term = &terms[level->terms[place]];
      const int count = whole_quark_at(ensemble, term->quark, level, place);
      json_put_string(names, NULL, count ? ensemble->quarks[term->quark].name : term->name);
      place += count ? count : 1;
    }
  }
  return file;
}

/* Says whether these are lists of quarks or levels whose places mean the same in all three. */
static bool pair_up(const struct json *configured, const struct json *original,
                    const struct json *edited) {
  if (json_kind(edited) != JSON_ARRAY || json_count(configured) != json_count(edited) ||
      json_count(original) != json_count(edited))
    return false;
  for (const struct json *a = json_first(configured), *b = json_first(original),
                         *c = json_first(edited);
       c; a = json_next(a), b = json_next(b), c = json_next(c))
    if (json_kind(a) != JSON_OBJECT || json_kind(b) != JSON_OBJECT || json_kind(c) != JSON_OBJECT ||
        !json_equal(json_get(a, "name"), json_get(c, "name")) ||
        !json_equal(json_get(b, "name"), json_get(c, "name")))
      return false;
  return true;
}

/* Returns the merged value, or NULL for none. Any of the three may be absent. */
static struct json *merge(const struct json *configured, const struct json *original,
                          const struct json *edited) {
  if (json_equal(original, edited))
    return json_copy(configured);
  if (pair_up(configured, original, edited)) {
    struct json *list = json_array();
    for (const struct json *a = json_first(configured), *b = json_first(original),
                           *c = json_first(edited);
         c; a = json_next(a), b = json_next(b), c = json_next(c))
      json_put(list, NULL, merge(a, b, c));
    return list;
  }
  if (json_kind(configured) != JSON_OBJECT || json_kind(edited) != JSON_OBJECT)
    return json_copy(edited);
  struct json *object = json_object();
  const struct json *versions[] = {edited, configured};
  for (int i = 0; i < 2; i++)
    EACH_JSON (member, versions[i]) {
      const char *key = json_key(member);
      struct json *value =
          json_get(object, key)
              ? NULL
              : merge(json_get(configured, key), json_get(original, key), json_get(edited, key));
      if (value)
        json_put(object, key, value);
    }
  return object;
}

enum status ensemble_apply_edits(const struct ensemble *configured, const struct ensemble *original,
                                 const struct ensemble *edited, struct ensemble *result,
                                 struct error *error) {
  struct json *versions[] = {comparable_file(configured), comparable_file(original),
                             comparable_file(edited)};
  struct json *merged = merge(versions[0], versions[1], versions[2]);
  const enum status status = ensemble_read(merged, result, error);
  for (int i = 0; i < 3; i++)
    json_free(versions[i]);
  json_free(merged);
  return status;
}
