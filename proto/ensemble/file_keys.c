#include "proto/ensemble/file_keys.h"

const struct type LFN_TYPE = {TYPE_TEXT, .max = LFN_SIZE - 1};

const char *format_of_ending(const char *path) {
  const char *dot = strrchr(path, '.');
  const int index = dot ? schema_word_index(FORMAT_TYPE.choices, dot + 1) : -1;
  return index < 0 ? NULL : FORMAT_NAMES[index];
}

enum status file_check_options(const struct gauge_write_options *options, struct error *error) {
  TRY(format_check_precision(options->format, options->precision, error));
  if (options->format != FORMAT_ILDG && options->label.lfn[0])
    return error_set(error, STATUS_INPUT, "lfn: only an ildg file has one");
  return STATUS_OK;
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
  const struct notes notes = info_notes(info);
  struct json *list = json_put(result, "notes", json_array());
  for (int i = 0; i < notes.count; i++)
    json_put_string(list, NULL, notes.note[i].message);
  return result;
}
