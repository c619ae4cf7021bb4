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
