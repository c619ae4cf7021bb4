/* Values of command-line options that several programs take. */
#ifndef HMCD_PROTO_ARGUMENTS_H
#define HMCD_PROTO_ARGUMENTS_H

#include "comm/placement.h"

enum status argument_int(const char *text, int min, int max, int *value, struct error *error);

enum status argument_backend(const char *text, enum backend_choice *backend, struct error *error);

#endif
