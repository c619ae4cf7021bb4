/* Writes and reads endpoint.json, by which clients find the daemon of a run directory. The file
 * outlives a killed daemon and is copied with its directory, so it also holds enough to recognise
 * the right daemon. */
#pragma once

#include "proto/rundir/stored.h"

struct endpoint {
  char host[256], socket[PATH_SIZE];
  char job[NAME_SIZE]; /* the Slurm job, or empty */
  char node[256];      /* Slurm's name for the host, or empty */
  int pid;
  /* Each of these is DEVICE:INODE on the daemon's host, or empty if the file does not say. */
  char directory[NAME_SIZE], pid_namespace[NAME_SIZE];
};

/* Fills in the host, the process and the directory of a daemon that runs in `dir`. */
void endpoint_identify(struct endpoint *endpoint, const char *dir);

struct json *endpoint_to_json(const struct endpoint *endpoint);
enum status endpoint_read(const char *dir, struct endpoint *endpoint, struct error *error);

/* Fails unless the daemon behind the connected socket `descriptor` is that of `dir`. A folder with
 * no run of its own may point to any daemon. */
enum status endpoint_check_peer(const struct endpoint *endpoint, const char *dir, int descriptor,
                                struct error *error);
