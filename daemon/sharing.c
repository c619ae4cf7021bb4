#include "daemon/sharing.h"

#include "daemon/log.h"
#include "proto/rundir/disk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum status sharing_open(struct sharing *sharing, enum rights rights, const char *dir,
                         bool read_only, struct error *error) {
  *sharing = (struct sharing){.rights = rights};
  if (rights == RIGHTS_NONE)
    return STATUS_OK;
  struct stat info;
  if (stat(dir, &info) != 0)
    return disk_error(error, "find the group of", dir);
  sharing->group = info.st_gid;
  log_line(LOG_INFO, "the group %u may %s this run", (unsigned)info.st_gid,
           rights == RIGHTS_WATCH ? "watch" : "drive");
  /* A failure shows in sharing_check_way(). */
  if (!read_only && !(info.st_mode & S_IXGRP) && chmod(dir, info.st_mode | S_IXGRP) == 0)
    log_line(LOG_INFO, "the group may now enter %s", dir);
  return STATUS_OK;
}

enum status sharing_grant(const struct sharing *sharing, const char *path, mode_t bits,
                          struct error *error) {
  if (sharing->rights == RIGHTS_NONE)
    return STATUS_OK;
  struct stat info;
  if (stat(path, &info) == 0 &&
      (info.st_gid == sharing->group || lchown(path, (uid_t)-1, sharing->group) == 0) &&
      chmod(path, info.st_mode | bits) == 0)
    return STATUS_OK;
  const int cause = errno;
  if (cause == EPERM && !group_member(sharing->group) && getegid() != sharing->group)
    return error_set(error, STATUS_INPUT,
                     "--share: this user is not in the run directory's group %u",
                     (unsigned)sharing->group);
  return error_set(error, status_of_errno(cause), "--share: cannot give %.400s to the group %u: %s",
                   path, (unsigned)sharing->group, strerror(cause));
}

/* This only warns, since an access list or another group may still let the members pass. */
bool sharing_check_way(const struct sharing *sharing, const char *path) {
  if (sharing->rights == RIGHTS_NONE)
    return true;
  for (const char *end = path; (end = strchr(end + 1, '/'));) {
    const struct path folder = path_of("%.*s", (int)(end - path), path);
    struct stat info;
    if (stat(folder.text, &info) != 0 ||
        info.st_mode & (info.st_gid == sharing->group ? S_IXGRP : S_IXOTH))
      continue;
    log_line(LOG_WARNING, "--share: the group %u cannot reach %s, since it may not enter %s",
             (unsigned)sharing->group, basename(path), folder.text);
    return false;
  }
  return true;
}

static bool has_further_group(int descriptor, gid_t group) {
  socklen_t size = 0;
  getsockopt(descriptor, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); /* only tells the size */
  gid_t *groups = size ? malloc(size) : NULL;
  bool found = false;
  if (groups && getsockopt(descriptor, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
    for (size_t i = 0; i < size / sizeof *groups; i++)
      found |= groups[i] == group;
  free(groups);
  return found;
}

enum rights sharing_rights_of_peer(const struct sharing *sharing, int descriptor) {
  struct ucred peer;
  if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
    return RIGHTS_NONE;
  if (peer.uid == geteuid())
    return RIGHTS_DRIVE;
  const bool member = peer.gid == sharing->group || has_further_group(descriptor, sharing->group);
  return member ? sharing->rights : RIGHTS_NONE;
}
