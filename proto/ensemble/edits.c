/* Carries the edits of an ensemble file over to settings that hmc.configure has changed. */
#include "proto/ensemble/ensemble_file.h"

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
  struct json *versions[] = {ensemble_to_amend(configured), ensemble_to_amend(original),
                             ensemble_to_amend(edited)};
  struct json *merged = merge(versions[0], versions[1], versions[2]);
  const enum status status = ensemble_read(merged, result, error);
  for (int i = 0; i < 3; i++)
    json_free(versions[i]);
  json_free(merged);
  return status;
}
