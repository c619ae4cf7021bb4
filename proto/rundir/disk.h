/* File operations of one process. They are checked and, where they say so, survive a power cut.
 */
#ifndef HMCD_PROTO_RUNDIR_DISK_H
#define HMCD_PROTO_RUNDIR_DISK_H

#include "core/model/params.h"
#include "proto/json/json.h"

struct path {
  char text[PATH_SIZE];
};

struct path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "cannot VERB PATH: " and errno's text. STATUS_PATH if the path is to blame. */
enum status disk_error(struct error *error, const char *verb, const char *path);

/* Whether nothing has that name. A file that cannot be looked at, or that lies behind a link which
 * leads nowhere, may well exist. */
bool disk_is_absent(const char *path);

/* The size, or -1 if the file is absent. Fails if that cannot be told. */
enum status disk_look(const char *path, int64_t *size, struct error *error);

/* The same with -1 for any failure. */
int64_t disk_size(const char *path);

/* False also if either cannot be read. */
bool disk_same_bytes(const char *a, const char *b);

/* Adds to a file that must hold `size` bytes, creating it if need be, and raises `size`. Does not
 * sync. */
enum status disk_append(const char *path, int64_t *size, const char *data, size_t length,
                        struct error *error);

/* The same with `value` as a line, and frees it. */
enum status disk_append_json(const char *path, int64_t *size, struct json *value,
                             struct error *error);

/* Calls `visit` with each name in a folder, by rising numbers within them. Says whether it could
 * read the folder, and otherwise leaves the cause in errno. */
bool disk_list(const char *folder, void (*visit)(const char *name, void *context), void *context);

enum status disk_sync(const char *path, struct error *error);

/* Replaces the file whole or not at all, as file_commit() does. */
enum status disk_replace(const char *path, const char *data, size_t length, struct error *error);

/* The same with `value`, which it frees. */
enum status disk_replace_json(const char *path, struct json *value, struct error *error);

#endif
