/* `hmcctl convert`, and what it shares with `verify`: naming a gauge file, and telling of it. */
#ifndef HMCD_CLI_FILES_H
#define HMCD_CLI_FILES_H

#include "cli/commands.h"
#include "core/formats/gauge_stream.h"

enum rpc_code convert_command(struct invocation *invocation, struct error *error);

/* The first argument, to be read as the options say. */
enum status file_source(const struct invocation *invocation, struct gauge_source *source,
                        struct error *error);

struct json *file_describe(const struct gauge_file_info *info);

/* Both take such a description. */
void file_print(const struct json *result);
void file_print_notes(const char *label, const struct json *result);

#endif
