/* This module checks a gauge field and measures its means on the host, one piece after another. */
#pragma once

#include "kernels/box.h"
#include "kernels/tally.h"

/* The sums start as {0}. */
struct host_observables {
  bool rounded;                     /* the means are those of links rounded to 32 bits */
  bool open;                        /* the time links of the last slice are missing */
  double su3_distance, defect_code; /* for defect_judge() */
  uint64_t checksum;                /* as gauge_checksum(), after any projection */
  int64_t plaquettes[SUM_DIGITS], traces[SUM_DIGITS];
  int64_t within_boundary[SUM_DIGITS]; /* Re tr of the plaquettes within open boundaries */
};

/* In these three, `links` holds the sites of `box`, which reaches one site beyond `piece`. With
 * `project`, the first projects the links onto SU(3) after it has checked them. */
void host_check_links(struct host_observables *sums, const struct box *piece, const struct box *box,
                      double *links, bool project);
void host_measure(struct host_observables *sums, const struct box *piece, const struct box *box,
                  double *links);

/* Returns Re tr / 3 of one plaquette at a site of the piece. */
double host_plaquette_at(const struct box *box, double *links, struct point p, int mu, int nu);

double host_plaquette(const struct host_observables *sums, const int lattice[4]);
/* Returns gauge_plaquette(), which differs from a file's own mean if the boundary is open. */
double host_chain_plaquette(const struct host_observables *sums, const int lattice[4]);
double host_link_trace(const struct host_observables *sums, const int lattice[4]);
