/* Preloaded into hmcd, this logs its file access and plays the faults of cluster file systems.
 *
 * HMCD_TEST_IO_LOG names a file for lines of "RANK read|write|sync OFFSET BYTES PATH", where a sync
 * covers the whole file. HMCD_TEST_FAULTS names a folder, in which each of these files turns a
 * fault on while it exists:
 *
 *   no-flock, no-fcntl  that kind of lock is not offered
 *   folder-sync         syncing the folder that this file names fails, with the errno before that
 *   held-up             the first access to stored links takes 10 minutes by the clock
 *   lost-page           a page of a new file is zeros once it has left the cache
 *
 * HMCD_TEST_CLOCK names a file that holds a struct test_clock, which a test changes at any time. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

struct text {
  char bytes[PATH_MAX + 16];
};

struct test_clock {
  _Atomic long seconds_ahead; /* how far CLOCK_MONOTONIC is ahead of the real one */
  _Atomic long tick_percent;  /* the length of the watchdog's sleeps, in percent of the usual */
};

/* The process has one clock, which is its own unless HMCD_TEST_CLOCK is set. */
static struct test_clock *test_clock = &(struct test_clock){.tick_percent = 100};

__attribute__((constructor)) static void map_test_clock(void) {
  const char *path = getenv("HMCD_TEST_CLOCK");
  if (!path)
    return;
  const int file = open(path, O_RDWR | O_CLOEXEC);
  test_clock = mmap(NULL, sizeof *test_clock, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (test_clock == MAP_FAILED)
    abort();
  close(file);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  static __typeof__(&clock_gettime) _Atomic real; /* dlsym is too slow to call every time */
  if (!real)
    real = REAL(clock_gettime);
  const int result = real(clock, now);
  if (result == 0 && clock == CLOCK_MONOTONIC)
    now->tv_sec += test_clock->seconds_ahead;
  return result;
}

/* The kernel compares the deadline with the real clock. */
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline) {
  struct timespec real = *deadline;
  if (clock == CLOCK_MONOTONIC)
    real.tv_sec -= test_clock->seconds_ahead;
  return REAL(pthread_cond_clockwait)(condition, mutex, clock, &real);
}

/* The watchdog reads no clock to find a stall: it counts sleeps of a tenth of a second. */
int usleep(useconds_t microseconds) {
  const bool is_tick = microseconds == 100000;
  return REAL(usleep)(is_tick ? (useconds_t)(1000 * test_clock->tick_percent) : microseconds);
}

static struct text path_of(int descriptor) {
  char link[64];
  struct text path = {""};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path.bytes, PATH_MAX) < 0 ? (struct text){""} : path;
}

static bool is_on(const char *fault, struct text *content) {
  const char *folder = getenv("HMCD_TEST_FAULTS");
  struct text path;
  snprintf(path.bytes, sizeof path.bytes, "%s/%s", folder ? folder : "/dev/null", fault);
  const int file = open(path.bytes, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  const bool readable = !content || read(file, content->bytes, PATH_MAX) >= 0;
  close(file);
  return readable;
}

static int fail_with(int cause) {
  errno = cause;
  return -1;
}

static void note(const char *verb, int descriptor, off_t offset, size_t bytes) {
  const char *path = getenv("HMCD_TEST_IO_LOG"), *rank = getenv("OMPI_COMM_WORLD_RANK");
  const int log = path && rank ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
  if (log < 0)
    return;
  dprintf(log, "%s %s %lld %zu %s\n", rank, verb, (long long)offset, bytes,
          path_of(descriptor).bytes);
  close(log);
}

static void hold_up_once(int descriptor) {
  static bool done;
  if (done || !is_on("held-up", NULL) || !strstr(path_of(descriptor).bytes, "/links."))
    return;
  done = true;
  test_clock->seconds_ahead += 600;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
  hold_up_once(descriptor);
  note("write", descriptor, offset, bytes);
  return REAL(pwrite)(descriptor, data, bytes, offset);
}

ssize_t pread(int descriptor, void *data, size_t bytes, off_t offset) {
  hold_up_once(descriptor);
  note("read", descriptor, offset, bytes);
  return REAL(pread)(descriptor, data, bytes, offset);
}

int flock(int descriptor, int operation) {
  return is_on("no-flock", NULL) ? fail_with(ENOSYS) : REAL(flock)(descriptor, operation);
}

int fcntl(int descriptor, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void *argument = va_arg(arguments, void *);
  va_end(arguments);
  if (command == F_OFD_SETLK && is_on("no-fcntl", NULL))
    return fail_with(ENOLCK);
  return REAL(fcntl)(descriptor, command, argument);
}

int fsync(int descriptor) {
  struct text fault = {""};
  char *folder = fault.bytes;
  const int cause = is_on("folder-sync", &fault) ? (int)strtol(fault.bytes, &folder, 10) : 0;
  if (cause && strcmp(folder, path_of(descriptor).bytes) == 0)
    return fail_with(cause);
  struct stat about;
  if (fstat(descriptor, &about) == 0)
    note("sync", descriptor, 0, (size_t)about.st_size);
  return REAL(fsync)(descriptor);
}

int posix_fadvise(int descriptor, off_t offset, off_t length, int advice) {
  static const char ZEROS[4096];
  if (advice == POSIX_FADV_DONTNEED && is_on("lost-page", NULL) &&
      lseek(descriptor, 0, SEEK_END) > 4 * (off_t)sizeof ZEROS)
    REAL(pwrite)(descriptor, ZEROS, sizeof ZEROS, 2 * sizeof ZEROS);
  return REAL(posix_fadvise)(descriptor, offset, length, advice);
}
