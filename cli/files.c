#include "cli/files.h"

#include "cli/show.h"
#include "proto/ensemble/file_keys.h"
#include "proto/rundir/output.h"
#include "proto/rundir/stored.h"
#include "proto/rundir/stored_links.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

struct json *file_describe(const struct gauge_file_info *info) {
  struct json *result = result_gauge_file(info);
  json_put(result, "checksum", json_copy(json_get(result, "file_checksum")));
  uint64_t checksum;
  if (info_history_checksum(info, &checksum))
    result_put_checksum(result, "links_checksum", checksum);
  else
    json_put_null(result, "links_checksum");
  return result;
}

void file_print_notes(const char *label, const struct json *result) {
  EACH_JSON (note, json_get(result, "notes"))
    printf("%-11s%s\n", label, printable_of(json_string(note)).text);
}

static void print_origin(const struct json *origin) {
  for (const char *const *key = WORDS("ensemble", "trajectory", "seed", "warmup", "lfn"); *key;
       key++) {
    const struct json *value = json_get(origin, *key);
    if (value)
      printf("%-11s", *key);
    if (json_kind(value) == JSON_STRING)
      puts(printable_of(json_string(value)).text);
    else if (value)
      show_json_line(value);
  }
  const struct json *action = json_get(origin, "action");
  EACH_JSON (value, action) {
    printf("%-11s%s = ", value == json_first(action) ? "action" : "", json_key(value));
    show_json_line(value);
  }
}

void file_print(const struct json *result) {
  const struct printable checksum = text_of(result, "checksum");
  printf("format     %s, %d bits\n", json_string(json_get(result, "format")),
         json_int(json_get(result, "precision")));
  show_axes("lattice", json_get(result, "lattice"), 'x');
  printf("checksum   %s (%s)\n", checksum.text[0] ? checksum.text : "none",
         json_true(json_get(result, "verified")) ? "verified" : "unverified");
  printf("plaquette  %.12f\n", json_number(json_get(result, "plaquette")));
  printf("link_trace %.12f\n", json_number(json_get(result, "link_trace")));
  print_origin(json_get(result, "origin"));
  file_print_notes("note", result);
  file_print_notes("old file", json_get(result, "source"));
}

/* Rounding to 32 bits moves a number by at most 6e-8 of itself, and their mean by far less. */
static const double EXACT_TOLERANCE = 1e-12, ROUNDED_TOLERANCE = 1e-7;

enum status audit_links(const struct gauge_file_info *info, const struct json *record,
                        struct error *error) {
  struct outcome recorded;
  TRY(stored_outcome(record, &recorded, error));
  const struct gauge_header *header = &info->header;
  uint64_t checksum;
  if (info_history_checksum(info, &checksum) && checksum != recorded.checksum)
    return error_set(error, STATUS_INPUT,
                     "its links have the checksum %016" PRIx64 ", but the history has %016" PRIx64
                     " for trajectory %d",
                     checksum, recorded.checksum, recorded.trajectory);
  /* After a rejection two trajectories have the same links, and only the header tells them apart.
   * The header says 0 if its writer did not know the trajectory. */
  const int stated = header->label.by_hmcd ? header->label.trajectory : 0;
  if (stated != 0 && stated != recorded.trajectory)
    return error_set(error, STATUS_INPUT, "its header is that of trajectory %d, not %d", stated,
                     recorded.trajectory);
  const bool exact = header_is_exact(header);
  if (!exact && !header->has_checksum)
    return error_set(error, STATUS_INPUT,
                     "it has neither every bit of the links nor a checksum of its bytes");
  const double plaquette = number_of(record, "plaquette");
  if (!(fabs(info->chain_plaquette - plaquette) <= (exact ? EXACT_TOLERANCE : ROUNDED_TOLERANCE)))
    return error_set(error, STATUS_INPUT,
                     "it has the plaquette %.12f, but the history has %.12f for trajectory %d",
                     info->chain_plaquette, plaquette, recorded.trajectory);
  return STATUS_OK;
}

struct gauge_source file_source(const struct invocation *invocation) {
  struct gauge_source source = {.path = invocation->arguments[0],
                                .ignore_plaquette = invocation->ignore_plaquette};
  memcpy(source.lattice, invocation->lattice, sizeof source.lattice);
  return source;
}

#define IN(member) READ_INTO(gauge_write_options, member)

