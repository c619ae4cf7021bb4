/* Drifts and gauge kicks whose times and norms are still on the device, so that the host need not
 * wait for each. Every function is collective. */
#pragma once

#include "core/gauge/momentum.h"

/* A kick lies between any two drifts. */
enum { BACKLOG_KICKS = 32, BACKLOG_STEPS = 2 * BACKLOG_KICKS + 1 };

struct step {
  bool is_kick;
  double dt, md_time;
  /* backlog_take() fills these in. */
  double seconds;
  struct force_norms norms;
};

struct backlog {
  int batch; /* the kicks between two waits, as a solver's batch */
  int count, kicks;
  struct step steps[BACKLOG_STEPS];
  double start;
  struct reduction reduction;
  struct buffer stamps, host_stamps;
};

void backlog_init(struct backlog *backlog, struct arena *arena, int batch);

/* Call these before and after the work of a step. The first returns the tally for a kick. */
struct tally *backlog_open(struct backlog *backlog);
void backlog_add(struct backlog *backlog, struct step step);

bool backlog_is_full(const struct backlog *backlog);

/* Waits for the steps, completes them and returns their number. They stay valid until the next step
 * is added. */
int backlog_take(struct backlog *backlog);
