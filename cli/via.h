/* The command line that --via stands for: a transport's words, then those of `hmcctl proxy`. */
#ifndef HMCD_CLI_VIA_H
#define HMCD_CLI_VIA_H

#include "cli/address.h"

/* The words, as an argz vector to free(). */
struct via_command {
  char *words;
  size_t size;
  bool incomplete; /* memory ran out */
  bool for_slurm;
};

/* Is it "slurm" or "ssh", whose host comes from endpoint.json? */
bool via_is_shorthand(const char *via);

/* Finds what is wrong whether or not a daemon runs. */
enum status via_check(const struct address *address, struct error *error);

/* Only the shorthands look at `endpoint`. `command` is the caller's also after a failure. */
enum status via_command(const struct address *address, const struct endpoint *endpoint,
                        struct via_command *command, struct error *error);

#endif
