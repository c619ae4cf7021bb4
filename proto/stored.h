/* The contents of a run directory's files. Each JSON one carries `format_version`: keys may be
 * added within a version, and a reader refuses a version that it does not know. */
#ifndef HMCD_PROTO_STORED_H
#define HMCD_PROTO_STORED_H

#include "proto/results.h"

#define ENDPOINT_FILE "endpoint.json"
#define FORCE_HEADER "Force\tL1\tL2\tdt\ttrajectory\n"

enum log { LOG_HISTORY, LOG_FORCE, LOG_SUPERSEDED, LOG_COUNT };
extern const char *const LOG_FILES[LOG_COUNT];

/* Reads a JSON file of at most MAX_MESSAGE_BYTES. An error names the file. */
enum status stored_read(const char *path, struct json **value, struct error *error);

extern const char *const PHASE_NAMES[PHASE_COUNT];

/* A line of history.jsonl. Every timing is under a key named `seconds`. */
struct json *stored_record(const struct setup *setup, const struct snapshot *snapshot,
                           const struct trajectory_record *record, bool manual);

/* What tells two records apart. */
struct outcome {
  int trajectory;
  double dh;
  uint64_t checksum;
};
enum status stored_read_outcome(const char *line, size_t length, struct outcome *outcome,
                                struct error *error);

/* Prints a row of force.tsv. */
void stored_force_row(FILE *out, const char *term, const struct force_event *force, int trajectory);

struct checkpoint {
  struct standing standing;
  char links[NAME_SIZE]; /* a path within the run directory */
  int64_t log_bytes[LOG_COUNT];
  struct ensemble ensemble;
};
struct json *stored_checkpoint(const struct checkpoint *checkpoint, const char *build);
enum status stored_read_checkpoint(const char *path, struct checkpoint *checkpoint,
                                   struct error *error);

struct endpoint {
  char host[256], socket[PATH_SIZE];
  char job[NAME_SIZE]; /* of the batch system, or empty */
  int pid;
};
struct json *stored_endpoint(const struct endpoint *endpoint);
enum status stored_read_endpoint(const char *path, struct endpoint *endpoint, struct error *error);

#endif
