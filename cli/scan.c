/* `hmcctl scan` is client/hmcd/scan/. */
#include "cli/commands.h"

#define PASSED(text) .kind = OPTION_PASSED, .help = (text)

static const struct option_row SCAN_OPTIONS[] = {
    {"replicas", "N", PASSED("the runs at each point, which differ only in their seeds")},
    {"product", NULL, PASSED("take every combination of the values; otherwise keys vary together")},
    {"trajectory", "N", PASSED("the source run's links to start from; by default its last")},
    {"settings", "JSON", PASSED("a part of an ensemble file, to lay over that of every run")},
    {"seed", "N", PASSED("the number that all seeds follow from; by default a random one")},
    {"until", "N", PASSED("take the folder's runs to trajectory N on this machine")},
    {"parallel", "N", PASSED("with --until, how many runs go at once; by default one")},
    {"only", "RUN", PASSED("with --until, the one run to take there")},
    {"launcher", "WORDS", PASSED("with --until, what starts a run's ranks, as in \"mpirun -n 2\"")},
    {"options", "WORDS", PASSED("with --until, further options of hmcd")},
    {0}};

const struct command SCAN_COMMAND = {
    "scan FOLDER [SOURCE] [KEY=VALUES...]",
    "make, extend, list or run a scan or replicas; SOURCE is an ensemble file or a run, and VALUES "
    "are as in light.kappa=0.12,0.13 or gauge.beta=5.6:5.8:0.05",
    NEEDS_NOTHING, SCAN_OPTIONS, .module = "hmcd.scan"};
