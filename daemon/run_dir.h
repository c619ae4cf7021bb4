/* The run directory: its layout, its lock, and which paths in it are hmcd's own. */
#ifndef HMCD_DAEMON_RUN_DIR_H
#define HMCD_DAEMON_RUN_DIR_H

#include "proto/disk.h"
#include "proto/stored.h"

#define SOCKET_FILE "hmcd.sock"
#define LOCK_FILE "hmcd.lock"
#define RECORD_LOCK_FILE "hmcd.record.lock"
#define PREVIOUS_CHECKPOINT_FILE CHECKPOINTS_DIR "/previous.json"
#define CUT_RECORDS_FILE CHECKPOINTS_DIR "/cut.jsonl"

/* A file system may share only one of flock() and fcntl() between hosts, so both are taken. Each
 * has its own file, since NFS turns the one into the other. */
enum lock { LOCK_WHOLE, LOCK_RECORD, LOCK_KINDS };

struct run_dir {
  struct path path;      /* absolute */
  int locks[LOCK_KINDS]; /* descriptors, or -1 */
};

/* On rank 0. Unless read-only, creates the directory and takes its locks, which a crash releases.
 */
enum status run_dir_open(struct run_dir *dir, const char *path, bool read_only,
                         struct error *error);
void run_dir_close(struct run_dir *dir);

struct path run_dir_file(const struct run_dir *dir, const char *name);

/* A folder within it, unless that is there. */
enum status run_dir_make(const struct run_dir *dir, const char *name, struct error *error);

/* Makes `path` absolute, and refuses it if a file there would harm the run. */
enum status run_dir_vet_name(const struct run_dir *dir, const char *path, struct path *absolute,
                             struct error *error);

/* The same, and if it would replace anything but a plain file. */
enum status run_dir_vet_output(const struct run_dir *dir, const char *path, struct path *absolute,
                               struct error *error);

#endif
