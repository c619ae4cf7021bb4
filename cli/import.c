/* `hmcctl import` has client/hmcd/importers/ convert another code's input file. It then completes,
 * checks and writes the ensemble as `hmcctl init` does. */
#include "cli/commands.h"
#include "cli/show.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The importers take the input file and no option. */
static enum rpc_code become_importer(const struct invocation *invocation, int output,
                                     struct error *error) {
  static const struct command_line NO_OPTIONS;
  const struct invocation bare = {
      .line = &NO_OPTIONS, .arguments = invocation->arguments, .argument_count = 1};
  dup2(output, STDOUT_FILENO);
  return python_run("hmcd.importers", &bare, error);
}

/* An importer that exits with a failure has printed the cause itself. */
static enum rpc_code await_importer(pid_t child, FILE *output, struct json **conversion,
                                    struct error *error) {
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status)) {
    error->message[0] = '\0';
    return WEXITSTATUS(status) == EXIT_USAGE ? RPC_INVALID_PARAMS : RPC_SYSTEM;
  }
  char *text = NULL;
  size_t capacity = 0;
  rewind(output);
  const ssize_t length = getline(&text, &capacity, output);
  *conversion = length > 0 ? json_of(text, length) : NULL;
  free(text);
  return json_get(*conversion, "ensemble")
             ? RPC_OK
             : rpc_code_of(error_set(error, STATUS_SYSTEM, "the importer ended without a result"));
}

static enum rpc_code convert(const struct invocation *invocation, struct json **conversion,
                             struct error *error) {
  FILE *output = tmpfile();
  const pid_t child = output ? fork() : -1;
  enum rpc_code code;
  if (child < 0)
    code = rpc_code_of(
        error_set(error, STATUS_SYSTEM, "cannot start the importer: %s", strerror(errno)));
  else if (child == 0)
    code = become_importer(invocation, fileno(output), error);
  else
    code = await_importer(child, output, conversion, error);
  if (output)
    fclose(output);
  return code;
}

static void print_notes(const struct invocation *invocation, const struct json *conversion) {
  /* JSON on standard output stays alone there. */
  FILE *out = invocation->json || invocation->argument_count < 2 ? stderr : stdout;
  fflush(stdout);
  fprintf(out, "Converted from %s:\n", text_of(conversion, "code").text);
  EACH_JSON (note, json_get(conversion, "notes"))
    fprintf(out, "  %s\n", printable_of(json_string(note)).text);
  if (invocation->settings)
    fputs("  --settings is laid over all of this.\n", out);
}

static enum status write_ensemble(const struct invocation *invocation, struct json *file,
                                  struct error *error) {
  const enum status status = ensemble_write_new(invocation, file, error);
  if (!json_get(file, "lattice"))
    return error_set(error, STATUS_INPUT, "%s states no lattice; give it as --lattice X,Y,Z,T",
                     invocation->arguments[0]);
  return status;
}

static enum rpc_code import_command(struct invocation *invocation, struct error *error) {
  struct json *conversion = NULL;
  enum rpc_code code = convert(invocation, &conversion, error);
  if (code == RPC_OK)
    code = rpc_code_of(write_ensemble(invocation, json_get(conversion, "ensemble"), error));
  if (code == RPC_OK)
    print_notes(invocation, conversion);
  json_free(conversion);
  return code;
}

static const struct option_row IMPORT_OPTIONS[] = {
    ENSEMBLE_OPTIONS,
    {"lattice", "X,Y,Z,T", INTO(lattice), .max = MAX_EXTENT,
     .help = "the lattice, which openQCD's files do not state"},
    {0}};

const struct command IMPORT_COMMAND = {
    "import FILE [OUTPUT]",
    "turn an input file of Chroma, openQCD or tmLQCD into an ensemble file, or print that",
    NEEDS_NOTHING, IMPORT_OPTIONS, .run = import_command};
