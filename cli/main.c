/* hmcctl: the command line, and the exit status. */
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/text.h"
#include "proto/json/arguments.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

static const char USAGE[] =
    "Usage: hmcctl (--dir RUN | --socket PATH) [OPTION]... COMMAND [ARGUMENT]...\n"
    "  or:  hmcctl [OPTION]... init KIND [FILE]\n"
    "  or:  hmcctl [OPTION]... verify (FILE | RUN)...\n"
    "  or:  hmcctl [OPTION]... convert OLD NEW\n"
    "Control and watch hmcd, the lattice-QCD Hybrid Monte Carlo service, and check\n"
    "and convert gauge files.\n"
    "\n"
    "Commands for a daemon:\n"
    "  status                  show what the daemon is doing\n"
    "  top                     show progress, dH, forces and warnings live; q leaves\n"
    "  forces                  show each term's latest force, and totals\n"
    "  metrics                 print forces, dH and progress for Prometheus\n"
    "  history                 list the trajectories; with --dir it needs no daemon\n"
    "  watch [TOPIC]...        print notifications as JSON: by default force,\n"
    "                            trajectory and job, and on request saved and stop\n"
    "  run --until N           run to trajectory N; Ctrl-C leaves it running\n"
    "  jobs                    list the jobs\n"
    "  wait JOB                wait for a job, and exit as it ended\n"
    "  cancel JOB              cancel a job\n"
    "  replay N                compute trajectory N again, and locate its peak force\n"
    "  tune                    propose masses, levels, integrators and steps\n"
    "  stop                    shut down after this trajectory, and wait for that\n"
    "  call METHOD [PARAMS]    call any method with JSON parameters, and print JSON\n"
    "  proxy                   relay the protocol on standard input and output\n"
    "\n"
    "Commands for a run directory, with or without its daemon:\n"
    "  report                  write RUN/report.html, with plots, means and warnings\n"
    "  verify                  check RUN's configurations against its history; also\n"
    "                            as verify RUN...\n"
    "  spikes [RUN]            print a JSON line for each spike in the history\n"
    "  fork N NEW [FILE]       prepare the run NEW from the links of trajectory N or\n"
    "                            \"last\", with RUN's ensemble or that in FILE\n"
    "\n"
    "Commands that need neither:\n"
    "  init KIND [FILE]        write or print an ensemble file to start from; KIND is\n"
    "                            quenched, clover or domain-wall\n"
    "  help [METHOD|ensemble]  list the methods, or the keys of one or of an ensemble\n"
    "  verify FILE...          check gauge files of any known format\n"
    "  convert OLD NEW         check OLD and write it as NEW\n"
    "\n"
    "Options:\n"
    "      --dir=RUN           the daemon's run directory\n"
    "      --socket=PATH       the daemon's socket\n"
    "      --via=TRANSPORT     reach a daemon on another host: slurm, ssh, or a\n"
    "                            command that runs its further words there\n"
    "      --wait=SECONDS      wait that long for a daemon that is still starting\n"
    "      --json              print only the result, as JSON\n"
    "  -h, --help              print this help and exit\n"
    "      --version           print the version and exit\n"
    "\n"
    "Options of run:\n"
    "      --until=N           the trajectory to reach\n"
    "      --async             print the job's ID and return at once\n"
    "      --key=TEXT          run at most once under this key\n"
    "\n"
    "Options of history:\n"
    "      --from=N            begin with trajectory N\n"
    "      --to=N              end with trajectory N\n"
    "      --last=N            only the last N of those\n"
    "      --long              add when and where each ran, and what else it cost\n"
    "\n"
    "Options of forces and metrics:\n"
    "      --last=N            cover the last N trajectories; for metrics 20 by\n"
    "                            default\n"
    "\n"
    "Options of tune:\n"
    "      --trials=N          how many trial trajectories; 32 by default\n"
    "      --output=FILE       write the proposed ensemble file\n"
    "      --apply             put the proposal in force\n"
    "\n"
    "Options of report:\n"
    "      --output=FILE       where to write the page\n"
    "      --cut=N             drop trajectories up to N, in place of the suggestion\n"
    "\n"
    "Options of init, fork and replay:\n"
    "      --settings=JSON     a part of an ensemble file, to lay over the rest\n"
    "      --seed=N            for init and fork; a random one by default\n"
    "      --lattice=X,Y,Z,T   for init\n"
    "      --recompute=N       for replay: allow N trajectories on the way to it\n"
    "\n"
    "Options of convert:\n"
    "      --format=FORMAT     nersc, ildg or openqcd; by default the ending of NEW\n"
    "      --precision=BITS    64 or 32; by default as in OLD\n"
    "      --ensemble=NAME     the ensemble's name; by default as in OLD\n"
    "      --trajectory=N      the trajectory's number; by default as in OLD\n"
    "      --lfn=TEXT          the logical file name; by default as in OLD\n"
    "      --force             replace NEW if it exists\n"
    "\n"
    "Options of verify and convert:\n"
    "      --ignore-plaquette  accept a header that states a wrong plaquette\n"
    "      --lattice=X,Y,Z,T   the lattice of a file that states none\n"
    "      --missing-ok        for verify: let a run lack configurations\n"
    "\n"
    "Exit status:\n"
    "  0   done\n"
    "  75  the daemon stopped before the job was done\n"
    "  3   a numerical failure\n"
    "  2   bad arguments, parameters or files\n"
    "  1   anything else, such as no daemon or a cancelled job\n";

