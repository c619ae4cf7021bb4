/* This module says what counts as a link in SU(3), and words the refusal of one that is not. */
#pragma once

#include "base/status.h"

/* This tolerance leaves room for a field that was once held in 32 bits. */
#define SU3_TOLERANCE 1e-5

/* Takes the maxima of link_flaw_of() over all links. Fails, naming a link, unless `code` is 0. */
enum status defect_judge(double distance, double code, double tolerance, const int lattice[4],
                         struct error *error);
