#include "daemon/options.h"

#include "base/command_line.h"
#include "core/model/ensemble.h"
#include "proto/json/limits.h"

#include <math.h>
#include <stdio.h>

/* A larger number was surely meant in MiB or bytes. */
enum { MAX_GPU_GIGABYTES = 4000 };

static const char *const RIGHTS[] = {
    [RIGHTS_NONE] = "", [RIGHTS_WATCH] = "watch", [RIGHTS_DRIVE] = "drive", NULL};

#define INTO(member) OPTION_MEMBER(struct options, member)

/* --check and --json are first, so that they are known even if another option is refused. */
static const struct option_row OPTIONS[] = {
    {"check", NULL, INTO(check),
     .help = "validate the file, and print the terms, the grid, the memory per rank, the disk "
             "and the rank counts that work"},
    {"json", NULL, INTO(json), .help = "print the plan or the refusal of --check as JSON"},
    {"ranks", "N", INTO(ranks), .min = 1, .max = MAX_RANKS,
     .help = "the number of ranks that --check plans for"},
    {"ranks-per-node", "N", INTO(ranks_per_node), .min = 1, .max = MAX_RANKS,
     .help = "the ranks on each node that --check plans for"},
    {"gpu-memory", "SIZE", INTO(gpu_memory), .max = MAX_GPU_GIGABYTES,
     .help = "the memory of each GPU that --check plans for, such as 80GB or 81559MiB"},
    {"dir", "RUN", INTO(dir), .min = 1, .help = "the run directory; an existing one is resumed"},
    {"socket", "PATH", INTO(socket), .min = 1, .help = "where to listen (default RUN/hmcd.sock)"},
    {"share", "RIGHTS", INTO(share), .words = RIGHTS,
     .help = "let RUN's group watch (query and subscribe) or drive (send jobs too)"},
    {"grid", "X,Y,Z,T", INTO(grid), .max = MAX_EXTENT / 2,
     .help = "ranks along each axis (default: the least halo between nodes)"},
    {"backend", "NAME", INTO(backend), .words = BACKEND_CHOICES, .fallback = "auto",
     .help = "auto, cpu or cuda"},
    {"halos", "PATH", INTO(halos), .words = TRANSPORT_PATHS, .fallback = "auto",
     .help = "how halos travel: auto, nccl, or through MPI from device or host memory"},
    {"until", "N", INTO(until), .max = MAX_TRAJECTORY, .help = "run to trajectory N, then exit"},
    {"walltime", "H:MM:SS", INTO(walltime), .min = 1,
     .help = "stop in time for that limit; Slurm's own is found without this"},
    {"stall", "H:MM:SS", INTO(stall_seconds), .min = 1, .fallback = "0:10:00",
     .help = "exit with status 1 after that long without progress"},
    {"checkpoint-every", "H:MM:SS", INTO(checkpoint_seconds), .fallback = "0:05:00",
     .help = "the time between checkpoints"},
    {"inspect", NULL, INTO(inspect), .help = "open RUN read-only"},
    {"solver-batch", "N", INTO(solver_batch), .min = 1, .max = 1000000,
     .help = "iterations, or gauge kicks, between two waits for the device; changes no result"},
    {0}};

void options_print_help(void) {
  puts("Usage: mpirun -n N hmcd ENSEMBLE.json --dir RUN [OPTION]...\n"
       "  or:  hmcd ENSEMBLE.json --check [--ranks N] [OPTION]...\n"
       "Generate a lattice-QCD ensemble by HMC, and take JSON-RPC jobs on a Unix socket.\n"
       "`hmcctl help ensemble` lists the keys of the ensemble file.\n"
       "\n"
       "Options:");
  help_print_options(OPTIONS);
  help_print_options(HELP_OPTIONS);
  puts("\n"
       "Exit status:\n"
       "  0   done or shut down\n"
       "  75  stopped with work left\n"
       "  3   a numerical failure\n"
       "  2   bad arguments or input\n"
       "  1   anything else");
}

static enum status check_together(const struct options *options, struct error *error) {
  if (options->mode == MODE_CHECK)
    return STATUS_OK;
  const char *planning = options->json             ? "json"
                         : options->ranks_per_node ? "ranks-per-node"
                         : options->gpu_memory     ? "gpu-memory"
                                                   : NULL;
  if (planning)
    return error_set(error, STATUS_INPUT, "--%s goes with --check", planning);
  if (!options->dir)
    return error_set(error, STATUS_INPUT, "--dir RUN is required; see hmcd --help");
  if (options->ranks)
    return error_set(error, STATUS_INPUT, "--ranks goes with --check; to run, use mpirun -n N");
  if (options->inspect && options->until != NO_UNTIL)
    return error_set(error, STATUS_INPUT, "--inspect is read-only, so it excludes --until");
  return STATUS_OK;
}

enum status options_parse(int argc, char **argv, struct options *options, struct error *error) {
  *options = (struct options){.until = NO_UNTIL, .walltime = INFINITY};
  struct command_line line = {0};
  command_line_declare(&line, OPTIONS);
  const enum status scanned = command_line_scan(&line, argc, argv, error);
  /* An unknown word is the likelier mistake, so its message stays. */
  const enum status stored = command_line_store(&line, OPTIONS, options,
                                                scanned == STATUS_OK ? error : &(struct error){""});
  options->mode = line.help        ? MODE_HELP
                  : line.version   ? MODE_VERSION
                  : options->check ? MODE_CHECK
                                   : MODE_SERVE;
  if (line.help || line.version)
    return STATUS_OK;
  TRY(scanned);
  TRY(stored);
  if (line.argument_count != 1)
    return error_set(error, STATUS_INPUT, "expected one ensemble file, got %d; see hmcd --help",
                     line.argument_count);
  options->ensemble_file = line.arguments[0];
  return check_together(options, error);
}
