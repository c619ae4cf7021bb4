/* Times the forces, and the other kernels on links and momenta. */
#include "forces.h"

#include <gauge_tools.h>
#include <gauge_update_quda.h>
#include <momentum.h>

using namespace quda;

constexpr double SMALL_KICK = 1e-6;

/* Also loads the links. */
static GaugeField gaussian_momentum(const Job &job) {
  load_links(storage_of(job));
  GaugeField momentum = new_momentum();
  gaugeGauss(momentum, 1, 1.0);
  return momentum;
}

static GaugeField links_with_all_rows() {
  GaugeFieldParam shape(*gaugePrecise);
  shape.create = QUDA_NULL_FIELD_CREATE;
  shape.reconstruct = QUDA_RECONSTRUCT_NO;
  GaugeField copy(shape);
  copy.copy(*gaugePrecise);
  return copy;
}

static void time_gauge_force(const Job &job, double beta, double c1) {
  GaugeField momentum = gaussian_momentum(job);
  GaugeForce force(beta, c1);
  time_kernel(job, [&] { force.kick(momentum, SMALL_KICK); });
}

static void plaquette_force(const Job &job) {
  time_gauge_force(job, 6, 0);
}

static void rectangle_force(const Job &job) {
  time_gauge_force(job, 2.13, -0.331);
}

/* Unless it is `exact`, the exponential is a series of degree 8, which is as good at HMC's steps.
 */
static void link_update(const Job &job) {
  GaugeField momentum = gaussian_momentum(job), moved(*gaugePrecise);
  const bool exact = job.number("exact", 0);
  time_kernel(job, [&] { updateGaugeField(moved, 0.05, *gaugePrecise, momentum, false, exact); });
}

static void momentum_action(const Job &job) {
  GaugeField momentum = gaussian_momentum(job);
  time_kernel(job, [&] { computeMomAction(momentum); });
}

static void momentum_update(const Job &job) {
  GaugeField momentum = gaussian_momentum(job), force = links_with_all_rows();
  time_kernel(job, [&] { updateMomentum(momentum, SMALL_KICK, force, "links"); });
}

static void apply_u(const Job &job) {
  load_links(storage_of(job));
  GaugeField force = links_with_all_rows();
  time_kernel(job, [&] { applyU(force, *gaugePrecise); });
}

/* QUDA's step begins with a copy of the field, whose time is taken off. */
static void stout_step(const Job &job) {
  load_links(storage_of(job));
  const std::unique_ptr<GaugeField> smeared(createExtendedGauge(*gaugePrecise, {}, getProfile()));
  GaugeField scratch(*smeared);
  const double copy = kernel_seconds([&] { scratch.copy(*smeared); });
  job.print({{"seconds", kernel_seconds([&] { STOUTStep(*smeared, scratch, 0.11, -1); }) - copy}});
}

static void sigma_trace(const Job &job) {
  clover_quark(storage_of(job), HEAVIER_KAPPA);
  GaugeField tensor = new_tensor();
  time_kernel(job, [&] { computeCloverSigmaTrace(tensor, *cloverPrecise, 1, QUDA_ODD_PARITY); });
}

/* As a ratio of determinants, QUDA's force has no sigma trace, and nor has hmcd's row. */
static void clover_force(const Job &job) {
  GaugeField momentum = gaussian_momentum(job);
  QudaInvertParam quark = clover_quark(storage_of(job), HEAVIER_KAPPA);
  quark.dagger = QUDA_DAG_YES;
  auto x = noise_list(1, quark, QUDA_DOUBLE_PRECISION, ALL_SITES), source = x;
  /* The force applies M in place, which overflows if it is tuned there. */
  precise_operator(quark, EVEN_SITES)->M(source[0].Even(), x[0].Even());
  time_kernel(job, [&] {
    computeCloverForce(momentum, *gaugePrecise, *gaugePrecise, *cloverPrecise, x, source,
                       {SMALL_KICK}, {{SMALL_KICK, SMALL_KICK}}, 0, true, quark);
  });
}

const Rows GAUGE_ROWS = {
    {"gauge_force_plaq", plaquette_force},
    {"gauge_force_rect", rectangle_force},
    {"link_update", link_update},
    {"momentum_action", momentum_action},
    {"momentum_update", momentum_update},
    {"apply_u", apply_u},
    {"stout_step", stout_step},
    {"sigma_trace", sigma_trace},
    {"clover_force", clover_force},
};
