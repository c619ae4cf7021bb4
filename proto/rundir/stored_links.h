/* The files of a run directory that may hold the links of a trajectory. */
#ifndef HMCD_PROTO_RUNDIR_STORED_LINKS_H
#define HMCD_PROTO_RUNDIR_STORED_LINKS_H

#include "core/model/params.h"
#include "proto/rundir/disk.h"

/* The latest trajectory comes first, and of its files a checkpoint. */
struct stored_links {
  struct links_file {
    int trajectory;
    bool configuration; /* it is in configs/ */
    char *path;
  } * files;
  size_t count, capacity;
};

/* stored_links_free() must follow, also after a failure. */
enum status stored_links_list(const char *dir, struct stored_links *list, struct error *error);
void stored_links_free(struct stored_links *list);

/* The same for one of its folders, such as CONFIGS_DIR. */
enum status stored_links_in(const char *dir, const char *folder, struct stored_links *list,
                            struct error *error);

/* Of a name that ends in .NUMBER.FORMAT, and -1 for any other. */
int stored_links_number(const char *name);

/* Whether the file is large enough to hold every bit of the links. */
bool links_file_is_exact(const struct links_file *file, const int lattice[4]);

/* The first such file from `*index` on that is not after trajectory `latest`, as plain data for
 * other ranks. The index moves past it. */
struct exact_links {
  int trajectory; /* -1 for none */
  bool configuration;
  struct path path;
};
struct exact_links stored_links_next_exact(const struct stored_links *list, size_t *index,
                                           const int lattice[4], int latest);

/* The label of a file whose format has none: from the name NAME.TRAJECTORY.FORMAT, and with a seed
 * if it lies in a run's configs/. It is zero for any other name. */
struct gauge_label stored_links_label(const char *path);

#endif
