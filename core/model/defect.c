#include "core/model/defect.h"

#include "core/model/site_name.h"

#define PRECISION 64
#include "kernels/math/defect.h"

enum status defect_judge(double distance, double code, double tolerance, const int lattice[4],
                         struct error *error) {
  const enum link_defect defect = (enum link_defect)(code / DEFECT_UNIT);
  if (defect == DEFECT_NONE)
    return STATUS_OK;
  if (defect == DEFECT_NOT_FINITE)
    error_set(error, STATUS_INPUT, "it is not finite (NaN or infinite)");
  else
    error_set(error, STATUS_INPUT, "%s (links are off by up to %.2g, and the limit is %.2g)",
              defect == DEFECT_NOT_UNITARY ? "it is not unitary" : "its determinant is not 1",
              distance, tolerance);
  const int64_t link = (int64_t)fmod(code, DEFECT_UNIT);
  return error_prefix(error, STATUS_INPUT, "the link along %c at site %s", "xyzt"[link % 4],
                      site_name(lattice, link / 4).text);
}
