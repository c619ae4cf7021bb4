#include "cli/tunnel.h"

#include "base/clock.h"

#include <argz.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_SECONDS = 2, ERROR_TAIL_BYTES = 600, EXIT_CANNOT_RUN = 127 };

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* srun takes options from the environment: labels, or the sizes and GPUs of a surrounding job. Only
 * the variables that lead to the cluster stay. */
static void drop_srun_options(void) {
  char **kept = environ;
  for (char **entry = environ; *entry; entry++)
    if (!(starts_with(*entry, "SLURM_") || starts_with(*entry, "SRUN_")) ||
        starts_with(*entry, "SLURM_CONF") || starts_with(*entry, "SLURM_CLUSTERS=") ||
        starts_with(*entry, "SLURM_JWT="))
      *kept++ = *entry;
  *kept = NULL;
}

static _Noreturn void exec_child(const struct via_command *command, int stream, int error_file) {
  /* The child must die with hmcctl, or after Ctrl-C srun would stay until its job is answered. */
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  signal(SIGPIPE, SIG_DFL);
  signal(SIGXFSZ, SIG_DFL);
  if (command->for_slurm)
    drop_srun_options();
  char **words = calloc(argz_count(command->words, command->size) + 1, sizeof *words);
  if (words && dup2(stream, STDIN_FILENO) >= 0 && dup2(stream, STDOUT_FILENO) >= 0 &&
      dup2(error_file, STDERR_FILENO) >= 0) {
    argz_extract(command->words, command->size, words);
    execvp(words[0], words);
  }
  dprintf(error_file, "cannot run it: %s", strerror(errno));
  _exit(EXIT_CANNOT_RUN);
}

enum status tunnel_start(struct tunnel *tunnel, const struct via_command *command, int *descriptor,
                         struct error *error) {
  snprintf(tunnel->name, sizeof tunnel->name, "%s", basename(command->words));
  signal(SIGCHLD, SIG_DFL); /* an ignored SIGCHLD would lose the exit status */
  int ends[2] = {-1, -1};
  pid_t pid = -1;
  /* Unlike a pipe, a file never fills and blocks the writer. */
  tunnel->error_file = memfd_create("error_file", MFD_CLOEXEC);
  if (tunnel->error_file >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0)
    pid = fork();
  if (pid == 0)
    exec_child(command, ends[1], tunnel->error_file);
  const int cause = errno;
  close(ends[1]);
  if (pid < 0) {
    close(ends[0]);
    close(tunnel->error_file);
    return error_set(error, STATUS_SYSTEM, "cannot run %s: %s", tunnel->name, strerror(cause));
  }
  tunnel->pid = pid;
  *descriptor = ends[0];
  return STATUS_OK;
}

static bool ends_soon(pid_t pid, int *outcome) {
  for (const double deadline = monotonic_seconds() + GRACE_SECONDS; monotonic_seconds() < deadline;
       usleep(2000))
    if (waitpid(pid, outcome, WNOHANG) != 0)
      return true;
  return false;
}

/* Reads the end of the file, and joins it into one line. */
static void read_error_tail(int file, char text[ERROR_TAIL_BYTES + 1]) {
  const off_t size = lseek(file, 0, SEEK_END);
  ssize_t length =
      pread(file, text, ERROR_TAIL_BYTES, size > ERROR_TAIL_BYTES ? size - ERROR_TAIL_BYTES : 0);
  while (length > 0 && strchr("\r\n", text[length - 1]))
    length--;
  text[length > 0 ? length : 0] = '\0';
  while ((text = strpbrk(text, "\r\n")))
    *text = ' ';
}

enum status tunnel_finish(struct tunnel *tunnel, struct error *error) {
  const pid_t pid = tunnel->pid;
  if (pid == 0)
    return STATUS_OK;
  tunnel->pid = 0;
  int outcome = 0;
  if (!ends_soon(pid, &outcome) && kill(pid, SIGTERM) == 0 && !ends_soon(pid, &outcome) &&
      kill(pid, SIGKILL) == 0)
    waitpid(pid, &outcome, 0);
  char words[ERROR_TAIL_BYTES + 1];
  read_error_tail(tunnel->error_file, words);
  close(tunnel->error_file);
  if (outcome == 0)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM, "the transport %s failed (%s %d): %s", tunnel->name,
                   WIFEXITED(outcome) ? "exit status" : "signal",
                   WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome),
                   words[0] ? words : "it printed nothing");
}
