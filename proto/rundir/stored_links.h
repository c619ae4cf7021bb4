/* Lists the gauge files of a run directory by trajectory: checkpoints, configurations, and the
 * links kept before spikes. It goes by names and sizes, and opens no gauge file. */
#pragma once

#include "core/model/params.h"
#include "proto/rundir/disk.h"

/* The list runs from the latest trajectory back. Within a trajectory, a checkpoint comes first. */
struct stored_links {
  struct links_file {
    int trajectory;
    bool configuration; /* the file is in configs/ */
    char *path;
  } * files;
  size_t count;
};

/* Lists all of a run's gauge files. stored_links_free() must follow, also after a failure. */
enum status stored_links_list(const char *dir, struct stored_links *list, struct error *error);
void stored_links_free(struct stored_links *list);

/* Adds the gauge files in one folder of a run, such as CONFIGS_DIR, to a list that starts as zeros.
 */
enum status stored_links_add(const char *dir, const char *folder, struct stored_links *list,
                             struct error *error);

/* Returns the NUMBER of a name that ends in .NUMBER.FORMAT, and -1 for any other name. */
int stored_links_number(const char *name);

/* Says whether the file is large enough to hold every bit of the links. */
bool links_file_is_exact(const struct links_file *file, const int lattice[4]);

/* Returns the first exact file from `*index` on that is not after trajectory `latest`, and moves
 * the index past it. The result holds no pointer, so it can be broadcast. */
struct exact_links {
  int trajectory; /* -1 for none */
  bool configuration;
  struct path path;
};
struct exact_links stored_links_next_exact(const struct stored_links *list, size_t *index,
                                           const int lattice[4], int latest);

/* Makes the label of a file whose format has none, from a name NAME.TRAJECTORY.FORMAT. The label
 * has a seed if the file lies in a run's configs/. It is zero for any other name. */
struct gauge_label stored_links_label(const char *path);
