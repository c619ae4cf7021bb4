#include "daemon/displaced.h"

#include "daemon/log.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum status displace(const char *path, struct path *aside, struct error *error) {
  aside->text[0] = '\0';
  if (disk_size(path) < 0)
    return STATUS_OK;
  int number = 0;
  do
    *aside = path_of("%s.superseded.%d", path, ++number);
  while (disk_size(aside->text) >= 0);
  return rename(path, aside->text) == 0 ? STATUS_OK : disk_error(error, "move aside", path);
}

static bool same_bytes(FILE *a, FILE *b) {
  char from_a[BUFSIZ], from_b[BUFSIZ];
  size_t count;
  do {
    count = fread(from_a, 1, sizeof from_a, a);
    if (fread(from_b, 1, sizeof from_b, b) != count || memcmp(from_a, from_b, count) != 0)
      return false;
  } while (count == sizeof from_a);
  return !ferror(a) && !ferror(b);
}

void displaced_settle(const char *path, const struct path *aside) {
  if (!aside->text[0])
    return;
  FILE *written = fopen(path, "rbe"), *old = fopen(aside->text, "rbe");
  if (written && old && same_bytes(written, old))
    unlink(aside->text);
  else
    log_line(LOG_WARNING, "%s held another configuration, which is now %s", path, aside->text);
  if (written)
    fclose(written);
  if (old)
    fclose(old);
}
