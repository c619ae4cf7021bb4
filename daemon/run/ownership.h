/* Keeps every other daemon out of a run directory. Rank 0 only.
 *
 * A crash releases the locks. A file system may offer, or share between hosts, only one of flock()
 * and fcntl(), so both are taken where they work. Each has its own file, since NFS turns the one
 * into the other. A thread keeps those files young against purges by age, and takes them again if
 * they are removed. */
#pragma once

#include "base/status.h"

struct ownership;

/* ownership_release() must follow, also after a failure. It and ownership_confirm() ignore NULL. */
enum status ownership_take(struct ownership **ownership, const char *dir, struct error *error);
void ownership_release(struct ownership *ownership);

/* Call this before writing to the run. If another daemon has taken the run over, it ends the
 * process with status 1, since even cleaning up would harm that daemon's files. */
void ownership_confirm(struct ownership *ownership);

/* Gives 0 if a program listens on the socket at `path`, and otherwise the errno of connecting. */
int socket_probe(const char *path);
