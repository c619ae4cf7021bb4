/* Builds the command line that --via stands for: the transport's words, then those of `hmcctl
 * proxy`. */
#pragma once

#include "cli/address.h"

/* The words form an argz vector, which the caller frees. */
struct via_command {
  char *words;
  size_t size;
  bool incomplete; /* memory ran out */
  bool for_slurm;
};

/* Says whether `via` is "slurm" or "ssh", for which the host comes from endpoint.json. */
bool via_is_shorthand(const char *via);

/* Makes the checks of --via that need no daemon. */
enum status via_check(const struct address *address, struct error *error);

/* Builds the command. Only the shorthands use `endpoint`. The caller frees the words, also after a
 * failure. */
enum status via_command(const struct address *address, const struct endpoint *endpoint,
                        struct via_command *command, struct error *error);
