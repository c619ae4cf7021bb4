#include "proto/stored_links.h"

#include "proto/file_keys.h"
#include "proto/stored.h"

#include <stdlib.h>
#include <string.h>

struct search {
  const struct stored_links *last;
  double least_bytes;
  struct path folder;
  int offset; /* from the number in a name to that of the links */
  struct stored_links best;
};

static int compare(const struct stored_links *a, const struct stored_links *b) {
  if (a->trajectory != b->trajectory)
    return a->trajectory < b->trajectory ? -1 : 1;
  return strcmp(b->path.text, a->path.text);
}

/* Every such name ends in .NUMBER.FORMAT. */
static void consider(const char *name, void *context) {
  struct search *search = context;
  if (!format_of_ending(name))
    return;
  const char *last_dot = strrchr(name, '.'), *dot = memrchr(name, '.', (size_t)(last_dot - name));
  char *end = NULL;
  const long number = dot ? strtol(dot + 1, &end, 10) : 0;
  if (end != last_dot || number < 0 || number > INT32_MAX)
    return;
  const struct stored_links found = {(int)number + search->offset,
                                     path_of("%s/%s", search->folder.text, name)};
  if (compare(&found, search->last) < 0 && compare(&found, &search->best) > 0 &&
      (double)disk_size(found.path.text) >= search->least_bytes)
    search->best = found;
}

double exact_links_bytes(const int lattice[4]) {
  return 4.0 * 18 * sizeof(double) * lattice[0] * lattice[1] * lattice[2] * lattice[3];
}

struct stored_links stored_links_next(const char *dir, double least_bytes,
                                      const struct stored_links *last) {
  static const struct {
    const char *name;
    int offset;
  } folders[] = {{CHECKPOINTS_DIR, 0}, {CONFIGS_DIR, 0}, {SPIKES_DIR, -1}};
  struct search search = {last, least_bytes, .best.trajectory = -1};
  for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
    search.folder = path_of("%s/%s", dir, folders[i].name);
    search.offset = folders[i].offset;
    disk_list(search.folder.text, consider, &search);
  }
  return search.best;
}
