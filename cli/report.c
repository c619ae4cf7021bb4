/* `hmcctl report` replaces this process with the Python module hmcd.report. */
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
    "runpy.run_module('hmcd.report', run_name='__main__')";

static enum rpc_code report_command(struct invocation *invocation, struct error *error) {
  struct path program;
  if (!realpath("/proc/self/exe", program.text))
    return rpc_code_of(error_set(error, STATUS_SYSTEM, "cannot find hmcctl: %s", strerror(errno)));
  setenv("HMCCTL", program.text, 1); /* the report runs `hmcctl spikes` */
  struct path package = path_of("%s/" HMCD_BIN_TO_PYTHON, dirname(program.text));
  struct path output = path_of("--output=%s", invocation->output ? invocation->output : "");
  struct path cut = path_of("--cut=%d", invocation->cut);
  const char *chosen = getenv("HMCD_PYTHON"), *python = chosen && chosen[0] ? chosen : HMCD_PYTHON;
  const char *words[12] = {python, "-B", "-c", LAUNCHER, package.text};
  int count = 5;
  if (invocation->json)
    words[count++] = "--json";
  if (invocation->output)
    words[count++] = output.text;
  if (invocation->cut >= 0)
    words[count++] = cut.text;
  words[count++] = "--";
  words[count] = invocation->address.dir;
  execvp(python, (char *const *)words);
  return rpc_code_of(
      error_set(error, STATUS_SYSTEM, "cannot run %s: %s; " ADVICE, python, strerror(errno)));
}

static const struct option_row REPORT_OPTIONS[] = {
    {"output", "FILE", INTO(output), .help = "where to write the page"},
    {"cut", "N", INTO(cut), .max = MAX_TRAJECTORY,
     .help = "drop trajectories up to N, in place of the suggestion"},
    {0}};

const struct command REPORT_COMMAND = {"report",
                                       "write RUN/report.html, with plots, means and warnings",
                                       NEEDS_FILES, REPORT_OPTIONS, .run = report_command};
