#include "forces.h"

#include <gauge_path_quda.h>

#include <algorithm>

using namespace quda;

/* A path leads from the end of a link to its start. A step along mu is mu, and back is 7 - mu. */
GaugeForce::GaugeForce(double beta, double c1) {
  for (int mu = 0; mu < 4; mu++) {
    for (int nu = 0; nu < 8; nu++) {
      const int m = 7 - mu, n = 7 - nu;
      if (nu == mu || nu == m)
        continue;
      paths[mu].push_back({nu, m, n});
      if (c1 != 0)
        paths[mu].insert(paths[mu].end(),
                         {{nu, nu, m, n, n}, {mu, nu, m, m, n}, {nu, m, m, n, mu}});
    }
    for (auto &path : paths[mu])
      starts[mu].push_back(path.data());
    directions.push_back(starts[mu].data());
  }
  for (const auto &path : paths[0]) {
    lengths.push_back(path.size());
    weights.push_back(beta / 3 * (path.size() == 3 ? 1 - 8 * c1 : c1));
  }
}

void GaugeForce::kick(GaugeField &momentum, double dt) {
  gaugeForce(momentum, *gaugePrecise, dt, directions, lengths, weights, lengths.size(),
             *std::max_element(lengths.begin(), lengths.end()));
}

/* QUDA's Schur operator is M = A - kappa^2 D A^-1 D, and its clover term has kappa csw / 8 times
 * the leaves. The row `forces` checks every factor here against finite differences. */
void quark_kick(GaugeField &momentum, QudaInvertParam quark, ColorSpinorField &x, QuarkSteps dt) {
  const double kappa2 = quark.kappa * quark.kappa, leaf = quark.clover_coeff / 8;
  const double even = -2 * leaf * dt.clover;
  quark.dagger = QUDA_DAG_YES; /* Without it, x would be taken to solve M M^+ x = phi. */
  std::vector<ColorSpinorField> unused(1);
  computeCloverForce(momentum, *gaugePrecise, *gaugePrecise, *cloverPrecise, x, unused,
                     {-2 * kappa2 * dt.hop}, {{even, kappa2 * even}}, -4 * leaf * dt.logdet, false,
                     quark);
}
