/* The molecular dynamics of two clover flavours, with the action of two_flavours() in
 * bench/prepare.c. It moves QUDA's resident links, and no field leaves the device. */
#pragma once

#include "forces.h"

#include <random_quda.h>

class Dynamics {
public:
  /* The job has the keys of a CG solve. */
  explicit Dynamics(const Job &job);
  ~Dynamics();

  /* Draws the momenta and the pseudofermion, and returns the action of the latter. */
  double refresh();

  double kinetic_energy() const;
  double gauge_action() const;
  double logdet_action();
  double pseudofermion_action(); /* from the latest solution */

  /* Solves M^+ M x = phi, from zero or from the latest solution. */
  void solve(double tolerance, bool from_latest = false);

  void kick_gauge(double dt);
  void kick_quark(QuarkSteps dt); /* from the latest solution */

  /* These two move the links alone. The quark's fields follow by the next two. */
  void drift(double dt);
  void restore_links();
  void update_sloppy_links();
  void update_clover();

  /* Keeps the links for restore_links(). */
  void keep_links();

  long iterations = 0;
  double solver_seconds = 0;

private:
  QudaInvertParam quark;
  GaugeForce gauge_force;
  quda::GaugeField momentum, kept_links, field_strength;
  quda::ColorSpinorField eta, phi, x;
  quda::RNG generator;
};
