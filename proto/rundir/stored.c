#include "proto/rundir/stored.h"

#include "core/model/multigrid_plan.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/disk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Only the checkpoint of an SMD chain has version 2, since a reader of version 1 would go on
 * without its momenta and pseudofermions. */
enum { FORMAT_VERSION = 1, SMD_FORMAT_VERSION = 2 };

const char *const LOG_FILES[LOG_COUNT] = {"history.jsonl", "force.tsv", "superseded.jsonl",
                                          "measurements.jsonl"};

static bool holds(const char *folder, const char *name) {
  return disk_size(path_of("%s/%s", folder, name).text) >= 0;
}

bool stored_is_run(const char *folder) {
  return holds(folder, CHECKPOINT_FILE) || holds(folder, PREVIOUS_CHECKPOINT_FILE) ||
         holds(folder, CHAIN_FILE) || holds(folder, LOCK_FILE) ||
         (holds(folder, LOG_FILES[LOG_HISTORY]) && holds(folder, LOG_FILES[LOG_FORCE])) ||
         (holds(folder, FORK_ENSEMBLE_FILE) && holds(folder, FORK_START_FILE));
}

struct json *stored_object(void) {
  struct json *object = json_object();
  json_put_integer(object, "format_version", FORMAT_VERSION);
  return object;
}

bool stored_is_newer(const struct json *object) {
  return json_int(json_get(object, "format_version")) > FORMAT_VERSION;
}

enum status stored_check_version(const struct json *object, struct error *error) {
  const int version = json_int(json_get(object, "format_version"));
  if (version != FORMAT_VERSION)
    return error_set(error, STATUS_INPUT,
                     "format_version is %d, but hmcd " HMCD_VERSION " reads only %d", version,
                     FORMAT_VERSION);
  return STATUS_OK;
}

enum status stored_read_count(const struct json *object, const char *key, double max,
                              int64_t *count, struct error *error) {
  const double number = json_number(json_get(object, key));
  *count = 0;
  if (!(number >= 0 && number <= max && number == floor(number)))
    return error_set(error, STATUS_INPUT, "\"%s\" is missing or damaged", key);
  *count = (int64_t)number;
  return STATUS_OK;
}

static enum status read_trajectories(const struct json *object, const char *key, int *count,
                                     struct error *error) {
  int64_t wide;
  TRY(stored_read_count(object, key, MAX_TRAJECTORY, &wide, error));
  *count = (int)wide;
  return STATUS_OK;
}

static uint64_t read_checksum(const struct json *object) {
  return strtoull(json_string(json_get(object, "checksum")), NULL, 16);
}

uint64_t stored_carried(const struct json *object) {
  return strtoull(json_string(json_get(object, "carried")), NULL, 16);
}

enum status stored_outcome(const struct json *record, struct outcome *outcome,
                           struct error *error) {
  outcome->dh = json_number(json_get(record, "dh"));
  outcome->checksum = read_checksum(record);
  return read_trajectories(record, "trajectory", &outcome->trajectory, error);
}

enum status stored_read_outcome(const char *line, size_t length, struct outcome *outcome,
                                struct error *error) {
  struct json *record;
  TRY(json_parse(line, length, &record, error));
  const enum status status = stored_outcome(record, outcome, error);
  json_free(record);
  return status;
}

bool stored_made_alike(const struct json *a, const struct json *b) {
  static const char *const keys[] = {"build",  "backend", "device", "settings",
                                     "warmup", "carried", NULL};
  for (const char *const *key = keys; *key; key++)
    if (!json_equal(json_get(a, *key), json_get(b, *key)))
      return false;
  return !json_true(json_get(a, "manual")) && !json_true(json_get(b, "manual"));
}

struct machine_name machine_name(const struct setup *setup) {
  const struct device_info *device = &setup->placements[0].device;
  struct machine_name name = {""};
  snprintf(name.text, sizeof name.text, "%.200s, ranks %d, threads %d", device->name, setup->ranks,
           device->threads);
  return name;
}

