/* Reads and writes checkpoints, on rank 0.
 *
 * The links are written first, to a file of their own. Renaming checkpoint.json into place is then
 * the one step that makes a checkpoint count, so a crash leaves either the old or the new one. */
#pragma once

#include "daemon/run/run_dir.h"
#include "proto/rundir/stored.h"

/* Sets `expected` unless the run is new. A run that has lost its checkpoint is not new. */
enum status checkpoint_is_expected(const struct run_dir *dir, bool *expected, struct error *error);

/* Why a checkpoint does not serve. */
enum checkpoint_damage {
  DAMAGE_NONE,     /* it is sound, or the failure says nothing against it */
  DAMAGE_LOST,     /* it is absent, or its bytes are bad */
  DAMAGE_MISMATCH, /* either it or a log is wrong */
};

/* Gives the damage that a failure to read the file at `path` shows. */
enum checkpoint_damage checkpoint_damage_of(enum status status, const char *path);

/* Reads the file `name` and checks it against the logs. */
enum status checkpoint_read(const struct run_dir *dir, const char *name,
                            struct checkpoint *checkpoint, enum checkpoint_damage *damage,
                            struct error *error);

/* Gives the ensemble file as it was at the checkpoint, without what hmc.configure has set. */
static inline const struct ensemble *checkpoint_ensemble_file(const struct checkpoint *checkpoint) {
  return checkpoint->configured ? &checkpoint->file : &checkpoint->ensemble;
}

/* Renames the files of all checkpoints but `sound` to damaged.*. `sound` may have no links. */
void checkpoint_set_aside(const struct run_dir *dir, const struct checkpoint *sound);

/* Sets the name of the links from the trajectory's number. Any rank may call it. */
void checkpoint_name_links(struct checkpoint *checkpoint);

/* Puts `next` in the place of `latest`, which has no links if there is none. If their links differ,
 * `latest` becomes the previous checkpoint and older links are removed. */
enum status checkpoint_write(const struct run_dir *dir, const struct checkpoint *next,
                             const struct checkpoint *latest, struct error *error);
