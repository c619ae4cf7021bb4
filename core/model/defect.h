/* What counts as a link in SU(3), and the message for one that is not. Needs no device. */
#pragma once

#include "base/status.h"

/* Leaves room for a field that was once held in 32 bits. */
#define SU3_TOLERANCE 1e-5

/* From the maxima of the two numbers of link_flaw_of(). Fails, naming a link, if `code` is not 0.
 */
enum status defect_judge(double distance, double code, double tolerance, const int lattice[4],
                         struct error *error);