void stored_put_ensembles(struct json *object, const struct checkpoint *checkpoint) {
  json_put(object, "ensemble", ensemble_to_json(&checkpoint->ensemble));
  if (checkpoint->configured) {
    struct json *file = json_put(object, "ensemble_file", ensemble_to_json(&checkpoint->file));
    if (checkpoint->file.multigrid.omitted)
      json_free(json_take(file, "multigrid"));
  }
  json_put_bool(object, "judged_warmup", !checkpoint->blind_warmup);
}

/* Multigrid's blocks were the nearest ones wherever a stored ensemble or record states none. */
static enum status read_ensemble(struct json *object, const char *key, struct ensemble *ensemble,
                                 struct error *error) {
  TRY(error_prefix(error, ensemble_read(json_get(object, key), ensemble, error), "%s", key));
  if (ensemble->multigrid.omitted && first_multigrid_quark(ensemble))
    plan_nearest_block(ensemble->lattice, ensemble->multigrid.block);
  return STATUS_OK;
}

/* A setting that is younger than a record had its default. */
static void add_younger_settings(struct json *quarks, const struct ensemble *ensemble) {
  struct json *quark = json_kind(quarks) == JSON_ARRAY ? json_first(quarks) : NULL;
  for (int q = 0; q < ensemble->quark_count && json_kind(quark) == JSON_OBJECT;
       q++, quark = json_next(quark))
    EACH_KEY (at, &SEA_QUARK_TYPE, (int)ensemble->quarks[q].kind) {
      const char *fallback = at.key->fallback;
      struct json *value;
      if (at.key->roles == KEY_SETTING && fallback != KEY_OPTIONAL &&
          !json_get(quark, at.key->name) &&
          json_parse(fallback, strlen(fallback), &value, &(struct error){""}) == STATUS_OK)
        json_put(quark, at.key->name, value);
    }
}

void stored_follow_tolerances(const struct checkpoint *checkpoint, struct tolerances *file) {
  if (checkpoint->blind_warmup && file->force_omitted)
    file->force = 1e-9;
  if (checkpoint->blind_warmup && file->action_omitted)
    file->action = 1e-12;
}

struct json *stored_settings(const struct json *record, const struct ensemble *ensemble) {
  struct json *settings = json_copy(json_get(record, "settings"));
  add_younger_settings(json_get(settings, "quarks"), ensemble);
  if (json_get(record, "multigrid") && json_kind(settings) == JSON_OBJECT &&
      !json_get(settings, "multigrid")) {
    int block[4];
    plan_nearest_block(ensemble->lattice, block);
    json_put_ints(json_put(settings, "multigrid", json_object()), "block", block, 4);
  }
  return settings;
}

enum status stored_read_ensembles(struct json *object, struct checkpoint *checkpoint,
                                  struct error *error) {
  checkpoint->configured = json_get(object, "ensemble_file") != NULL;
  checkpoint->blind_warmup = !json_true(json_get(object, "judged_warmup"));
  if (checkpoint->configured)
    TRY(read_ensemble(object, "ensemble_file", &checkpoint->file, error));
  return read_ensemble(object, "ensemble", &checkpoint->ensemble, error);
}

struct json *stored_checkpoint(const struct checkpoint *checkpoint, const char *build) {
  struct json *file = json_object();
  json_put_integer(file, "format_version",
                   ensemble_is_smd(&checkpoint->ensemble) ? SMD_FORMAT_VERSION : FORMAT_VERSION);
  json_put_integer(file, "trajectory", checkpoint->summary.trajectory);
  json_put_string(file, "links", checkpoint->links);
  if (checkpoint->carried)
    result_put_checksum(file, "carried", checkpoint->carried);
  result_put_checksum(file, "checksum", checkpoint->summary.checksum);
  json_put_number(file, "plaquette", checkpoint->summary.plaquette);
  json_put_integer(file, "judged", checkpoint->summary.judged);
  json_put_integer(file, "accepted", checkpoint->summary.accepted);
  json_put_integer(file, "rejections", checkpoint->summary.rejections);
  struct json *logs = json_put(file, "logs", json_object());
  for (int log = 0; log < LOG_COUNT; log++)
    json_put_integer(json_put(logs, LOG_FILES[log], stored_object()), "bytes",
                     checkpoint->log_bytes[log]);
  json_put_bool(file, "measures", ensemble_measures(&checkpoint->ensemble));
  json_put_string(file, "build", build);
  struct json *pace = json_put(file, "pace", json_object());
  json_put_number(pace, "seconds", checkpoint->pace.seconds);
  json_put_integer(pace, "starts", checkpoint->pace.starts);
  json_put_string(pace, "machine", checkpoint->pace.machine);
  stored_put_ensembles(file, checkpoint);
  return file;
}

