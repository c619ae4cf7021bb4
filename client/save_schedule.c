#include "client/save_schedule.h"

#include "proto/disk.h"
#include "proto/stored.h"

#include <stdlib.h>

/* A stretch lasts until the next one begins. */
struct save_schedule {
  struct stretch {
    int after, every;
  } * stretches;
  size_t count;
};

/* A restart from an earlier checkpoint outdates what was noted beyond that. */
static enum status add_stretch(struct save_schedule *schedule, int after,
                               const struct ensemble *ensemble, struct error *error) {
  while (schedule->count > 0 && schedule->stretches[schedule->count - 1].after >= after)
    schedule->count--;
  struct stretch *stretches =
      reallocarray(schedule->stretches, schedule->count + 1, sizeof *stretches);
  if (!stretches)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  schedule->stretches = stretches;
  /* The first stands for the time before it too. */
  stretches[schedule->count] = (struct stretch){
      schedule->count > 0 ? after : ensemble->start.trajectory, ensemble->save.every};
  schedule->count++;
  return STATUS_OK;
}

/* A line that a crash has torn is passed over. */
static enum status read_notes(FILE *file, struct save_schedule *schedule, struct error *error) {
  enum status status = STATUS_OK;
  char *line = NULL;
  size_t capacity = 0;
  for (ssize_t length; status == STATUS_OK && (length = getline(&line, &capacity, file)) > 0;) {
    struct json *note = NULL;
    struct checkpoint noted;
    json_parse(line, (size_t)length, &note, error);
    if (json_get(note, "ensemble") && stored_read_ensembles(note, &noted, error) == STATUS_OK)
      status =
          add_stretch(schedule, json_int(json_get(note, "trajectory")), &noted.ensemble, error);
    json_free(note);
  }
  free(line);
  return status;
}

static enum status read_schedule(const char *dir, struct save_schedule *schedule,
                                 struct error *error) {
  const struct path path = path_of("%s/" CHAIN_FILE, dir);
  if (!disk_is_absent(path.text)) {
    FILE *file = fopen(path.text, "rbe");
    if (!file)
      return disk_error(error, "read", path.text);
    const enum status status = read_notes(file, schedule, error);
    fclose(file);
    TRY(status);
  }
  if (schedule->count > 0)
    return STATUS_OK;
  struct checkpoint checkpoint;
  TRY(stored_read_checkpoint(path_of("%s/" CHECKPOINT_FILE, dir).text, &checkpoint, &(bool){false},
                             error));
  return add_stretch(schedule, 0, &checkpoint.ensemble, error);
}

enum status save_schedule_visit(const char *dir, int latest,
                                void (*visit)(int trajectory, void *context), void *context,
                                struct error *error) {
  struct save_schedule schedule = {0};
  const enum status status = read_schedule(dir, &schedule, error);
  for (size_t i = 0; i < schedule.count && status == STATUS_OK; i++) {
    const int64_t every = schedule.stretches[i].every;
    const int end = i + 1 < schedule.count ? schedule.stretches[i + 1].after : latest;
    if (every == 0)
      continue;
    for (int64_t n = (schedule.stretches[i].after / every + 1) * every; n <= end && n <= latest;
         n += every)
      visit((int)n, context);
  }
  free(schedule.stretches);
  return status;
}
