#include "daemon/run/spikes.h"

#include "proto/rundir/history.h"
#include "proto/rundir/stored.h"

#include <fnmatch.h>
#include <unistd.h>

enum { KEPT_LINKS = 8 };

void spikes_recall(struct spike_watch *watch, const struct run_dir *dir, int64_t history_bytes,
                   int trajectory) {
  struct json *records;
  history_records(run_dir_file(dir, LOG_FILES[LOG_HISTORY]).text, history_bytes,
                  trajectory - SPIKE_WINDOW + 1, trajectory, &records, &(struct error){""});
  for (const struct json *record = json_first(records); record; record = json_next(record))
    spikes_add(watch, record);
  json_free(records);
}

bool spikes_judge(const struct spike_watch *watch, const struct json *record,
                  struct error *finding) {
  struct spike spike;
  if (!spikes_find(watch, record, &spike))
    return false;
  if (spike.term)
    error_set(finding, STATUS_OK, "the force of %s reached %.3g, %.3g times the usual", spike.term,
              spike.size, spike.ratio);
  else
    error_set(finding, STATUS_OK, "|dH| is %.3g, %.3g times the usual", spike.size, spike.ratio);
  return true;
}

struct path spike_links_name(int trajectory) {
  return path_of(SPIKES_DIR "/before.%d.nersc", trajectory);
}

struct pruning {
  struct path folder;
  int surplus;
};

static bool is_spike(const char *name) {
  return fnmatch("before.*.nersc", name, 0) == 0;
}

static void count_links(const char *name, void *context) {
  ((struct pruning *)context)->surplus += is_spike(name);
}

static void remove_surplus(const char *name, void *context) {
  struct pruning *pruning = context;
  if (is_spike(name) && pruning->surplus-- > 0)
    unlink(path_of("%s/%s", pruning->folder.text, name).text);
}

void spikes_prune(const struct run_dir *dir) {
  struct pruning pruning = {.folder = run_dir_file(dir, SPIKES_DIR), .surplus = -KEPT_LINKS};
  disk_list(pruning.folder.text, count_links, &pruning);
  disk_list(pruning.folder.text, remove_surplus, &pruning);
}