static bool is_smd_checkpoint(const struct json *file) {
  return json_int(json_get(file, "format_version")) == SMD_FORMAT_VERSION &&
         json_get(json_get(json_get(file, "ensemble"), "trajectory"), "friction");
}

static enum status read_checkpoint(struct json *file, struct checkpoint *checkpoint,
                                   struct error *error) {
  if (!is_smd_checkpoint(file))
    TRY(stored_check_version(file, error));
  checkpoint->carried = stored_carried(file);
  struct chain_summary *summary = &checkpoint->summary;
  *summary = (struct chain_summary){0};
  TRY(read_trajectories(file, "trajectory", &summary->trajectory, error));
  TRY(read_trajectories(file, "judged", &summary->judged, error));
  TRY(read_trajectories(file, "accepted", &summary->accepted, error));
  TRY(read_trajectories(file, "rejections", &summary->rejections, error));
  summary->checksum = read_checksum(file);
  summary->plaquette = json_number(json_get(file, "plaquette"));
  snprintf(checkpoint->links, sizeof checkpoint->links, "%s", json_string(json_get(file, "links")));
  if (strncmp(checkpoint->links, CHECKPOINTS_DIR "/links.", strlen(CHECKPOINTS_DIR "/links.")) != 0)
    return error_set(error, STATUS_INPUT, "\"links\" is missing or damaged");
  for (int log = 0; log < LOG_COUNT; log++) {
    const struct json *entry = json_get(json_get(file, "logs"), LOG_FILES[log]);
    enum status status = stored_check_version(entry, error);
    if (status == STATUS_OK)
      status = stored_read_count(entry, "bytes", 0x1p53, &checkpoint->log_bytes[log], error);
    TRY(error_prefix(error, status, "%s", LOG_FILES[log]));
  }
  checkpoint->measures = json_true(json_get(file, "measures"));
  const struct json *pace = json_get(file, "pace");
  checkpoint->pace.starts = json_int(json_get(pace, "starts"));
  checkpoint->pace.seconds = json_number(json_get(pace, "seconds"));
  snprintf(checkpoint->pace.machine, sizeof checkpoint->pace.machine, "%s",
           json_string(json_get(pace, "machine")));
  return STATUS_OK;
}

enum status stored_read_checkpoint(const char *path, const char *build,
                                   struct checkpoint *checkpoint, bool *newer,
                                   struct error *error) {
  struct json *file;
  *newer = false;
  TRY(json_read_file(path, &file, error));
  *newer = stored_is_newer(file) && !is_smd_checkpoint(file);
  enum status status = read_checkpoint(file, checkpoint, error);
  if (status == STATUS_OK) {
    status = stored_read_ensembles(file, checkpoint, error);
    /* A later build may store keys and values that this one does not know, in the same format. */
    const char *writer = json_string(json_get(file, "build"));
    *newer = status != STATUS_OK && build[0] && writer[0] && strcmp(writer, build) != 0;
    if (*newer)
      error_prefix(
          error, status,
          "the build %.64s wrote it, and may be a later one (if the file is damaged, move it away)",
          writer);
  }
  json_free(file);
  return error_prefix(error, status, "%s", path);
}

enum status stored_run_checkpoint(const char *dir, struct checkpoint *checkpoint,
                                  struct error *error) {
  return stored_read_checkpoint(path_of("%s/" CHECKPOINT_FILE, dir).text, "", checkpoint,
                                &(bool){false}, error);
}
