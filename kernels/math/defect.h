/* Two numbers say how far a link is from SU(3). Their maxima over all links give the largest
 * distance, the gravest kind of defect, and a link that has it. */
#pragma once

#include "kernels/math/matrix.h"

/* A graver defect explains the lesser ones, so it is the one to report. */
enum link_defect { DEFECT_NONE, DEFECT_DETERMINANT, DEFECT_NOT_UNITARY, DEFECT_NOT_FINITE };

/* This unit exceeds any 4 site + mu, and is small enough for a double to hold a code exactly. */
#define DEFECT_UNIT 0x1p50

struct link_flaw {
  double distance;
  double code; /* DEFECT_UNIT defect + link, or 0 within the tolerance */
};

INLINE struct link_flaw link_flaw_of(matrix u, double link, double tolerance) {
  const double unitarity = matrix_distance2(matrix_mul(u, matrix_adjoint(u)), matrix_diagonal(1));
  const double determinant = c_norm2(c_sub(matrix_determinant(u), c_make(1, 0)));
  struct link_flaw flaw = {sqrt(unitarity < determinant ? determinant : unitarity), 0};
  if (flaw.distance <= tolerance)
    return flaw;
  const enum link_defect defect = isnan(matrix_distance2(u, u))  ? DEFECT_NOT_FINITE
                                  : sqrt(unitarity) <= tolerance ? DEFECT_DETERMINANT
                                                                 : DEFECT_NOT_UNITARY;
  flaw.code = DEFECT_UNIT * defect + link;
  return flaw;
}
