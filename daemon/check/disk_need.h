/* Predicts the bytes in a run directory. Files of links are known exactly, and logs roughly. */
#pragma once

#include "core/model/ensemble.h"

struct disk_need {
  double checkpoints;    /* at their peak */
  double spikes;         /* at most; a run without spikes has none */
  double configuration;  /* one saved file, or 0 if none is saved */
  double logs;           /* the mean for a trajectory */
  double per_trajectory; /* those two together */
};

enum status disk_need_of(const struct ensemble *ensemble, struct disk_need *need,
                         struct error *error);

/* This is the need of the trajectories after `from` up to `until`. */
struct disk_total {
  int from, until, configurations;
  double bytes; /* with the checkpoints, and without spikes */
};

struct disk_total disk_total_of(const struct disk_need *need, const struct ensemble *ensemble,
                                int from, int until);
