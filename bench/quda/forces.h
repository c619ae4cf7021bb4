/* These forces kick a momentum, P += dt F, on the resident links. Their normalisation is hmcd's:
 * the kinetic energy is tr P^+ P / 2, and a link moves to exp(dt P) U.
 *
 * On one GPU, QUDA's kernels need no border around the links. So these forces spare it the
 * extended copy that its interface would make at each call. */
#pragma once

#include "fields.h"

class GaugeForce {
public:
  /* The rectangles have the weight c1, as in hmcd. */
  explicit GaugeForce(double beta, double c1 = 0);
  GaugeForce(const GaugeForce &) = delete;
  void kick(quda::GaugeField &momentum, double dt);

private:
  std::vector<std::vector<int>> paths[4];
  std::vector<int *> starts[4];
  std::vector<int **> directions;
  std::vector<int> lengths;
  std::vector<double> weights;
};

/* The force of two clover flavours has these parts, and each has a step of its own. */
struct QuarkSteps {
  double hop, clover; /* of the pseudofermion's action phi^+ (M^+ M)^-1 phi */
  double logdet;      /* of -2 tr log A on the odd sites */
};

/* The even half of x is the solution of M^+ M x = phi, and its odd half is overwritten. */
void quark_kick(quda::GaugeField &momentum, QudaInvertParam quark, quda::ColorSpinorField &x,
                QuarkSteps dt);
