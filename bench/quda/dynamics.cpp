#include "dynamics.h"

#include "solves.h"

#include <gauge_tools.h>
#include <gauge_update_quda.h>
#include <momentum.h>

using namespace quda;

constexpr double BETA = 5, KAPPA = 0.135, SEA_CSW = 1.5;

/* The exponential is QUDA's series of degree 8, which is exact to rounding at these steps. */
static void move_links(GaugeField &out, const GaugeField &momentum, double dt) {
  updateGaugeField(out, dt, *gaugePrecise, momentum, false, false);
}

Dynamics::Dynamics(const Job &job)
    : quark(clover_quark(storage_of(job), KAPPA, SEA_CSW)), gauge_force(BETA),
      momentum(new_momentum()), kept_links(*gaugePrecise), field_strength(new_tensor()),
      eta(noise(quark, QUDA_DOUBLE_PRECISION, EVEN_SITES)), phi(eta),
      x(noise(quark, QUDA_DOUBLE_PRECISION, ALL_SITES)), generator(momentum, 50) {
  read_cg_keys(job, quark);
  if (quark.matpc_type != QUDA_MATPC_EVEN_EVEN_ASYMMETRIC)
    errorQuda("QUDA has no force for the symmetric operator");
  /* A drift works in place, so tuning it there would move the links many times. */
  gaugeGauss(momentum, generator, 1.0);
  move_links(kept_links, momentum, 0.01);
  keep_links();
}

Dynamics::~Dynamics() {
  forget_links();
}

double Dynamics::refresh() {
  gaugeGauss(momentum, generator, 1.0);
  spinorNoise(eta, generator, QUDA_NOISE_GAUSS);
  precise_operator(quark, EVEN_SITES)->Mdag(phi, eta);
  return blas::norm2(eta);
}

double Dynamics::kinetic_energy() const {
  return computeMomAction(momentum);
}

double Dynamics::gauge_action() const {
  return BETA * 6 * double(gaugePrecise->Volume()) * (1 - plaquette(*gaugePrecise).x);
}

double Dynamics::logdet_action() {
  cloverInvert(*cloverPrecise, true); /* finds only the logarithms */
  return -2 * cloverPrecise->TrLog()[QUDA_ODD_PARITY];
}

double Dynamics::pseudofermion_action() {
  return blas::reDotProduct(phi, x.Even());
}

void Dynamics::solve(double tolerance, bool from_latest) {
  quark.tol = tolerance;
  quark.use_init_guess = from_latest ? QUDA_USE_INIT_GUESS_YES : QUDA_USE_INIT_GUESS_NO;
  invertQuda(x.Even().data(), phi.data(), &quark);
  if (quark.iter >= quark.maxiter)
    errorQuda("CG has not converged in %d iterations", quark.iter);
  iterations += quark.iter;
  solver_seconds += quark.secs;
}

void Dynamics::kick_gauge(double dt) {
  gauge_force.kick(momentum, dt);
}

void Dynamics::kick_quark(QuarkSteps dt) {
  quark_kick(momentum, quark, x, dt);
}

void Dynamics::drift(double dt) {
  move_links(*gaugePrecise, momentum, dt);
}

void Dynamics::keep_links() {
  kept_links.copy(*gaugePrecise);
}

void Dynamics::restore_links() {
  gaugePrecise->copy(kept_links);
}

void Dynamics::update_sloppy_links() {
  gaugeSloppy->copy(*gaugePrecise);
}

void Dynamics::update_clover() {
  computeFmunu(field_strength, *gaugePrecise);
  computeClover(*cloverPrecise, field_strength, quark.clover_coeff);
  if (!clover::dynamic_inverse())
    cloverInvert(*cloverPrecise, false);
  if (cloverSloppy != cloverPrecise)
    cloverSloppy->copy(*cloverPrecise);
}