enum { EXIT_USAGE = 2, EXIT_NUMERICAL = 3 };

/* Every command takes those before --until. */
enum { COMMON_OPTIONS = 7 };
static const struct option OPTIONS[] = {{"dir", required_argument, NULL, 'd'},
                                        {"socket", required_argument, NULL, 's'},
                                        {"json", no_argument, NULL, 'j'},
                                        {"wait", required_argument, NULL, 'w'},
                                        {"via", required_argument, NULL, 'v'},
                                        {"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'V'},
                                        {"until", required_argument, NULL, 'u'},
                                        {"ignore-plaquette", no_argument, NULL, 'i'},
                                        {"format", required_argument, NULL, 'f'},
                                        {"precision", required_argument, NULL, 'p'},
                                        {"ensemble", required_argument, NULL, 'e'},
                                        {"trajectory", required_argument, NULL, 't'},
                                        {"lfn", required_argument, NULL, 'l'},
                                        {"async", no_argument, NULL, 'a'},
                                        {"key", required_argument, NULL, 'k'},
                                        {"from", required_argument, NULL, 'F'},
                                        {"to", required_argument, NULL, 'T'},
                                        {"last", required_argument, NULL, 'L'},
                                        {"settings", required_argument, NULL, 'S'},
                                        {"trials", required_argument, NULL, 'n'},
                                        {"output", required_argument, NULL, 'o'},
                                        {"apply", no_argument, NULL, 'A'},
                                        {"cut", required_argument, NULL, 'c'},
                                        {"seed", required_argument, NULL, 'r'},
                                        {"lattice", required_argument, NULL, 'x'},
                                        {"force", no_argument, NULL, 'O'},
                                        {"recompute", required_argument, NULL, 'R'},
                                        {"long", no_argument, NULL, 'G'},
                                        {"missing-ok", no_argument, NULL, 'm'},
                                        /* Abbreviations keep the meaning that they had. */
                                        {"a", no_argument, NULL, 'a'},
                                        {"la", required_argument, NULL, 'L'},
                                        {"se", required_argument, NULL, 'S'},
                                        {"tr", required_argument, NULL, 't'},
                                        {0}};
enum { ABBREVIATIONS = 4 };

static int conclude(enum rpc_code code, const struct error *error) {
  if (code == RPC_OK)
    return EXIT_SUCCESS;
  fflush(stdout);
  if (error->message[0])
    fprintf(stderr, "hmcctl: error: %s\n", text_printable(error->message).text);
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

static enum status take_option(int letter, struct invocation *invocation, struct error *error) {
  switch (letter) {
  case 'd':
    invocation->address.dir = optarg;
    break;
  case 's':
    invocation->address.socket = optarg;
    break;
  case 'v':
    invocation->address.via = optarg;
    break;
  case 'j':
    invocation->json = true;
    break;
  case 'i':
    invocation->ignore_plaquette = true;
    break;
  case 'f':
    invocation->format = optarg;
    break;
  case 'e':
    invocation->ensemble = optarg;
    break;
  case 'l':
    invocation->lfn = optarg;
    break;
  case 'a':
    invocation->async = true;
    break;
  case 'k':
    invocation->key = optarg;
    break;
  case 'S':
    invocation->settings = optarg;
    break;
  case 'o':
    invocation->output = optarg;
    break;
  case 'A':
    invocation->apply = true;
    break;
  case 'r':
    invocation->seed = optarg;
    break;
  case 'x':
    invocation->lattice = optarg;
    break;
  case 'O':
    invocation->force = true;
    break;
  case 'G':
    invocation->long_rows = true;
    break;
  case 'm':
    invocation->missing_ok = true;
    break;
  case 'R':
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->recompute, error);
  case 'n':
    return argument_int(optarg, 1, MAX_TRIALS, &invocation->trials, error);
  case 'c':
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->cut, error);
  case 'F':
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->from, error);
  case 'T':
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->to, error);
  case 'L':
    return argument_int(optarg, 1, MAX_TRAJECTORY, &invocation->last, error);
  case 'p':
    return argument_int(optarg, 32, 64, &invocation->precision, error);
  case 't':
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->trajectory, error);
  case 'u':
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->until, error);
  default:
    return argument_int(optarg, 0, MAX_TRAJECTORY, &invocation->address.wait, error);
  }
  return STATUS_OK;
}

