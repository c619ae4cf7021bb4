#include "proto/rundir/stored_links.h"

#include "base/text.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/ensemble/file_keys.h"
#include "proto/rundir/stored.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct search {
  struct stored_links *list;
  struct path folder;
  int offset; /* added to the number in a name, this gives the trajectory */
  bool configurations, out_of_memory;
};

static int compare(const void *a, const void *b) {
  const struct links_file *first = a, *second = b;
  if (first->trajectory != second->trajectory)
    return first->trajectory < second->trajectory ? 1 : -1;
  return strcmp(first->path, second->path);
}

int stored_links_number(const char *name) {
  if (!format_of_ending(name))
    return -1;
  const char *last_dot = strrchr(name, '.'), *dot = memrchr(name, '.', (size_t)(last_dot - name));
  char *end = NULL;
  const long number = dot ? strtol(dot + 1, &end, 10) : 0;
  return end != last_dot || number < 0 || number > INT32_MAX ? -1 : (int)number;
}

static void consider(const char *name, void *context) {
  struct search *search = context;
  const int trajectory = stored_links_number(name) + search->offset;
  if (trajectory < 0)
    return;
  struct stored_links *list = search->list;
  struct links_file *files = reallocarray(list->files, list->count + 1, sizeof *files);
  char *path = files ? strdup(path_of("%s/%s", search->folder.text, name).text) : NULL;
  list->files = files ? files : list->files;
  if (path)
    files[list->count++] = (struct links_file){
        .trajectory = trajectory, .configuration = search->configurations, .path = path};
  search->out_of_memory |= !path;
}

enum status stored_links_add(const char *dir, const char *folder, struct stored_links *list,
                             struct error *error) {
  struct search search = {.list = list,
                          .folder = path_of("%s/%s", dir, folder),
                          .offset = strcmp(folder, SPIKES_DIR) == 0 ? -1 : 0,
                          .configurations = strcmp(folder, CONFIGS_DIR) == 0};
  if (!disk_list(search.folder.text, consider, &search) && errno != ENOENT)
    return disk_error(error, "list", search.folder.text);
  if (search.out_of_memory)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  if (list->count > 0)
    qsort(list->files, list->count, sizeof *list->files, compare);
  return STATUS_OK;
}

enum status stored_links_list(const char *dir, struct stored_links *list, struct error *error) {
  *list = (struct stored_links){0};
  TRY(stored_links_add(dir, CHECKPOINTS_DIR, list, error));
  TRY(stored_links_add(dir, CONFIGS_DIR, list, error));
  return stored_links_add(dir, SPIKES_DIR, list, error);
}

void stored_links_free(struct stored_links *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->files[i].path);
  free(list->files);
  *list = (struct stored_links){0};
}

bool links_file_is_exact(const struct links_file *file, const int lattice[4]) {
  return disk_size(file->path) >=
         extents_volume(lattice) * (int64_t)sizeof(double[4][MATRIX_REALS]);
}

struct exact_links stored_links_next_exact(const struct stored_links *list, size_t *index,
                                           const int lattice[4], int latest) {
  while (*index < list->count) {
    const struct links_file *file = &list->files[(*index)++];
    if (file->trajectory <= latest && links_file_is_exact(file, lattice))
      return (struct exact_links){.trajectory = file->trajectory,
                                  .configuration = file->configuration,
                                  .path = path_of("%s", file->path)};
  }
  return (struct exact_links){.trajectory = -1};
}

static struct gauge_label label_at(struct path path) {
  struct gauge_label label = {0};
  char *name = basename(path.text), *ending = strrchr(name, '.');
  char *number = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
  if (!number)
    return label;
  *number = *ending = '\0';
  if (!text_int(number + 1, 0, MAX_TRAJECTORY, &label.trajectory))
    return label;
  label.by_hmcd = true;
  snprintf(label.ensemble, sizeof label.ensemble, "%s", name);
  *name = '\0';
  const size_t length = strlen(path.text), own = strlen(CONFIGS_DIR "/");
  if (length < own || strcmp(path.text + length - own, CONFIGS_DIR "/") != 0)
    return label;
  struct checkpoint run;
  if (stored_run_checkpoint(path_of("%.*s.", (int)(length - own), path.text).text, &run,
                            &(struct error){""}) == STATUS_OK)
    ensemble_label(&run.ensemble, label.trajectory, &label);
  return label;
}

/* Either configs/ or the path to the file may be a symbolic link. */
struct gauge_label stored_links_label(const char *path) {
  const struct gauge_label label = label_at(path_of("%s", path));
  struct path real;
  if (label.has_seed || !realpath(path, real.text))
    return label;
  const struct gauge_label behind = label_at(real);
  return behind.by_hmcd ? behind : label;
}
