/* hmcctl finds its command, reads the options, runs the command and chooses the exit status. */
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/show.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

/* The help lists the commands in this order, which keeps those with the same needs together. */
static const struct command *const COMMANDS[] = {
    &STATUS_COMMAND, &TOP_COMMAND,    &FORCES_COMMAND, &METRICS_COMMAND, &WATCH_COMMAND,
    &RUN_COMMAND,    &JOBS_COMMAND,   &WAIT_COMMAND,   &CANCEL_COMMAND,  &REPLAY_COMMAND,
    &TUNE_COMMAND,   &STOP_COMMAND,   &CALL_COMMAND,   &PROXY_COMMAND,   &HISTORY_COMMAND,
    &REPORT_COMMAND, &FORK_COMMAND,   &SPIKES_COMMAND, &VERIFY_COMMAND,  &CONVERT_COMMAND,
    &INIT_COMMAND,   &IMPORT_COMMAND, &SCAN_COMMAND,   &HELP_COMMAND,    NULL};

static const struct option_row COMMON_OPTIONS[] = {
    {"dir", "RUN", INTO(address.dir), .help = "the run directory"},
    {"socket", "PATH", INTO(address.socket), .help = "the daemon's socket"},
    {"via", "TRANSPORT", INTO(address.via),
     .help = "reach a daemon on another host: slurm, ssh, or a command that runs its further words "
             "there"},
    {"wait", "SECONDS", INTO(address.wait), .max = MAX_TRAJECTORY,
     .help = "wait that long for a daemon that is still starting"},
    {"json", NULL, INTO(json), .help = "print only the result, as JSON"},
    {0}};

struct synopsis {
  char name[32];
  int min_arguments, max_arguments;
};

static struct synopsis synopsis_of(const struct command *command) {
  const char *text = command->synopsis;
  struct synopsis synopsis = {0};
  snprintf(synopsis.name, sizeof synopsis.name, "%.*s", (int)strcspn(text, " "), text);
  for (const char *space = strchr(text, ' '); space; space = strchr(space + 1, ' ')) {
    synopsis.min_arguments += space[1] != '[';
    synopsis.max_arguments++;
  }
  if (strstr(text, "..."))
    synopsis.max_arguments = INT_MAX;
  return synopsis;
}

static void print_own_options(const struct command *command) {
  if (!command->options)
    return;
  printf("\nOptions of %s:\n", synopsis_of(command).name);
  help_print_options(command->options);
}

static void print_common_options(void) {
  puts("\nOptions:");
  help_print_options(COMMON_OPTIONS);
  help_print_options(HELP_OPTIONS);
}

static void print_command_help(const struct command *command) {
  puts("Usage: hmcctl [OPTION]... COMMAND\n\nCommand:");
  help_print_entry(command->synopsis, command->help);
  print_own_options(command);
  print_common_options();
}

static void print_help(void) {
  puts("Usage: hmcctl (--dir RUN | --socket PATH) [OPTION]... COMMAND [ARGUMENT]...\n"
       "  or:  hmcctl [OPTION]... COMMAND [ARGUMENT]...\n"
       "Control and watch hmcd, the lattice-QCD Hybrid Monte Carlo service, and check\n"
       "and convert gauge files. With a command, --help shows only that command.");
  const char *previous = "";
  for (const struct command *const *command = COMMANDS; *command; command++) {
    const enum command_needs needs = (*command)->needs;
    const char *group = needs == NEEDS_NOTHING ? "that need neither"
                        : needs == NEEDS_DAEMON || needs == NEEDS_ADDRESS
                            ? "for a daemon"
                            : "for a run directory, with or without its daemon";
    if (strcmp(group, previous) != 0)
      printf("\nCommands %s:\n", group);
    previous = group;
    help_print_entry((*command)->synopsis, (*command)->help);
  }
  print_common_options();
  for (const struct command *const *command = COMMANDS; *command; command++)
    print_own_options(*command);
  puts("\n"
       "Exit status:\n"
       "  0   done\n"
       "  75  the daemon stopped before the job was done\n"
       "  3   a numerical failure\n"
       "  2   bad arguments, parameters or files\n"
       "  1   anything else, such as no daemon or a cancelled job");
}

static int conclude(enum rpc_code code, const struct error *error) {
  if (code == RPC_OK)
    return EXIT_SUCCESS;
  fflush(stdout);
  if (error->message[0])
    fprintf(stderr, "hmcctl: error: %s\n", printable_of(error->message).text);
  switch (code) {
  case RPC_INVALID_REQUEST:
  case RPC_UNKNOWN_METHOD:
  case RPC_INVALID_PARAMS:
    return EXIT_USAGE;
  case RPC_NUMERICAL:
    return EXIT_NUMERICAL;
  case RPC_STOPPING:
    return EX_TEMPFAIL;
  default:
    return EXIT_FAILURE;
  }
}

