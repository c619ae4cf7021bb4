#include "proto/ensemble/file_keys.h"

#include "core/model/label.h"

#include <inttypes.h>

const char *format_of_ending(const char *path) {
  const char *dot = strrchr(path, '.');
  const int index = dot ? schema_word_index(FORMAT_TYPE.choices, dot + 1) : -1;
  return index < 0 ? NULL : FORMAT_NAMES[index];
}

static struct json *action_as_json(const char *action) {
  struct json *object = json_object();
  for (struct span rest = span_of(action), key, value; action_next(&rest, &key, &value);) {
    char name[LABEL_SIZE], text[LABEL_SIZE];
    span_copy(name, sizeof name, key);
    span_copy(text, sizeof text, value);
    json_free(json_take(object, name));
    if (!json_put(object, name, json_of(text, strlen(text))))
      json_put_string(object, name, text);
  }
  return object;
}

/* Gives what a header says of the links' origin. The label of a new file has more than some formats
 * hold. */
static struct json *origin_of(const struct gauge_header *header) {
  const struct gauge_label *label = &header->label;
  struct json *origin = json_object();
  if (format_is_bare(header->format))
    return origin;
  if (label->ensemble[0])
    json_put_string(origin, "ensemble", label->ensemble);
  if (label->trajectory || label->has_seed)
    json_put_integer(origin, "trajectory", label->trajectory);
  if (label->has_seed) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, label->seed);
    json_put_string(origin, "seed", digits);
  }
  if (label->warmup)
    json_put_bool(origin, "warmup", true);
  if (label->lfn[0] && header->format != FORMAT_NERSC)
    json_put_string(origin, "lfn", label->lfn);
  if (label->action[0])
    json_put(origin, "action", action_as_json(label->action));
  return origin;
}

struct json *result_gauge_file(const struct gauge_file_info *info) {
  const struct gauge_header *header = &info->header;
  struct json *result = json_object();
  json_put_string(result, "format", FORMAT_NAMES[header->format]);
  json_put_ints(result, "lattice", header->payload.lattice, 4);
  json_put_integer(result, "precision", header->payload.precision);
  json_put_bool(result, "verified", header->has_checksum);
  json_put_string(result, "file_checksum",
                  header->payload.checksum == CHECKSUM_NONE ? NULL
                                                            : checksum_text(header->checksum).text);
  json_put_number(result, "plaquette", info->plaquette);
  json_put_number(result, "link_trace", info->link_trace);
  json_put_number(result, "stated_plaquette", header->plaquette);
  json_put_bool(result, "reunitarised", info->reunitarised);
  json_put_bool(result, "boundary_signs_removed", header->payload.time_signs);
  json_put_bool(result, "plaquette_ignored", info->plaquette_ignored);
  json_put(result, "origin", origin_of(header));
  const struct notes notes = info_notes(info);
  struct json *list = json_put(result, "notes", json_array());
  for (int i = 0; i < notes.count; i++)
    json_put_string(list, NULL, notes.note[i].message);
  return result;
}
