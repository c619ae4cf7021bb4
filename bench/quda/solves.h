/* Times a whole solve to a true residual. */
#pragma once

#include "fields.h"

/* Reads the keys of CG: `symmetric`, `delta`, `accumulate` and `pipeline`. */
void read_cg_keys(const Job &job, QudaInvertParam &quark);

/* Returns |b - applied| / |b|, and overwrites `applied`. */
double relative_residual(const quda::ColorSpinorField &b, quda::ColorSpinorField &applied);

/* Gives the seconds, the iterations and the largest true residual of a solve with `quark`. If the
 * true residual exceeds QUDA's own, the quark's tolerance is first lowered to make up for that. */
std::map<std::string, double> time_solve(QudaInvertParam &quark, const Task &solve,
                                         const std::function<double()> &true_residual);

/* Gives the storage of a multishift job. Its joint solve has `bits`, and the refinement of each
 * shift has `refine`. */
Storage multishift_storage(const Job &job, int fallback_reals = 12);

/* Times a solve for the key `shifts`, and leaves them in `quark`. They are those of hmcd, whose
 * normal operator is QUDA's over `scale`. */
std::map<std::string, double> time_multishift(const Job &job, QudaInvertParam &quark, double scale);

void solve_shifts(QudaInvertParam &quark, std::vector<quda::ColorSpinorField> &x,
                  const quda::ColorSpinorField &b);
