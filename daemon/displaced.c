#include "daemon/displaced.h"

#include "daemon/log.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum status displace(const char *path, struct path *aside, struct error *error) {
  aside->text[0] = '\0';
  if (disk_is_absent(path))
    return STATUS_OK;
  int number = 0;
  do
    *aside = path_of("%s.superseded.%d", path, ++number);
  while (lstat(aside->text, &(struct stat){0}) == 0);
  return rename(path, aside->text) == 0 ? STATUS_OK : disk_error(error, "move aside", path);
}

void displaced_settle(const char *path, const struct path *aside) {
  if (!aside->text[0])
    return;
  if (disk_same_bytes(path, aside->text))
    unlink(aside->text);
  else
    log_line(LOG_WARNING, "%s held another configuration, which is now %s", path, aside->text);
}
