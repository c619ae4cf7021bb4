#include "cli/via.h"

#include <argz.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
  if (!word || command->incomplete || strcmp(basename(command->words), "ssh") != 0 ||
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

enum status via_command(const struct address *address, const struct endpoint *endpoint,
                        struct via_command *command, struct error *error) {
  *command = (struct via_command){0};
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