/* Returns NULL, with a suggestion in `error`, if no command has that name. */
static const struct command *find_command(const char *name, struct error *error) {
  struct suggestion suggestion = {.word = name};
  for (const struct command *const *command = COMMANDS; *command; command++) {
    if (strcmp(synopsis_of(*command).name, name) == 0)
      return *command;
    suggest_offer(&suggestion, synopsis_of(*command).name);
  }
  suggest_refuse(&suggestion, "command", error);
  return NULL;
}

static enum status read_invocation(const struct command *command, struct command_line *line,
                                   struct invocation *invocation, struct error *error) {
  *invocation = (struct invocation){.until = -1,
                                    .trajectory = -1,
                                    .cut = -1,
                                    .recompute = -1,
                                    .line = line,
                                    .to = MAX_TRAJECTORY,
                                    .arguments = line->arguments + 1,
                                    .argument_count = line->argument_count - 1};
  TRY(command_line_store(line, COMMON_OPTIONS, invocation, error));
  TRY(command_line_store(line, command->options, invocation, error));
  const struct synopsis synopsis = synopsis_of(command);
  const bool too_few = invocation->argument_count < synopsis.min_arguments;
  if (too_few || invocation->argument_count > synopsis.max_arguments)
    return error_set(error, STATUS_INPUT, "too %s arguments for %s; see hmcctl %s --help",
                     too_few ? "few" : "many", synopsis.name, synopsis.name);
  if (command_line_leftover(line))
    return error_set(error, STATUS_INPUT, "%s does not take --%s", synopsis.name,
                     command_line_leftover(line));
  /* A command in Python may take its runs as arguments. */
  if (command->needs == NEEDS_NOTHING || (command->module && invocation->argument_count))
    return STATUS_OK;
  if (command->needs == NEEDS_FILES && !invocation->address.dir)
    return error_set(error, STATUS_INPUT, "%s reads a run directory; name it with --dir RUN",
                     synopsis.name);
  if (!invocation->address.dir && !invocation->address.socket)
    return error_set(error, STATUS_INPUT, "name the daemon with --dir RUN or --socket PATH");
  return invocation->address.via ? via_check(&invocation->address, error) : STATUS_OK;
}

/* A reader that leaves early, as `head` does, gets no message. */
static enum rpc_code refuse_output(struct error *error) {
  if (errno == EPIPE)
    error->message[0] = '\0';
  else
    error_set(error, STATUS_SYSTEM, "cannot write the output: %s", strerror(errno));
  return RPC_SYSTEM;
}

static bool needs_connection(const struct command *command, const struct address *address) {
  if (command->needs == NEEDS_DAEMON_OR_FILES)
    return address->socket || address->via || address->wait > 0;
  return command->needs == NEEDS_DAEMON;
}

static enum rpc_code run(const struct command *command, struct invocation *invocation,
                         struct error *error) {
  if (command->module)
    return python_run(command->module, invocation, error);
  invocation->params = json_object();
  enum rpc_code code = command->prepare ? rpc_code_of(command->prepare(invocation, error)) : RPC_OK;
  if (code == RPC_OK && needs_connection(command, &invocation->address))
    code = connection_open(&invocation->connection, &invocation->address, error);
  if (code == RPC_OK)
    code = command->run ? command->run(invocation, error)
                        : command_call(invocation, command->method, command->print, error);
  if (code == RPC_OK && (fflush(stdout) != 0 || ferror(stdout)))
    code = refuse_output(error);
  connection_close(&invocation->connection);
  json_free(invocation->params);
  return code;
}

int main(int argc, char **argv) {
  struct command_line line = {0};
  command_line_declare(&line, COMMON_OPTIONS);
  for (const struct command *const *command = COMMANDS; *command; command++)
    command_line_declare(&line, (*command)->options);
  struct error error = {""}, unknown = {""};
  const enum status scanned = command_line_scan(&line, argc, argv, &error);
  const struct command *command =
      line.argument_count ? find_command(line.arguments[0], &unknown) : NULL;
  if (line.help) {
    command ? print_command_help(command) : print_help();
    return fflush(stdout) != 0;
  }
  if (line.version)
    return puts("hmcctl " HMCD_VERSION) < 0;
  if (scanned != STATUS_OK)
    return conclude(RPC_INVALID_REQUEST, &error);
  if (line.argument_count == 0) {
    fputs("hmcctl: error: no command is given; the usage follows\n\n", stderr);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    print_help();
    return EXIT_USAGE;
  }
  if (!command)
    return conclude(RPC_INVALID_REQUEST, &unknown);
  struct invocation invocation;
  if (read_invocation(command, &line, &invocation, &error) != STATUS_OK)
    return conclude(RPC_INVALID_REQUEST, &error);
  /* Each of these signals comes with a failed write, which hmcctl reports itself. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  return conclude(run(command, &invocation, &error), &error);
}
