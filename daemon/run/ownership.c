#include "daemon/run/ownership.h"

#include "daemon/log.h"
#include "proto/rundir/disk.h"
#include "proto/rundir/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum lock_kind { LOCK_WHOLE, LOCK_RECORD, LOCK_KINDS };
static const char *const LOCK_FILES[LOCK_KINDS] = {LOCK_FILE, RECORD_LOCK_FILE};

/* Nothing rewrites these while a daemon runs. */
static const char *const STATIC_FILES[] = {LOCK_FILE,   RECORD_LOCK_FILE, ENDPOINT_FILE,
                                           SOCKET_FILE, CHAIN_FILE,       NULL};

enum { CHECK_SECONDS = 1, OLDEST_SECONDS = 600 };

struct ownership {
  struct path dir;
  /* The lock on the folder itself outlasts any purge, but may hold on this host only. */
  int folder;
  int locks[LOCK_KINDS]; /* -1 for a kind that the file system lacks */
  pthread_mutex_t mutex;
  pthread_cond_t released;
  pthread_t keeper;
  bool kept, releasing;
};

static struct path file_of(const struct ownership *ownership, const char *name) {
  return path_of("%s/%s", ownership->dir.text, name);
}

/* Gives 0, EWOULDBLOCK if another process has the lock, or why there is none to be had. */
static int lock_descriptor(int file, enum lock_kind kind) {
  /* Ranks outlive a killed launcher by a second or two, so wait that long. */
  for (int attempt = 0; attempt < 60; attempt++, usleep(50000)) {
    if ((kind == LOCK_WHOLE ? flock(file, LOCK_EX | LOCK_NB)
                            : fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK})) == 0)
      return 0;
    if (errno != EWOULDBLOCK && errno != EACCES && errno != EINTR)
      return errno;
  }
  return EWOULDBLOCK;
}

static enum status refuse_locked(const struct ownership *ownership, struct error *error) {
  const char *dir = ownership->dir.text;
  struct endpoint holder;
  if (endpoint_read(dir, &holder, error) != STATUS_OK)
    return error_set(error, STATUS_STATE, "%s is locked: another hmcd is running in it", dir);
  return error_set(error, STATUS_STATE,
                   "%s is locked: another hmcd is running in it (process %d on %s)", dir,
                   holder.pid, holder.host);
}

/* Gives STATUS_STATE if another daemon has the lock. If the file system has no such kind, it
 * succeeds without a lock, and `error` says so. */
static enum status take_lock(struct ownership *ownership, enum lock_kind kind,
                             struct error *error) {
  const struct path path = file_of(ownership, LOCK_FILES[kind]);
  const int file = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0)
    return disk_error(error, "open the lock", path.text);
  const int cause = lock_descriptor(file, kind);
  if (cause == 0) {
    if (ownership->locks[kind] >= 0)
      close(ownership->locks[kind]);
    ownership->locks[kind] = file;
    return STATUS_OK;
  }
  close(file);
  if (cause == EWOULDBLOCK)
    return refuse_locked(ownership, error);
  errno = cause;
  const enum status status = disk_error(error, "lock", path.text);
  const bool lacking = cause == ENOSYS || cause == EOPNOTSUPP || cause == ENOLCK || cause == EINVAL;
  return lacking ? STATUS_OK : status;
}

