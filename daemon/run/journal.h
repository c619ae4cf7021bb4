/* The journal writes the logs of a run, on rank 0: history.jsonl, force.tsv, measurements.jsonl and
 * superseded.jsonl.
 *
 * Logs only grow, and a checkpoint holds their lengths. Whatever lies beyond those is cut off on
 * resuming and computed again, so that each row ends up in its log exactly once. */
#pragma once

#include "daemon/run/cut_records.h"
#include "daemon/run/run_dir.h"

struct journal {
  const struct run_dir *dir;
  const struct setup *setup;
  int64_t bytes[LOG_COUNT];
  bool measures; /* the run has claimed measurements.jsonl, which is otherwise the user's */
  struct cut_records cut;
  FILE *rows; /* of force.tsv, held in memory until their trajectory is complete */
  char *rows_text;
  size_t rows_length;
};

/* Checks the logs against `checkpoint`, and changes no file. A log that was removed starts
 * afresh. */
enum status journal_open(struct journal *journal, const struct run_dir *dir,
                         const struct setup *setup, const struct checkpoint *checkpoint,
                         struct error *error);

/* Cuts the logs back to that checkpoint. */
enum status journal_rewind(struct journal *journal, struct error *error);

/* A journal of zeros may be closed too. */
void journal_close(struct journal *journal);

/* Creates the logs that are still empty. */
enum status journal_begin(struct journal *journal, struct error *error);

/* Call this before each checkpoint of a run that measures. A user's file with the name of the log
 * is moved aside. */
enum status journal_claim_measurements(struct journal *journal, struct error *error);

void journal_add_force(struct journal *journal, const char *term, const struct force_event *force,
                       int trajectory);
void journal_drop_forces(struct journal *journal);

/* Writes a trajectory's record and the forces held, given the checksum of its starting links. After
 * a failure, call journal_cut_back(). */
enum status journal_append(struct journal *journal, const struct json *record,
                           uint64_t start_checksum, struct error *error);

/* Writes one line of a log. After a failure, call journal_cut_back(). */
enum status journal_append_line(struct journal *journal, enum log log, const struct json *line,
                                struct error *error);

enum status journal_cut_back(struct journal *journal, const int64_t bytes[LOG_COUNT],
                             struct error *error);

enum status journal_sync(const struct journal *journal, struct error *error);

/* Tells the journal that a checkpoint at `trajectory` is in place, so that it can drop the cut
 * records. */
void journal_settle(struct journal *journal, int trajectory);
