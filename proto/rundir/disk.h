/* Handles the small files of a run directory from one process. Every call is checked. Only
 * disk_sync() and the disk_replace functions make data survive a power cut. */
#pragma once

#include "core/model/params.h"
#include "proto/json/json.h"

struct path {
  char text[PATH_SIZE];
};

struct path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message "cannot VERB PATH: " with errno's text. Returns STATUS_PATH if the path is to
 * blame. */
enum status disk_error(struct error *error, const char *verb, const char *path);

/* Says whether the file certainly does not exist. One that cannot be looked at, or that lies behind
 * a dangling link, may well exist. */
bool disk_is_absent(const char *path);

/* Sets `size` to the file's size, or to -1 if it is absent. Fails if neither can be told. */
enum status disk_look(const char *path, int64_t *size, struct error *error);

/* Returns the file's size, or -1 after any failure. */
int64_t disk_size(const char *path);

/* Says whether both files can be read and have the same content. */
bool disk_same_bytes(const char *a, const char *b);

/* Appends to a file that must hold `size` bytes, creating it if need be, and raises `size`. */
enum status disk_append(const char *path, int64_t *size, const char *data, size_t length,
                        struct error *error);

/* Appends `value` as one line, and frees it. */
enum status disk_append_json(const char *path, int64_t *size, struct json *value,
                             struct error *error);

/* Calls `visit` with each name in a folder, in the order of the numbers in the names. Returns
 * false, with the cause in errno, if the folder cannot be read. */
bool disk_list(const char *folder, void (*visit)(const char *name, void *context), void *context);

enum status disk_sync(const char *path, struct error *error);

/* Replaces the file whole or not at all, through base/file.h. */
enum status disk_replace(const char *path, const char *data, size_t length, struct error *error);

/* Replaces the file with `value` as indented JSON, and frees `value`. */
enum status disk_replace_json(const char *path, struct json *value, struct error *error);
