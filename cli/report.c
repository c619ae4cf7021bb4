/* `hmcctl report` is client/hmcd/report/. */
#include "cli/commands.h"

static const struct option_row REPORT_OPTIONS[] = {
    {"output", "FILE", INTO(output), .help = "where to write the page"},
    {"cut", "N", INTO(cut), .max = MAX_TRAJECTORY,
     .help = "drop trajectories up to N, in place of the suggestion"},
    {0}};

const struct command REPORT_COMMAND = {"report",
                                       "write RUN/report.html, with plots, means and warnings",
                                       NEEDS_FILES, REPORT_OPTIONS, .module = "hmcd.report"};
