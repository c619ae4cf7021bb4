/* Tells whether an ensemble file is that of a run which has lost every file that states its seed
 * and action, by computing the first trajectory again. */
#pragma once

#include "daemon/run/run.h"

/* Collective. Replaces the run's chain and ensemble. Warns if it cannot tell. */
enum status same_chain_check(struct run *run, struct error *error);
