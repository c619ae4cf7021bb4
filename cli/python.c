/* A command that is written in Python replaces this process with its module. */
#include "cli/commands.h"
#include "proto/rundir/disk.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADVICE "set HMCD_PYTHON to a Python 3.9 or later with NumPy and matplotlib"

/* Unlike python -m, this script imports nothing from the working directory. */
static const char LAUNCHER[] =
    "import runpy, sys\n"
    "sys.path = [sys.argv.pop(1)] + [folder for folder in sys.path if folder]\n"
    "try: import hmcd\n"
    "except Exception as cause: sys.exit('hmcctl: error: %s; " ADVICE "' % cause)\n"
    "runpy.run_module(sys.argv.pop(1), run_name='__main__')";

enum rpc_code python_run(const char *module, const struct invocation *invocation,
                         struct error *error) {
  struct path program;
  if (!realpath("/proc/self/exe", program.text))
    return rpc_code_of(error_set(error, STATUS_SYSTEM, "cannot find hmcctl: %s", strerror(errno)));
  setenv("HMCCTL", program.text, 1); /* a module may run other commands */
  struct path package = path_of("%s/" HMCD_BIN_TO_PYTHON, dirname(program.text));
  const char *chosen = getenv("HMCD_PYTHON"), *python = chosen && chosen[0] ? chosen : HMCD_PYTHON;
  const char *const start[] = {python, "-B", "-c", LAUNCHER, package.text, module};
  int count = sizeof start / sizeof *start;
  const char **words = calloc(count + MAX_OPTIONS + invocation->argument_count + 2, sizeof *words);
  if (!words)
    return rpc_code_of(error_set(error, STATUS_SYSTEM, "out of memory"));
  memcpy(words, start, sizeof start);
  const int first_option = count;
  const struct command_line *line = invocation->line;
  for (int i = 0; line->known[i].name; i++) {
    char *option;
    if (line->given[i] && asprintf(&option, "--%s%s%s", line->known[i].name,
                                   line->known[i].has_arg ? "=" : "", line->given[i]) >= 0)
      words[count++] = option;
  }
  words[count] = "--";
  memcpy(words + count + 1, invocation->arguments, invocation->argument_count * sizeof *words);
  execvp(python, (char *const *)words);
  error_set(error, STATUS_SYSTEM, "cannot run %s: %s; " ADVICE, python, strerror(errno));
  while (count > first_option)
    free((char *)words[--count]);
  free(words);
  return RPC_SYSTEM;
}
