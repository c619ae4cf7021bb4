/* The checks and means of a gauge field, taken on the host from one piece after another. */
#ifndef HMCD_CORE_FORMATS_HOST_OBSERVABLES_H
#define HMCD_CORE_FORMATS_HOST_OBSERVABLES_H

#include "kernels/box.h"
#include "kernels/tally.h"

/* Starts as {0}. */
struct survey {
  bool rounded;                     /* the means are those of links rounded to 32 bits */
  double su3_distance, defect_code; /* for defect_judge() */
  uint64_t checksum;                /* as gauge_checksum(), after any projection */
  int64_t plaquettes[SUM_DIGITS], traces[SUM_DIGITS];
};

/* In these three `links` holds the sites of `box`, which reaches one site beyond `piece`. With
 * `project`, the first ends by projecting them onto SU(3). */
void survey_check(struct survey *survey, const struct box *piece, const struct box *box,
                  double *links, bool project);
void survey_measure(struct survey *survey, const struct box *piece, const struct box *box,
                    double *links);

/* Re tr / 3 of one plaquette at a site of the piece. */
double survey_plaquette_at(const struct box *box, double *links, struct point p, int mu, int nu);

double survey_plaquette(const struct survey *survey, const int lattice[4]);
double survey_link_trace(const struct survey *survey, const int lattice[4]);

#endif
