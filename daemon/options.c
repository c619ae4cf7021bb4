#include "daemon/options.h"

#include "core/model/ensemble.h"
#include "proto/json/arguments.h"
#include "proto/json/limits.h"
#include "base/suggest.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char USAGE[] =
    "usage: mpirun -n N hmcd ENSEMBLE.json --dir RUN [OPTION...]\n"
    "       hmcd ENSEMBLE.json --check [--ranks N] [--grid X,Y,Z,T]\n"
    "\n"
    "Generates a lattice-QCD ensemble by HMC and takes JSON-RPC jobs on a Unix socket.\n"
    "\n"
    "  --dir RUN         the run directory; an existing one is resumed\n"
    "  --socket PATH     where to listen (default RUN/hmcd.sock)\n"
    "  --share RIGHTS    let RUN's group watch (query and subscribe) or drive (send jobs too)\n"
    "  --grid X,Y,Z,T    ranks along each axis (default: the grid with the least halo)\n"
    "  --backend NAME    auto (default), cpu or cuda\n"
    "  --halos PATH      auto (default), device or host: the memory that MPI is given\n"
    "  --until N         run to trajectory N, then exit\n"
    "  --walltime H:MM:SS  stop in time for that limit; Slurm's own is found without this\n"
    "  --stall H:MM:SS   exit with status 1 after that long without progress (default 0:10:00)\n"
    "  --checkpoint-every H:MM:SS  the time between checkpoints (default 0:05:00)\n"
    "  --inspect         open RUN read-only\n"
    "  --solver-batch N  iterations, or gauge kicks, between looks at them; changes no result\n"
    "  --check           validate the file; print the terms, the grid and the memory per rank\n"
    "  --ranks N         the number of ranks that --check plans for\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 done or shut down, 75 stopped with work left, 3 numerical failure,\n"
    "2 bad arguments or input, 1 anything else. `hmcctl help ensemble` lists the file's keys.\n";

enum { MAX_RANKS = 1 << 24 };

static const struct option OPTIONS[] = {{"dir", required_argument, NULL, 'd'},
                                        {"socket", required_argument, NULL, 's'},
                                        {"share", required_argument, NULL, 'G'},
                                        {"grid", required_argument, NULL, 'g'},
                                        {"backend", required_argument, NULL, 'b'},
                                        {"halos", required_argument, NULL, 'H'},
                                        {"until", required_argument, NULL, 'u'},
                                        {"walltime", required_argument, NULL, 'w'},
                                        {"stall", required_argument, NULL, 'S'},
                                        {"checkpoint-every", required_argument, NULL, 'C'},
                                        {"inspect", no_argument, NULL, 'i'},
                                        {"solver-batch", required_argument, NULL, 'B'},
                                        {"check", no_argument, NULL, 'c'},
                                        {"ranks", required_argument, NULL, 'r'},
                                        {"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'V'},
                                        {0}};

/* To Slurm, zero means none. */
static enum status parse_limit(const char *text, double *seconds, struct error *error) {
  TRY(argument_duration(text, seconds, error));
  return *seconds > 0 ? STATUS_OK
                      : error_set(error, STATUS_INPUT, "it is zero; leave it out for the default");
}

static enum status parse_share(const char *text, enum rights *rights, struct error *error) {
  if (strcmp(text, "watch") != 0 && strcmp(text, "drive") != 0)
    return error_set(error, STATUS_INPUT, "expected watch or drive, got \"%s\"", text);
  *rights = strcmp(text, "watch") == 0 ? RIGHTS_WATCH : RIGHTS_DRIVE;
  return STATUS_OK;
}

static enum status apply(int option, const char *value, struct options *options,
                         struct error *error) {
  switch (option) {
  case 'g':
    return argument_axes(value, MAX_EXTENT / 2, options->grid, error);
  case 'b':
    return argument_backend(value, &options->backend, error);
  case 'H':
    return argument_halos(value, &options->halos, error);
  case 'u':
    return argument_int(value, 0, MAX_TRAJECTORY, &options->until, error);
  case 'w':
    return parse_limit(value, &options->walltime, error);
  case 'S':
    return parse_limit(value, &options->stall_seconds, error);
  case 'C':
    return argument_duration(value, &options->checkpoint_seconds, error);
  case 'B':
    return argument_int(value, 1, 1000000, &options->solver_batch, error);
  case 'r':
    return argument_int(value, 1, MAX_RANKS, &options->ranks, error);
  case 'G':
    return parse_share(value, &options->share, error);
  case 'd':
    options->dir = value;
    break;
  case 's':
    options->socket = value;
    break;
  case 'i':
    options->inspect = true;
    break;
  default:
    options->mode = MODE_CHECK;
  }
  return value && !value[0] ? error_set(error, STATUS_INPUT, "the path is empty") : STATUS_OK;
}

static enum status refuse_option(const char *argument, struct error *error) {
  struct suggestion suggestion = {.word = argument};
  for (const struct option *option = OPTIONS; option->name; option++) {
    char known[32];
    snprintf(known, sizeof known, "--%s", option->name);
    suggest_offer(&suggestion, known);
  }
  return suggest_refuse(&suggestion, "option", error);
}

static enum status check_together(const struct options *options, struct error *error) {
  if (options->mode == MODE_CHECK)
    return STATUS_OK;
  if (!options->dir)
    return error_set(error, STATUS_INPUT, "--dir RUN is required; see hmcd --help");
  if (options->ranks)
    return error_set(error, STATUS_INPUT, "--ranks goes with --check; to run, use mpirun -n N");
  if (options->inspect && options->until != NO_UNTIL)
    return error_set(error, STATUS_INPUT, "--inspect is read-only, so it excludes --until");
  return STATUS_OK;
}

enum status options_parse(int argc, char **argv, struct options *options, struct error *error) {
  *options = (struct options){
      .until = NO_UNTIL, .walltime = INFINITY, .stall_seconds = 600, .checkpoint_seconds = 300};
  /* The leading colon keeps getopt_long quiet, where every rank would repeat its complaint. */
  for (int option, index = 0; (option = getopt_long(argc, argv, ":h", OPTIONS, &index)) != -1;) {
    if (option == 'h' || option == 'V') {
      options->mode = option == 'h' ? MODE_HELP : MODE_VERSION;
      return STATUS_OK;
    }
    if (option == ':')
      return error_set(error, STATUS_INPUT, "%s needs a value", argv[optind - 1]);
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) == 0 &&
        strchr(argv[optind - 1], '='))
      return error_set(error, STATUS_INPUT, "%s: the option takes no value", argv[optind - 1]);
    if (option == '?')
      return refuse_option(optopt ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1], error);
    TRY(error_prefix(error, apply(option, optarg, options, error), "--%s", OPTIONS[index].name));
  }
  if (argc - optind != 1)
    return error_set(error, STATUS_INPUT, "expected one ensemble file, got %d; see hmcd --help",
                     argc - optind);
  options->ensemble_file = argv[optind];
  return check_together(options, error);
}
