#include "daemon/queue/key_archive.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

enum { ARCHIVE_VERSION = 1 };

/* `line` is as in jobs.jsonl, but the column "hold", an enum key_state, overrules it. */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE,"
    "  stands_on INTEGER NOT NULL, hold INTEGER NOT NULL, line TEXT NOT NULL);"
    "CREATE INDEX by_trajectory ON jobs (stands_on);"
    "PRAGMA user_version = 1;"
    "COMMIT";

static enum status check(const struct key_archive *archive, int code, struct error *error) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM, "%s: %s",
                   archive->path.text[0] ? archive->path.text : "the temporary file of keys",
                   sqlite3_errstr(code));
}

static enum status execute(const struct key_archive *archive, const char *sql,
                           struct error *error) {
  return check(archive, sqlite3_exec(archive->database, sql, NULL, NULL, NULL), error);
}

static enum status prepare(const struct key_archive *archive, const char *sql,
                           sqlite3_stmt **statement, struct error *error) {
  return check(archive, sqlite3_prepare_v2(archive->database, sql, -1, statement, NULL), error);
}

/* Binds `numbers` to the parameters of `sql`. `result` may be NULL. */
static enum status evaluate(const struct key_archive *archive, const char *sql,
                            const int64_t *numbers, int64_t *result, struct error *error) {
  sqlite3_stmt *statement;
  TRY(prepare(archive, sql, &statement, error));
  for (int i = 0; numbers && i < sqlite3_bind_parameter_count(statement); i++)
    sqlite3_bind_int64(statement, i + 1, numbers[i]);
  const int code = sqlite3_step(statement);
  if (result)
    *result = code == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
  sqlite3_finalize(statement);
  return check(archive, code, error);
}

void key_archive_close(struct key_archive *archive) {
  sqlite3_finalize(archive->by_key);
  sqlite3_finalize(archive->by_id);
  sqlite3_close(archive->database);
  archive->by_key = archive->by_id = NULL;
  archive->database = NULL;
}

static enum status open_database(struct key_archive *archive, struct error *error) {
  const char *path = archive->path.text;
  /* SQLite's own mode would keep the group from writing, whatever the umask. */
  const int descriptor = path[0] ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
  if (path[0] && (descriptor < 0 || close(descriptor) != 0))
    return disk_error(error, "write", path);
  /* The run's lock covers the file, and cluster file systems may have no locks. With "./" no name
   * is taken for a URI. */
  TRY(check(archive,
            sqlite3_open_v2(path_of("%s%s", path[0] && path[0] != '/' ? "./" : "", path).text,
                            &archive->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                            "unix-none"),
            error));
  int64_t version;
  TRY(execute(archive, "PRAGMA synchronous = EXTRA", error));
  TRY(evaluate(archive, "PRAGMA user_version", NULL, &version, error));
  if (version > ARCHIVE_VERSION)
    return error_set(error, STATUS_INPUT, "%s was written by a later hmcd", path);
  if (version == 0)
    TRY(execute(archive, SCHEMA, error));
  TRY(prepare(archive, "SELECT line, hold FROM jobs WHERE key = ?", &archive->by_key, error));
  TRY(prepare(archive, "SELECT line, hold FROM jobs WHERE id = ?", &archive->by_id, error));
  return evaluate(archive, "SELECT max(id) FROM jobs", NULL, &archive->last_id, error);
}

static enum status connect_once(struct key_archive *archive, struct error *error) {
  const enum status status = archive->database ? STATUS_OK : open_database(archive, error);
  if (status != STATUS_OK)
    key_archive_close(archive);
  return status;
}

enum status key_archive_open(struct key_archive *archive, int trajectory, struct error *error) {
  if (!archive->path.text[0] || disk_is_absent(archive->path.text))
    return STATUS_OK;
  TRY(connect_once(archive, error));
  return evaluate(
      archive, "UPDATE jobs SET hold = ? WHERE hold = ? AND stands_on > ? AND stands_on < ?",
      (int64_t[]){JOB_KEY_RELEASED, JOB_KEY_HELD, trajectory, NEVER_DURABLE}, NULL, error);
}

