/* Parses the command line of hmcd-bench, and runs the chosen benchmarks. */
#include "bench.h"

#include "base/command_line.h"
#include "comm/grid.h"
#include "comm/placement.h"

#include <stdio.h>

struct command {
  struct bench_options options;
  const char *lattice;
  enum backend_choice backend;
  enum transport_path halos;
  bool help;
};

#define INTO(member) OPTION_MEMBER(struct command, member)

static const struct option_row OPTIONS[] = {
    {"backend", "NAME", INTO(backend), .words = BACKEND_CHOICES, .help = "auto, cpu or cuda"},
    {"lattice", "N", INTO(lattice),
     .help = "on N^4, or on X,Y,Z,T (default: 32^4, the solver also on 16^4 and 8^4, and Moebius "
             "quarks on 24^4; "
             "8^4 on a CPU)"},
    {"ls", "N", INTO(options.ls), .fallback = "12", .min = 2, .max = MAX_LS,
     .help = "the fifth extent of Moebius quarks"},
    {"only", "NAME", INTO(options.only),
     .help = "that kernel alone, or those that match a pattern such as '*_hop'"},
    {"trajectories", "N", INTO(options.trajectories), .min = 1, .max = MAX_TIMED_TRAJECTORIES,
     .help = "time N two-flavour trajectories instead, by phase"},
    {"files", "FOLDER", INTO(options.folder),
     .help = "time saving and loading a configuration there instead"},
    {"machine", NULL, INTO(options.machine),
     .help = "time a halo, a sum and a CG iteration instead, with N^4 sites on each rank"},
    {"evolve", "N", INTO(options.evolve), .max = 100000,
     .help = "trajectories between tiling and timing (default: 100 for kernels on a GPU, else 10)"},
    {"save", "FOLDER", INTO(options.save), .min = 1,
     .help = "write the links that kernels or trajectories are timed on there, as NERSC"},
    {"self-halos", "N", INTO(options.self_halos), .max = 4,
     .help = "a rank sends halos to itself along the last N axes"},
    {"halos", "PATH", INTO(halos), .words = TRANSPORT_PATHS,
     .help = "how halos travel: auto, nccl, or through MPI from device or host memory"},
    {"json", NULL, INTO(options.json), .help = "one line of JSON for each result"},
    {0}};

static enum status parse_command(int argc, char **argv, struct command *command,
                                 struct error *error) {
  struct command_line line = {0};
  command_line_declare(&line, OPTIONS);
  TRY(command_line_scan(&line, argc, argv, error));
  TRY(command_line_store(&line, OPTIONS, command, error));
  command->help = line.help || line.version;
  if (line.argument_count > 0)
    return error_set(error, STATUS_INPUT, "unexpected argument %s; see --help", line.arguments[0]);
  struct bench_options *options = &command->options;
  if (command->lattice)
    TRY(error_prefix(error, shape_read(command->lattice, &options->lattice, error), "--lattice"));
  if (!!options->only + !!options->trajectories + !!options->folder + options->machine > 1)
    return error_set(error, STATUS_INPUT,
                     "give only one of --only, --trajectories, --files and --machine");
  if (options->save && (options->folder || options->machine))
    return error_set(error, STATUS_INPUT, "--save goes only with kernels and trajectories");
  if (options->ls % 2)
    return error_set(error, STATUS_INPUT, "--ls must be even");
  if (options->machine && !is_hypercube(options->lattice))
    return error_set(error, STATUS_INPUT, "--machine takes only --lattice N");
  return STATUS_OK;
}

static enum status run(struct bench_options options, struct error *error) {
  const bool gpu = device_info()->backend == BACKEND_CUDA;
  const bool kernels = !options.folder && !options.trajectories && !options.machine;
  if (!options.lattice.extents[0] && !(gpu && kernels))
    options.lattice = hypercube(gpu ? 32 : 8);
  if (options.evolve < 0)
    options.evolve = gpu && !options.trajectories ? 100 : 10;
  grid_loop_back(options.self_halos);
  if (options.machine)
    return bench_machine(&options, error);
  if (options.folder)
    return bench_files(&options, error);
  if (options.trajectories)
    return bench_trajectory(&options, error);
  return bench_kernels(&options, error);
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
    if (status == STATUS_OK &&
        (comm_size() > 1 || command.options.self_halos || command.halos == TRANSPORT_NCCL))
      status = transport_open(command.halos, &error);
    if (status == STATUS_OK)
      status = run(command.options, &error);
    transport_close();
    placement_close();
  }
  if (comm_rank() == 0 && status != STATUS_OK)
    fprintf(stderr, "hmcd-bench: %s\n", error.message);
  else if (comm_rank() == 0 && command.help) {
    puts("Usage: hmcd-bench [OPTION]...\n"
         "Time the kernels of HMC. Several ranks need a writable working directory.\n");
    help_print_options(OPTIONS);
  }
  comm_stop();
  return status_exit_code(status);
}
