#include "daemon/run/move_aside.h"

#include "base/file.h"
#include "core/formats/header.h"
#include "daemon/log.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum status move_aside(const char *path, struct path *aside, struct error *error) {
  aside->text[0] = '\0';
  if (disk_is_absent(path))
    return STATUS_OK;
  int number = 0;
  do
    *aside = path_of("%s.superseded.%d", path, ++number);
  while (lstat(aside->text, &(struct stat){0}) == 0);
  return rename(path, aside->text) == 0 ? STATUS_OK : disk_error(error, "move aside", path);
}

static bool read_header(const char *path, struct gauge_header *header) {
  struct file file;
  struct error error;
  enum status status = file_open(&file, path, &error);
  if (status == STATUS_OK)
    status = header_read(&file, NULL, header, &error);
  return file_close(&file, status, &error) == STATUS_OK;
}

/* Another version of hmcd may label the same links otherwise. */
static bool hold_same_links(const char *a, const char *b) {
  struct gauge_header first = {0}, second = {0};
  return disk_same_bytes(a, b) ||
         (read_header(a, &first) && read_header(b, &second) && first.format == second.format &&
          first.has_checksum && first.checksum.word[0] == second.checksum.word[0] &&
          first.checksum.word[1] == second.checksum.word[1] && first.plaquette == second.plaquette);
}

void move_aside_finish(const char *path, const struct path *aside) {
  if (!aside->text[0])
    return;
  if (hold_same_links(path, aside->text))
    unlink(aside->text);
  else
    log_line(LOG_WARNING, "%s held another configuration, which is now %s", path, aside->text);
}