enum status key_archive_repair(struct key_archive *archive, struct error *error) {
  struct discard *owed = &archive->owed;
  /* The + makes it search by ID. */
  if (owed->key_state != JOB_KEY_HELD)
    TRY(evaluate(archive, "UPDATE jobs SET hold = ? WHERE hold = ? AND +stands_on > ? AND id > ?",
                 (int64_t[]){owed->key_state, JOB_KEY_HELD, owed->trajectory, owed->after_id}, NULL,
                 error));
  owed->key_state = JOB_KEY_HELD;
  return STATUS_OK;
}

void key_archive_discard(struct key_archive *archive, struct discard discard) {
  if (archive->last_id > discard.after_id && archive->owed.key_state == JOB_KEY_HELD)
    archive->owed = discard;
  key_archive_repair(archive, &(struct error){""});
}

static enum status read_row(sqlite3_stmt *row, struct job_entry *job, struct error *error) {
  const char *text = (const char *)sqlite3_column_text(row, 0);
  struct json *line = NULL;
  enum status status =
      json_parse(text ? text : "", (size_t)sqlite3_column_bytes(row, 0), &line, error);
  if (status == STATUS_OK)
    status = job_entry_read(line, job, error);
  job->key_state = sqlite3_column_int(row, 1);
  json_free(line);
  return status == STATUS_OK ? STATUS_OK : STATUS_SYSTEM;
}

enum status key_archive_find(struct key_archive *archive, const char *key, int64_t id,
                             struct job_entry *job, struct error *error) {
  *job = (struct job_entry){0};
  if (!archive->database)
    return STATUS_OK;
  TRY(key_archive_repair(archive, error));
  sqlite3_stmt *query = key ? archive->by_key : archive->by_id;
  if (key)
    sqlite3_bind_text(query, 1, key, -1, SQLITE_STATIC);
  else
    sqlite3_bind_int64(query, 1, id);
  const int code = sqlite3_step(query);
  const enum status status = code == SQLITE_ROW ? error_prefix(error, read_row(query, job, error),
                                                               "%s", archive->path.text)
                                                : check(archive, code, error);
  sqlite3_reset(query);
  return status;
}

static int insert(sqlite3_stmt *statement, const struct job_entry *job) {
  sqlite3_bind_int64(statement, 1, job->id);
  sqlite3_bind_text(statement, 2, job->key, -1, SQLITE_STATIC);
  sqlite3_bind_int(statement, 3, job->durable_at);
  sqlite3_bind_int(statement, 4, (int)job->key_state);
  sqlite3_bind_text(statement, 5, json_print_and_free(job_entry_stored(job)), -1, free);
  const int code = sqlite3_step(statement);
  sqlite3_reset(statement);
  return code;
}

enum status key_archive_add(struct key_archive *archive, const struct ticket *first,
                            const struct ticket *end, struct error *error) {
  TRY(connect_once(archive, error));
  TRY(key_archive_repair(archive, error));
  sqlite3_stmt *statement;
  TRY(prepare(archive, "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?)", &statement, error));
  int64_t last_id = archive->last_id;
  enum status status = execute(archive, "BEGIN", error);
  for (const struct ticket *ticket = first; ticket != end && status == STATUS_OK;
       ticket = TAILQ_NEXT(ticket, link)) {
    if (!ticket->job.key)
      continue;
    status = check(archive, insert(statement, &ticket->job), error);
    last_id = ticket->job.id > last_id ? ticket->job.id : last_id;
  }
  sqlite3_finalize(statement);
  if (status == STATUS_OK)
    status = execute(archive, "COMMIT", error);
  if (status == STATUS_OK)
    archive->last_id = last_id;
  else
    execute(archive, "ROLLBACK", &(struct error){""});
  return status;
}
