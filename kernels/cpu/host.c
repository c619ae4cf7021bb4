#include "kernels/cpu/host.h"

#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Copies what follows `key` and any colon and blanks, from the first line that has it. */
static bool read_entry(const char *path, const char *key, char *value, size_t size) {
  FILE *table = fopen(path, "re");
  if (!table)
    return false;
  char line[PATH_MAX];
  const char *text = NULL;
  while (!text && fgets(line, sizeof line, table))
    text = strstr(line, key);
  fclose(table);
  if (!text)
    return false;
  text += strlen(key);
  text += strspn(text, ": \t");
  snprintf(value, size, "%.*s", (int)strcspn(text, "\n"), text);
  return true;
}

static size_t lesser_of(size_t bytes, const char *path, const char *key, size_t unit) {
  char text[32], *end;
  if (!read_entry(path, key, text, sizeof text))
    return bytes;
  const size_t stated = strtoull(text, &end, 10) * unit;
  return end != text && stated < bytes ? stated : bytes;
}

void host_cpu_model(char *name, size_t size) {
  read_entry("/proc/cpuinfo", "model name", name, size);
}

static size_t beside(size_t room, size_t taken) {
  return room > taken ? room - taken : 0;
}

size_t host_available_bytes(size_t held, int sharers) {
  /* Control groups of version 2 and of version 1 keep their limits in different files. */
  static const struct {
    const char *key, *root, *limit;
  } versions[] = {{"0::", "/sys/fs/cgroup", "memory.max"},
                  {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"}};
  size_t limit = SIZE_MAX;
  for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
    char group[PATH_MAX], path[2 * PATH_MAX];
    if (!read_entry("/proc/self/cgroup", versions[i].key, group, sizeof group))
      continue;
    /* The limit may be set on any group above this one. */
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
      *end = '\0';
      snprintf(path, sizeof path, "%s%s/%s", versions[i].root, group, versions[i].limit);
      limit = lesser_of(limit, path, "", 1);
    }
  }
  /* Pages that were granted and never written still count as free. */
  const size_t unwritten = held - lesser_of(held, "/proc/self/status", "RssAnon", 1024);
  const size_t in_group = beside(limit, held * (size_t)sharers);
  const size_t on_host = beside(lesser_of(SIZE_MAX, "/proc/meminfo", "MemAvailable", 1024),
                                unwritten * (size_t)sharers);
  return in_group < on_host ? in_group : on_host;
}

bool host_shows_gpu(void) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && (!visible[0] || strcmp(visible, "-1") == 0))
    return false;
  glob_t files;
  const bool found = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &files) == 0;
  globfree(&files);
  return found;
}