/* getopt's own messages would print the word as it is. */
static enum rpc_code refuse_option(int letter, char *word, struct error *error) {
  if (letter == ':')
    return rpc_code_of(error_set(error, STATUS_INPUT, "%s needs a value", word));
  if (optopt && strncmp(word, "--", 2) == 0 && strchr(word, '='))
    return rpc_code_of(error_set(error, STATUS_INPUT, "%s: the option takes no value", word));
  if (optopt)
    return rpc_code_of(error_set(error, STATUS_INPUT, "unknown option \"-%c\"", optopt));
  *strchrnul(word, '=') = '\0';
  struct suggestion suggestion = {.word = word + 2};
  for (const struct option *option = OPTIONS; option[ABBREVIATIONS].name; option++)
    suggest_offer(&suggestion, option->name);
  return rpc_code_of(suggest_refuse(&suggestion, "option", error));
}

static enum status find_command(const char *name, const struct command **command,
                                struct error *error) {
  struct suggestion suggestion = {.word = name};
  for (*command = COMMANDS; (*command)->name; ++*command) {
    if (strcmp((*command)->name, name) == 0)
      return STATUS_OK;
    suggest_offer(&suggestion, (*command)->name);
  }
  return suggest_refuse(&suggestion, "command", error);
}

static enum status check_invocation(const struct command *command,
                                    const struct invocation *invocation, struct error *error) {
  if (invocation->argument_count < command->min_arguments ||
      invocation->argument_count > command->max_arguments)
    return error_set(error, STATUS_INPUT, "too %s arguments for %s; see hmcctl --help",
                     invocation->argument_count < command->min_arguments ? "few" : "many",
                     command->name);
  const char *flags = command->flags ? command->flags : "";
  for (int i = COMMON_OPTIONS; OPTIONS[i].name; i++)
    if (invocation->given >> i & 1 && !strchr(flags, OPTIONS[i].val))
      return error_set(error, STATUS_INPUT, "%s does not take --%s", command->name,
                       OPTIONS[i].name);
  if (command->needs == NEEDS_NOTHING)
    return STATUS_OK;
  if (command->needs == NEEDS_FILES && !invocation->address.dir)
    return error_set(error, STATUS_INPUT, "%s reads a run directory; name it with --dir RUN",
                     command->name);
  if (!invocation->address.dir && !invocation->address.socket)
    return error_set(error, STATUS_INPUT, "name the daemon with --dir RUN or --socket PATH");
  return invocation->address.via ? via_check(&invocation->address, error) : STATUS_OK;
}

/* A reader that leaves early, as `head` does, wants no message. */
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

static enum rpc_code run(const char *name, struct invocation *invocation, struct error *error) {
  const struct command *command;
  if (find_command(name, &command, error) != STATUS_OK ||
      check_invocation(command, invocation, error) != STATUS_OK)
    return RPC_INVALID_REQUEST;
  invocation->params = json_object();
  enum rpc_code code = command->prepare ? rpc_code_of(command->prepare(invocation, error)) : RPC_OK;
  if (code == RPC_OK && needs_connection(command, &invocation->address))
    code = connection_open(&invocation->connection, &invocation->address, error);
  if (code == RPC_OK)
    code = command->run(invocation, error);
  if (code == RPC_OK && (fflush(stdout) != 0 || ferror(stdout)))
    code = refuse_output(error);
  connection_close(&invocation->connection);
  json_free(invocation->params);
  return code;
}

int main(int argc, char **argv) {
  struct invocation invocation = {.until = -1,
                                  .trajectory = -1,
                                  .last = -1,
                                  .cut = -1,
                                  .trials = -1,
                                  .recompute = -1,
                                  .to = MAX_TRAJECTORY};
  struct error error;
  for (int letter, index; (letter = getopt_long(argc, argv, ":h", OPTIONS, &index)) != -1;) {
    if (letter == 'h')
      return fputs(USAGE, stdout) < 0;
    if (letter == 'V')
      return puts("hmcctl " HMCD_VERSION) < 0;
    if (letter == '?' || letter == ':')
      return conclude(refuse_option(letter, argv[optind - 1], &error), &error);
    invocation.given |= UINT64_C(1) << index;
    const enum status status = take_option(letter, &invocation, &error);
    if (error_prefix(&error, status, "--%s", OPTIONS[index].name) != STATUS_OK)
      return conclude(RPC_INVALID_REQUEST, &error);
  }
  if (optind == argc) {
    fprintf(stderr, "hmcctl: error: no command is given; the usage follows\n\n%s", USAGE);
    return EXIT_USAGE;
  }
  invocation.arguments = argv + optind + 1;
  invocation.argument_count = argc - optind - 1;
  /* Either comes with a failed write, which is reported. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  return conclude(run(argv[optind], &invocation, &error), &error);
}
