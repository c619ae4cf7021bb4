/* The checks and means of a gauge field, taken on the host from one piece after another. */
#ifndef HMCD_CORE_FORMATS_SURVEY_H
#define HMCD_CORE_FORMATS_SURVEY_H

#include "kernels/box.h"
#include "kernels/tally.h"

/* Starts as {0}. */
struct survey {
  double su3_distance, defect_code; /* for defect_judge() */
  int64_t plaquettes[SUM_DIGITS], traces[SUM_DIGITS];
};

/* `links` holds the sites of `box`, which reaches one site beyond `piece`. With `project`, they are
 * projected onto SU(3) after the checks and before the means. */
void survey_add(struct survey *survey, const struct box *piece, const struct box *box,
                double *links, bool project);

double survey_plaquette(const struct survey *survey, const int lattice[4]);
double survey_link_trace(const struct survey *survey, const int lattice[4]);

#endif
