/* This module checks and converts gauge files of any size in bounded memory, without MPI or a
 * device. */
#pragma once

#include "core/formats/gauge_info.h"

struct gauge_source {
  const char *path;
  bool ignore_plaquette;
  int lattice[4]; /* the file's lattice, even if its header states none; or zeros */
};

/* Makes the same checks as gauge_file_read(). */
enum status gauge_stream_verify(const struct gauge_source *source, struct gauge_file_info *info,
                                struct error *error);

struct conversion {
  struct gauge_source from;
  const char *to;
  /* What is 0 or empty here, and a trajectory of -1, is taken from the old file. */
  struct gauge_write_options options;
};

/* Replaces the new file whole or not at all, as gauge_file_write() does. */
enum status gauge_stream_convert(const struct conversion *conversion, struct gauge_file_info *from,
                                 struct gauge_file_info *to, struct error *error);
