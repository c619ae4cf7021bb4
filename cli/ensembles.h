/* What the commands that write ensemble files share. */
#ifndef HMCD_CLI_ENSEMBLES_H
#define HMCD_CLI_ENSEMBLES_H

#include "cli/commands.h"

/* Lays --settings and --seed over an ensemble file. Unless they give a seed, it draws one. */
enum status ensemble_customise(struct json *file, const struct invocation *invocation,
                               struct error *error);

/* Validates `file` without adding the defaults to it. */
enum status ensemble_validate(const struct json *file, struct ensemble *ensemble,
                              struct error *error);

#endif
