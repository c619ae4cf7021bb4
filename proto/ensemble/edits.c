/* Carries the edits of an ensemble file over to settings that hmc.configure has changed. */
#include "proto/ensemble/ensemble_file.h"

/* Whether the level has all terms of a quark, in their order, from that place on. */
static bool lists_whole_quark(const struct ensemble *ensemble, const struct term_info *terms,
                              const struct level_params *level, int place) {
  const int first = level->terms[place], quark = terms[first].quark;
  if (quark < 0 || terms[first - 1].quark == quark)
    return false;
  const int count = quark_term_count(&ensemble->quarks[quark]);
  for (int i = 0; i < count; i++)
    if (place + i >= level->term_count || level->terms[place + i] != first + i)
      return false;
  return true;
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
      const struct quark_params *quark =
          lists_whole_quark(ensemble, terms, level, place) ? &ensemble->quarks[term->quark] : NULL;
      json_put_string(names, NULL, quark ? quark->name : term->name);
      place += quark ? quark_term_count(quark) : 1;
    }
  }
  return file;
}

/* Lists of quarks or of levels, in which a place means the same in all three versions. */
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

/* The merged value, or NULL for none. Any of the three may be absent. */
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
    for (const struct json *member = json_first(versions[i]); member; member = json_next(member)) {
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
