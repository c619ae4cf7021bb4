/* How far a link is from SU(3), as two numbers whose maxima over all links tell the whole story. */
#ifndef HMCD_KERNELS_MATH_DEFECT_H
#define HMCD_KERNELS_MATH_DEFECT_H

#include "kernels/math/matrix.h"

/* A graver defect explains the lesser ones, so it is the one to report. */
enum link_defect { DEFECT_NONE, DEFECT_DETERMINANT, DEFECT_NOT_UNITARY, DEFECT_NOT_FINITE };

/* Beyond any 4 site + mu, and small enough for a double to hold a code exactly. */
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

#endif