/* Opening asks an NFS server, where stat() would ask the cache. */
static bool lock_has_its_name(const struct ownership *ownership, enum lock_kind kind) {
  const int file = open(file_of(ownership, LOCK_FILES[kind]).text, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return errno != ENOENT && errno != ESTALE;
  struct stat named, held;
  const bool same = fstat(file, &named) == 0 && fstat(ownership->locks[kind], &held) == 0 &&
                    named.st_dev == held.st_dev && named.st_ino == held.st_ino;
  close(file);
  return same;
}

/* Takes again each lock whose file was removed. It needs the mutex. A failure such as a full disk
 * is tried again at the next check. */
static void renew_locks(struct ownership *ownership) {
  for (enum lock_kind kind = 0; kind < LOCK_KINDS; kind++) {
    struct error error;
    if (ownership->locks[kind] < 0 || lock_has_its_name(ownership, kind) ||
        take_lock(ownership, kind, &error) != STATUS_STATE)
      continue;
    log_line(LOG_ERROR, "the lock files were removed, and now %s", error.message);
    _exit(EXIT_FAILURE);
  }
}

static void keep_files_young(const struct ownership *ownership) {
  for (const char *const *name = STATIC_FILES; *name; name++) {
    const struct path path = file_of(ownership, *name);
    struct stat info;
    if (stat(path.text, &info) == 0 && time(NULL) - info.st_mtime > OLDEST_SECONDS)
      utimensat(AT_FDCWD, path.text, NULL, 0);
  }
}

static void *keep(void *context) {
  struct ownership *ownership = context;
  pthread_mutex_lock(&ownership->mutex);
  while (!ownership->releasing) {
    renew_locks(ownership);
    keep_files_young(ownership);
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    next.tv_sec += CHECK_SECONDS;
    pthread_cond_clockwait(&ownership->released, &ownership->mutex, CLOCK_MONOTONIC, &next);
  }
  pthread_mutex_unlock(&ownership->mutex);
  return NULL;
}

int socket_probe(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path)
    return ENAMETOOLONG;
  memcpy(address.sun_path, path, strlen(path));
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor < 0)
    return errno;
  const int result = connect(descriptor, (const struct sockaddr *)&address, sizeof address);
  const int cause = result == 0 || errno == EAGAIN ? 0 : errno; /* the latter: its queue is full */
  close(descriptor);
  return cause;
}

enum status ownership_take(struct ownership **taken, const char *dir, struct error *error) {
  struct ownership *ownership = *taken = malloc(sizeof *ownership);
  if (!ownership)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  *ownership = (struct ownership){.dir = path_of("%s", dir),
                                  .folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                  .locks = {-1, -1},
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .released = PTHREAD_COND_INITIALIZER};
  if (ownership->folder >= 0 && lock_descriptor(ownership->folder, LOCK_WHOLE) == EWOULDBLOCK)
    return refuse_locked(ownership, error);
  TRY(take_lock(ownership, LOCK_WHOLE, error));
  TRY(take_lock(ownership, LOCK_RECORD, error));
  if (ownership->locks[LOCK_WHOLE] < 0 && ownership->locks[LOCK_RECORD] < 0)
    return error_prefix(error, STATUS_SYSTEM,
                        "the file system offers neither kind of lock, so nothing would keep a "
                        "second hmcd out");
  if (socket_probe(file_of(ownership, SOCKET_FILE).text) == 0)
    return refuse_locked(ownership, error);
  const int cause = pthread_create(&ownership->keeper, NULL, keep, ownership);
  ownership->kept = cause == 0;
  return cause == 0 ? STATUS_OK
                    : error_set(error, STATUS_SYSTEM, "cannot keep the locks: %s", strerror(cause));
}

void ownership_confirm(struct ownership *ownership) {
  if (!ownership)
    return;
  pthread_mutex_lock(&ownership->mutex);
  renew_locks(ownership);
  pthread_mutex_unlock(&ownership->mutex);
}

void ownership_release(struct ownership *ownership) {
  if (!ownership)
    return;
  if (ownership->kept) {
    pthread_mutex_lock(&ownership->mutex);
    ownership->releasing = true;
    pthread_cond_signal(&ownership->released);
    pthread_mutex_unlock(&ownership->mutex);
    pthread_join(ownership->keeper, NULL);
  }
  for (int kind = LOCK_KINDS - 1; kind >= 0; kind--)
    if (ownership->locks[kind] >= 0)
      close(ownership->locks[kind]);
  if (ownership->folder >= 0)
    close(ownership->folder);
  free(ownership);
}
