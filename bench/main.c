/* Parses the command line of hmcd-bench, and runs the chosen benchmarks. */
#include "bench.h"

#include "comm/comm.h"
#include "comm/grid.h"
#include "proto/json/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const char USAGE[] =
    "Usage: hmcd-bench [OPTION]...\n"
    "Times the kernels of HMC. On several ranks the working directory must be writable.\n\n"
    "  --backend auto|cpu|cuda\n"
    "  --lattice N       on N^4 (default: 32^4, the solver also on 16^4 and 8^4, and Moebius\n"
    "                    quarks on 24^4; 8^4 on a CPU)\n"
    "  --only NAME       that kernel alone, or those that match a pattern such as '*_hop'\n"
    "  --trajectories N  time N two-flavour trajectories instead, by phase\n"
    "  --files FOLDER    time saving and loading a configuration there instead\n"
    "  --evolve N        trajectories between tiling and timing (default: 100 for kernels on a\n"
    "                    GPU, else 10)\n"
    "  --self-halos N    a rank sends halos to itself along the last N axes\n"
    "  --halos PATH      auto, device or host: the memory that MPI is given\n"
    "  --json            one line of JSON for each result\n";

struct command {
  struct bench_options options;
  enum backend_choice backend;
  enum transport_path halos;
  bool help;
};

static enum status parse_count(const char *option, int least, int most, int *value,
                               struct error *error) {
  return error_prefix(error, argument_int(optarg, least, most, value, error), "--%s", option);
}

static enum status parse_command(int argc, char **argv, struct command *command,
                                 struct error *error) {
  static const struct option known[] = {{"backend", required_argument, NULL, 'b'},
                                        {"lattice", required_argument, NULL, 'l'},
                                        {"only", required_argument, NULL, 'o'},
                                        {"evolve", required_argument, NULL, 'e'},
                                        {"trajectories", required_argument, NULL, 't'},
                                        {"files", required_argument, NULL, 'f'},
                                        {"self-halos", required_argument, NULL, 's'},
                                        {"halos", required_argument, NULL, 'H'},
                                        {"json", no_argument, NULL, 'j'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  struct bench_options *options = &command->options;
  opterr = comm_rank() == 0;
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (letter == 'b')
      TRY(error_prefix(error, argument_backend(optarg, &command->backend, error), "--backend"));
    else if (letter == 'l')
      TRY(parse_count("lattice", 2, 1024, &options->extent, error));
    else if (letter == 'e')
      TRY(parse_count("evolve", 0, 100000, &options->evolve, error));
    else if (letter == 't')
      TRY(parse_count("trajectories", 1, MAX_TIMED_TRAJECTORIES, &options->trajectories, error));
    else if (letter == 's')
      TRY(parse_count("self-halos", 0, 4, &options->self_halos, error));
    else if (letter == 'H')
      TRY(error_prefix(error, argument_halos(optarg, &command->halos, error), "--halos"));
    else if (letter == 'o')
      options->only = optarg;
    else if (letter == 'f')
      options->folder = optarg;
    else if (letter == 'j')
      options->json = true;
    else if (letter == 'h')
      command->help = true;
    else
      return error_set(error, STATUS_INPUT, "see --help");
  }
  if (optind < argc)
    return error_set(error, STATUS_INPUT, "unexpected argument %s; see --help", argv[optind]);
  if (options->extent % 2)
    return error_set(error, STATUS_INPUT, "--lattice must be even");
  return STATUS_OK;
}

static enum status run(struct bench_options options, struct error *error) {
  const bool gpu = device_info()->backend == BACKEND_CUDA;
  const bool kernels = !options.folder && !options.trajectories;
  if (!options.extent && !(gpu && kernels))
    options.extent = gpu ? 32 : 8;
  if (options.evolve < 0)
    options.evolve = gpu && !options.trajectories ? 100 : 10;
  grid_loop_back(options.self_halos);
  if (options.folder)
    return bench_files(&options, error);
  if (options.trajectories)
    return bench_trajectory(&options, error);

  double bandwidth;
  TRY(copy_bandwidth(&bandwidth, error));
  print_heading(&options, bandwidth);
  return bench_kernels(&options, bandwidth, error);
}

int main(int argc, char **argv) {
  struct command command = {.options.evolve = -1};
  struct error error;
  enum status status = parse_command(argc, argv, &command, &error);
  if (status == STATUS_OK && !command.help)
    placement_prepare(command.backend);
  if (comm_start(&error) != STATUS_OK)
    status = STATUS_SYSTEM;
  if (status == STATUS_OK && !command.help) {
    status = placement_open(command.backend, &error);
    if (status == STATUS_OK)
      status = transport_open(command.halos, &error);
    if (status == STATUS_OK)
      status = run(command.options, &error);
    placement_close();
  }
  if (comm_rank() == 0 && status != STATUS_OK)
    fprintf(stderr, "hmcd-bench: %s\n", error.message);
  else if (comm_rank() == 0 && command.help)
    fputs(USAGE, stdout);
  comm_stop();
  return status_exit_code(status);
}
