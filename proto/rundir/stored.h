/* Names the files of a run directory, and writes and reads its records and checkpoints. Each JSON
 * file carries `format_version`: keys may be added within a version, and a reader refuses a version
 * that it does not know. */
#pragma once

#include "proto/rpc/md_steps.h"
#include "proto/rpc/results.h"

#define CHECKPOINT_FILE "checkpoint.json"
#define SPIKES_DIR "spikes"
#define CONFIGS_DIR "configs"
#define CHECKPOINTS_DIR "checkpoints"
#define JOBS_FILE "jobs.jsonl"
#define KEYS_FILE "keys.sqlite"
#define KEYS_JOURNAL_FILE "keys.sqlite-journal"
#define ENDPOINT_FILE "endpoint.json"
#define CHAIN_FILE "chain.jsonl"
#define FAULTS_FILE "hardware-faults.jsonl"
#define SOCKET_FILE "hmcd.sock"
#define LOCK_FILE "hmcd.lock"
#define RECORD_LOCK_FILE "hmcd.record.lock"
#define PREVIOUS_CHECKPOINT_FILE CHECKPOINTS_DIR "/previous.json"
#define FORK_START_FILE "start.nersc"
#define FORK_ENSEMBLE_FILE "ensemble.json"
#define FORCE_HEADER "Force\tL1\tL2\tdt\ttrajectory\n"

enum log { LOG_HISTORY, LOG_FORCE, LOG_SUPERSEDED, LOG_MEASUREMENTS, LOG_COUNT };
extern const char *const LOG_FILES[LOG_COUNT];

/* Says whether `folder` is a run directory, even one that has lost files or a fork that has not
 * begun. */
bool stored_is_run(const char *folder);

/* Returns a new object that holds only `format_version`. */
struct json *stored_object(void);
enum status stored_check_version(const struct json *object, struct error *error);
bool stored_is_newer(const struct json *object);

enum status stored_read_count(const struct json *object, const char *key, double max,
                              int64_t *count, struct error *error);

extern const char *const PHASE_NAMES[PHASE_COUNT];

/* These are the seconds that a run has spent between its trajectories. */
struct overhead {
  double measure, io;
};

/* Makes a line of history.jsonl. Every timing is under a key named `seconds`. `steps` is NULL
 * unless the trajectory was manual. */
struct json *stored_record(const struct setup *setup, const struct snapshot *snapshot,
                           const struct trajectory_record *record, struct overhead overhead,
                           const struct md_steps *steps);

/* Returns a copy of a record's settings, which states the blocks of multigrid if it was used. */
struct json *stored_settings(const struct json *record, const struct ensemble *ensemble);

/* Returns a record's time without measurements and I/O. */
double stored_dynamics_seconds(const struct json *record);

/* Adds the keys that say what computed a record. */
void stored_put_origin(struct json *record, const struct setup *setup,
                       const struct ensemble *ensemble);

/* Says whether two records must have the same outcome if they started from the same links. */
bool stored_made_alike(const struct json *a, const struct json *b);

/* Returns the digest of what SMD has carried into a record's cycle or out of a checkpoint's, or 0.
 */
uint64_t stored_carried(const struct json *object);

/* The outcome is the part of a record by which two computations of a trajectory are compared. */
struct outcome {
  int trajectory;
  double dh;
  uint64_t checksum;
};
enum status stored_outcome(const struct json *record, struct outcome *outcome, struct error *error);
enum status stored_read_outcome(const char *line, size_t length, struct outcome *outcome,
                                struct error *error);

/* Names the hardware, so that two launches with the same name should be equally fast. */
struct machine_name {
  char text[LABEL_SIZE];
};
struct machine_name machine_name(const struct setup *setup);

struct checkpoint {
  struct chain_summary summary;
  char links[NAME_SIZE]; /* a path within the run directory */
  uint64_t
      carried; /* the digest of SMD's fields beside them, or 0 if the next cycle draws afresh */
  int64_t log_bytes[LOG_COUNT];
  bool measures; /* the run owns measurements.jsonl, even without a `measure` key */
  struct {
    double seconds; /* the time of the latest trajectory, or NaN */
    int starts;     /* how many launches have relied on that time since */
    char machine[LABEL_SIZE];
  } pace;
  struct ensemble ensemble;
  bool configured;      /* hmc.configure has changed `ensemble` */
  struct ensemble file; /* the ensemble file, if `configured` is set */
  bool blind_warmup;    /* the warm-up accepts any dH; see struct chain_options */
};

/* These write and read only the ensembles of a checkpoint, which chain.jsonl holds too. */
void stored_put_ensembles(struct json *object, const struct checkpoint *checkpoint);
enum status stored_read_ensembles(struct json *object, struct checkpoint *checkpoint,
                                  struct error *error);

/* In a run that hmcd 0.1.0 began, a tolerance that the file omits keeps that release's default. */
void stored_follow_tolerances(const struct checkpoint *checkpoint, struct tolerances *file);

struct json *stored_checkpoint(const struct checkpoint *checkpoint, const char *build);
/* Reads a checkpoint. After a failure, `newer` tells the work of a later hmcd than `build` from a
 * damaged file. */
enum status stored_read_checkpoint(const char *path, const char *build,
                                   struct checkpoint *checkpoint, bool *newer, struct error *error);

/* Reads the current checkpoint of the run directory `dir`. */
enum status stored_run_checkpoint(const char *dir, struct checkpoint *checkpoint,
                                  struct error *error);