/* The options go through the same checks as the keys of gauge.save. */
static const struct key CONVERSION_KEYS[] = {
    {"format", &FORMAT_TYPE, KEY_REQUIRED, "the file format", IN(format)},
    {"precision", &PRECISION_TYPE, KEY_OPTIONAL, "in bits", IN(precision)},
    {"ensemble", TYPE(TYPE_TEXT, .max = LABEL_SIZE - 1), KEY_OPTIONAL, "its name",
     IN(label.ensemble)},
    {"lfn", &LFN_TYPE, KEY_OPTIONAL, "the logical file name", IN(label.lfn)},
    {0}};

static enum status read_options(const struct invocation *invocation,
                                struct gauge_write_options *options, struct error *error) {
  const char *format =
      invocation->format ? invocation->format : format_of_ending(invocation->arguments[1]);
  if (!format)
    return error_set(error, STATUS_INPUT, "the new file's name tells no format; give --format %s",
                     schema_phrase(&FORMAT_TYPE).text);
  struct json *keys = json_object();
  json_put_string(keys, "format", format);
  if (invocation->precision)
    json_put_integer(keys, "precision", invocation->precision);
  if (invocation->ensemble)
    json_put_string(keys, "ensemble", invocation->ensemble);
  if (invocation->lfn)
    json_put_string(keys, "lfn", invocation->lfn);
  enum status status = schema_check(TYPE(TYPE_OBJECT, .keys = CONVERSION_KEYS), keys, error);
  if (status == STATUS_OK)
    status = schema_read_given(CONVERSION_KEYS, keys, options, error);
  options->label.trajectory = invocation->trajectory;
  json_free(keys);
  TRY(status);
  return format_check(options->format, options->precision, options->label.lfn, error);
}

/* An openQCD or MILC file has no label, so that of a run's configuration is taken from its path. */
static void keep_label(const char *source, struct gauge_label *label) {
  const char *format = format_of_ending(source);
  if (!format || !format_is_bare(schema_word_index(FORMAT_TYPE.choices, format)))
    return;
  const struct gauge_label own = stored_links_label(source);
  if (!own.has_seed)
    return;
  label_take_stream(label, &own);
  if (!label->ensemble[0])
    memcpy(label->ensemble, own.ensemble, sizeof label->ensemble);
  if (label->trajectory < 0)
    label->trajectory = own.trajectory;
}

static enum status check_target(const struct invocation *invocation, struct error *error) {
  const char *path = invocation->arguments[1];
  if (file_same(path, invocation->arguments[0]))
    return error_set(error, STATUS_INPUT,
                     "%.400s: writing %.400s would replace it; choose another name",
                     invocation->arguments[0], path);
  struct stat info;
  if (lstat(path, &info) == 0) {
    TRY(output_check(path, NULL, &(struct path){""}, error));
    if (!invocation->force)
      return error_set(error, STATUS_INPUT, "%.800s exists; --force replaces it", path);
  }
  file_remove_leftovers(path);
  return STATUS_OK;
}

static enum rpc_code convert_command(struct invocation *invocation, struct error *error) {
  struct conversion conversion = {.from = file_source(invocation), .to = invocation->arguments[1]};
  struct gauge_file_info from, to;
  enum status status = read_options(invocation, &conversion.options, error);
  keep_label(invocation->arguments[0], &conversion.options.label);
  if (status == STATUS_OK)
    status = check_target(invocation, error);
  if (status == STATUS_OK)
    status = gauge_stream_convert(&conversion, &from, &to, error);
  if (status == STATUS_OK) {
    struct json *result = file_describe(&to);
    json_put(result, "source", file_describe(&from));
    command_show(invocation, result, file_print);
  }
  return rpc_code_of(status);
}

static const struct option_row CONVERT_OPTIONS[] = {
    FILE_SOURCE_OPTIONS,
    {"format", "FORMAT", INTO(format),
     .help = "nersc, ildg, openqcd or milc; by default the ending of NEW"},
    {"precision", "BITS", INTO(precision), .min = 32, .max = 64,
     .help = "64 or 32; by default as in OLD"},
    {"ensemble", "NAME", INTO(ensemble), .help = "the ensemble's name; by default as in OLD"},
    {"trajectory", "N", INTO(trajectory), .max = MAX_TRAJECTORY,
     .help = "the trajectory's number; by default as in OLD"},
    {"lfn", "TEXT", INTO(lfn), .help = "the logical file name; by default as in OLD"},
    {"force", NULL, INTO(force), .help = "replace NEW if it exists"},
    {0}};

const struct command CONVERT_COMMAND = {"convert OLD NEW",
                                        "check the gauge file OLD and write it as NEW",
                                        NEEDS_NOTHING, CONVERT_OPTIONS, .run = convert_command};
