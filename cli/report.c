/* `hmcctl report` is client/hmcd/report/. */
#include "cli/commands.h"

static const struct option_row REPORT_OPTIONS[] = {
    {"output", "FILE", INTO(output), .help = "where to write the page"},
    {"cut", "N", INTO(cut), .max = MAX_TRAJECTORY,
     .help = "drop trajectories up to N, in place of the suggestion"},
    {"target", "NAME=VALUE", .kind = OPTION_PASSED,
     .help = "find where in a scan a result has this value, as in pion_sqrt_t0=0.3"},
    {"peak", "NAME", .kind = OPTION_PASSED,
     .help = "find where in a scan a result peaks, such as polyakov_susceptibility"},
    {"ca", "X", .kind = OPTION_PASSED, .help = "the coefficient cA in the PCAC mass; by default 0"},
    {"sqrt-t0", "FM", .kind = OPTION_PASSED, .help = "set the scale by this sqrt(t0) in fm"},
    {"w0", "FM", .kind = OPTION_PASSED, .help = "set the scale by this w0 in fm"},
    {"export", "FILE", .kind = OPTION_PASSED, .help = "write the results as json.gz for pyerrors"},
    {0}};

const struct command REPORT_COMMAND = {
    "report [RUN]...",
    "write report.html, with plots, results and warnings, for one run, or for several or their "
    "folder as replicas or a scan",
    NEEDS_FILES, REPORT_OPTIONS, .module = "hmcd.report"};
