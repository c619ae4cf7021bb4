#include "cli/tunnel.h"

#include "base/clock.h"

#include <argz.h>
#include <ctype.h>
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

/* The words form an argz vector, which the caller frees. */
struct via_command {
  char *words;
  size_t size;
  bool incomplete; /* memory ran out */
  bool for_slurm;
};

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* The step shares what the job holds, takes no GPU, and fails rather than queue for long. */
static const char SRUN[] = "srun --overlap --unbuffered --quiet --immediate=30 --gres=none "
                           "--mpi=none --cpu-bind=none --chdir=/ --job-name=hmcctl -N1 -n1 -c1";

/* -T asks for no terminal, which would echo and translate the protocol. */
static const char SSH[] = "ssh -T";

static void add(struct via_command *command, const char *word) {
  if (!word || argz_add(&command->words, &command->size, word) != 0)
    command->incomplete = true;
}

/* Copies the word at `at` without its quotes. Returns its end, or NULL if a quote is open. */
static const char *unquote(const char *at, char *word) {
  char quote = 0;
  for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
    if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1]))))
      *word++ = *++at;
    else if (quote ? *at == quote : *at == '"' || *at == '\'')
      quote = (char)(quote ? 0 : *at);
    else
      *word++ = *at;
  }
  *word = '\0';
  return quote ? NULL : at;
}

/* Splits as a shell does. wordexp() would also expand variables and patterns. */
static enum status add_words(struct via_command *command, const char *text, struct error *error) {
  char *word = strdup(text);
  if (!word)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  while (text && *(text += strspn(text, " \t\n\v\f\r"))) {
    text = unquote(text, word);
    add(command, word);
  }
  free(word);
  if (!text)
    return error_set(error, STATUS_INPUT, "--via: a quote is not closed");
  if (command->size == 0)
    return error_set(error, STATUS_INPUT, "--via: expected slurm, ssh or a command");
  return STATUS_OK;
}

/* ssh joins its words, and the remote shell parses them again. */
static void add_remote(struct via_command *command, const char *word) {
  if (!word || !command->words || strcmp(basename(command->words), "ssh") != 0 ||
      !word[strspn(word, ALPHANUMERIC "/._-")]) {
    add(command, word);
    return;
  }
  char *quoted = malloc(4 * strlen(word) + 3);
  if (quoted) {
    char *end = stpcpy(quoted, "'");
    for (; *word; word++)
      end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    memcpy(end, "'", 2);
  }
  add(command, quoted);
  free(quoted);
}

/* realpath() would not do, since the path need not exist on this host. */
static enum status add_absolute(struct via_command *command, const char *path,
                                struct error *error) {
  char here[PATH_SIZE] = "", *whole;
  if (path[0] != '/' && !getcwd(here, sizeof here))
    return error_set(error, STATUS_SYSTEM, "no working directory: %s", strerror(errno));
  if (asprintf(&whole, "%s%s%s", here, here[0] ? "/" : "", path) < 0)
    whole = NULL;
  add_remote(command, whole);
  free(whole);
  return STATUS_OK;
}

static enum status add_proxy(struct via_command *command, const struct address *address,
                             struct error *error) {
  char *program = realpath("/proc/self/exe", NULL);
  add_remote(command, program ? program : "hmcctl");
  free(program);
  add(command, address->socket ? "--socket" : "--dir");
  TRY(add_absolute(command, address->socket ? address->socket : address->dir, error));
  /* With a shorthand this process waits instead, since the daemon may come up on any host. */
  if (address->wait > 0 && !via_is_shorthand(address->via)) {
    char option[32];
    snprintf(option, sizeof option, "--wait=%d", address->wait);
    add(command, option);
  }
  add(command, "proxy");
  return command->incomplete ? error_set(error, STATUS_SYSTEM, "out of memory") : STATUS_OK;
}

/* Refuses a name that ssh or srun could take for an option, a file or a list. */
static enum status check_name(const char *key, const char *name, struct error *error) {
  if (!isalnum((unsigned char)name[0]) || name[strspn(name, ALPHANUMERIC "._-")])
    return error_set(error, STATUS_INPUT, ENDPOINT_FILE ": \"%s\" is no name of a %s", name, key);
  return STATUS_OK;
}

static enum status add_srun(struct via_command *command, struct endpoint endpoint,
                            struct error *error) {
  if (!endpoint.job[0])
    return error_set(error, STATUS_INPUT,
                     "the daemon on %s was not started in a Slurm job; try --via ssh",
                     endpoint.host);
  TRY(check_name("job", endpoint.job, error));
  TRY(add_words(command, SRUN, error));
  add(command, "--jobid");
  add(command, endpoint.job);
  add(command, "-w");
  *strchrnul(endpoint.host, '.') = '\0'; /* Slurm knows hosts without their domain */
  if (endpoint.node[0])
    TRY(check_name("node", endpoint.node, error));
  add(command, endpoint.node[0] ? endpoint.node : endpoint.host);
  command->for_slurm = true;
  return STATUS_OK;
}

bool via_is_shorthand(const char *via) {
  return strcmp(via, "slurm") == 0 || strcmp(via, "ssh") == 0;
}

enum status via_check(const struct address *address, struct error *error) {
  if (via_is_shorthand(address->via) && !address->dir)
    return error_set(error, STATUS_INPUT, "--via %s needs --dir RUN, to find the host",
                     address->via);
  struct via_command command = {0};
  const enum status status = add_words(&command, address->via, error);
  free(command.words);
  return status;
}

/* Builds the transport's words, and then those of `hmcctl proxy`. */
static enum status via_command(const struct address *address, const struct endpoint *endpoint,
                               struct via_command *command, struct error *error) {
  if (via_is_shorthand(address->via))
    TRY(check_name("host", endpoint->host, error));
  if (strcmp(address->via, "slurm") == 0) {
    TRY(add_srun(command, *endpoint, error));
  } else if (strcmp(address->via, "ssh") == 0) {
    TRY(add_words(command, SSH, error));
    add(command, endpoint->host);
  } else {
    TRY(add_words(command, address->via, error));
  }
  return add_proxy(command, address, error);
}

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

static enum status spawn(struct tunnel *tunnel, const struct via_command *command, int *descriptor,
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

enum status tunnel_start(struct tunnel *tunnel, const struct address *address,
                         const struct endpoint *endpoint, int *descriptor, struct error *error) {
  struct via_command command = {0};
  enum status status = via_command(address, endpoint, &command, error);
  if (status == STATUS_OK)
    status = spawn(tunnel, &command, descriptor, error);
  free(command.words);
  return status;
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
