#include "cli/save_schedule.h"

#include "proto/rundir/notes.h"
#include "proto/rundir/stored.h"

#include <stdlib.h>

/* A period has one value of `save.every`, and lasts until the next period begins. */
struct save_schedule {
  struct period {
    int after, every;
  } * periods;
  size_t count;
  bool lacked_memory;
};

/* A restart from an earlier checkpoint outdates what was noted beyond that. */
static void add_period(struct save_schedule *schedule, int after, const struct ensemble *ensemble) {
  while (schedule->count > 0 && schedule->periods[schedule->count - 1].after >= after)
    schedule->count--;
  struct period *periods = reallocarray(schedule->periods, schedule->count + 1, sizeof *periods);
  schedule->lacked_memory |= !periods;
  if (!periods)
    return;
  schedule->periods = periods;
  /* The first period reaches back to the start of the chain. */
  periods[schedule->count] = (struct period){
      schedule->count > 0 ? after : ensemble->start.trajectory, ensemble->save.every};
  schedule->count++;
}

/* A line that a crash has torn is passed over. */
static void add_note(struct json *note, void *schedule) {
  struct checkpoint noted;
  if (json_get(note, "ensemble") &&
      stored_read_ensembles(note, &noted, &(struct error){""}) == STATUS_OK)
    add_period(schedule, json_int(json_get(note, "trajectory")), &noted.ensemble);
}

static enum status read_schedule(const char *dir, struct save_schedule *schedule,
                                 struct error *error) {
  TRY(notes_read(path_of("%s/" CHAIN_FILE, dir).text, add_note, schedule, error));
  if (schedule->count == 0) {
    struct checkpoint checkpoint;
    TRY(stored_run_checkpoint(dir, &checkpoint, error));
    add_period(schedule, 0, &checkpoint.ensemble);
  }
  return schedule->lacked_memory ? error_set(error, STATUS_SYSTEM, "out of memory") : STATUS_OK;
}

enum status save_schedule_visit(const char *dir, int latest,
                                void (*visit)(int trajectory, void *context), void *context,
                                struct error *error) {
  struct save_schedule schedule = {0};
  const enum status status = read_schedule(dir, &schedule, error);
  for (size_t i = 0; i < schedule.count && status == STATUS_OK; i++) {
    const int64_t every = schedule.periods[i].every;
    const int end = i + 1 < schedule.count ? schedule.periods[i + 1].after : latest;
    if (every == 0)
      continue;
    for (int64_t n = (schedule.periods[i].after / every + 1) * every; n <= end && n <= latest;
         n += every)
      visit((int)n, context);
  }
  free(schedule.periods);
  return status;
}
