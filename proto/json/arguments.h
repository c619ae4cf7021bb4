/* Values of command-line options that several programs take. */
#ifndef HMCD_PROTO_JSON_ARGUMENTS_H
#define HMCD_PROTO_JSON_ARGUMENTS_H

#include "comm/placement.h"
#include "comm/transport.h"

enum status argument_int(const char *text, int min, int max, int *value, struct error *error);

/* X,Y,Z,T, each from 1. */
enum status argument_axes(const char *text, int max, int values[4], struct error *error);

/* H:MM:SS or D-H:MM:SS. Shorter forms mean different things to different people. */
enum status argument_duration(const char *text, double *seconds, struct error *error);

enum status argument_backend(const char *text, enum backend_choice *backend, struct error *error);

enum status argument_halos(const char *text, enum transport_path *path, struct error *error);

#endif
