/* Helps init, fork and tune to make and check the ensemble files that they write. */
#pragma once

#include "cli/commands.h"

/* clang-format off */
#define ENSEMBLE_OPTIONS \
  {"settings", "JSON", INTO(settings), \
   .help = "a part of an ensemble file, to lay over the rest"}, \
  {"seed", "N", INTO(seed), \
   .help = "the seed; by default a random one"}
/* clang-format on */

/* Lays --settings and --seed over an ensemble file. Unless they give a seed, it draws one. */
enum status ensemble_customise(struct json *file, const struct invocation *invocation,
                               struct error *error);

/* Validates `file` without adding the defaults to it. */
enum status ensemble_validate(const struct json *file, struct ensemble *ensemble,
                              struct error *error);
