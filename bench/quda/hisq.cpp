/* Times the rows of bench/staggered.c, and repeats their probes. Each job has hmcd's value in the
 * key `probe`, and prints how far its own is from that.
 *
 * QUDA's interface smears and takes the force on fields of the host. These rows call the kernels
 * behind it, so that nothing leaves the device while it is timed. */
#include "solves.h"

#include <ks_improved_force.h>
#include <llfat_quda.h>
#include <momentum.h>
#include <staggered_oprod.h>
#include <unitarization_links.h>

#include <cmath>

using namespace quda;

#ifdef GPU_STAGGERED_DIRAC
constexpr bool HAS_STAGGERED = true;
#else
constexpr bool HAS_STAGGERED = false;
#endif

constexpr int FORCE_POLES = 9, TWO_ROWS_AND_PHASE = 13;
constexpr double FORCE_FILTER = 5e-5, NAIK = -1.0 / 24;
constexpr double HOP_SCALE = 2; /* QUDA's hop lacks the factor 1/2 of hmcd's. */

/* These weigh the link, Naik's path, the staples of 3, 5 and 7 links, and Lepage's path. The links
 * hold the staggered phases, which give a path a minus sign for each plaquette that it spans. */
constexpr double FIRST_LEVEL[6] = {1.0 / 8, 0, -1.0 / 16, 1.0 / 64, -1.0 / 384, 0};
constexpr double SECOND_LEVEL[6] = {1, NAIK, -1.0 / 16, 1.0 / 64, -1.0 / 384, -1.0 / 8};

/* On one GPU they need no border. They count as periodic, since they hold the boundary's sign. */
static GaugeField new_links(QudaReconstructType storage = QUDA_RECONSTRUCT_NO,
                            QudaStaggeredPhase phases = QUDA_STAGGERED_PHASE_NO) {
  GaugeFieldParam shape(*gaugePrecise);
  shape.create = QUDA_ZERO_FIELD_CREATE;
  shape.link_type = QUDA_GENERAL_LINKS;
  shape.t_boundary = QUDA_PERIODIC_T;
  shape.ghostExchange = QUDA_GHOST_EXCHANGE_NO;
  shape.reconstruct = storage;
  shape.staggeredPhaseType = phases;
  return GaugeField(shape);
}

/* Unlike GaugeField::copy(), this takes links of another type. */
static GaugeField copied(const GaugeField &from, GaugeField to) {
  copyGenericGauge(to, from, QUDA_CUDA_FIELD_LOCATION);
  return to;
}

/* The way through the host lets QUDA make its narrow copies as it does for any user. */
static void make_resident(const GaugeField &links, QudaLinkType type, const Storage &storage) {
  GaugeFieldParam shape(links);
  shape.location = QUDA_CPU_FIELD_LOCATION;
  shape.order = QUDA_QDP_GAUGE_ORDER;
  GaugeField host(shape);
  host.copy(links);
  QudaGaugeParam g = link_settings(storage);
  g.type = type;
  g.t_boundary = QUDA_PERIODIC_T;
  g.scale = type == QUDA_ASQTAD_LONG_LINKS ? NAIK : 1; /* to rebuild a third row */
  loadGaugeQuda(host.raw_pointer(), &g);
}

static Storage with_all_rows(Storage storage) {
  storage.sloppy_links = storage.precise_links = QUDA_RECONSTRUCT_NO;
  return storage;
}

/* Smears the links and makes the operator resident. Only its long links have the given reals. */
struct Hisq {
  explicit Hisq(const Storage &storage) : quark(wilson_quark(with_all_rows(storage))) {
    quark.dslash_type = QUDA_ASQTAD_DSLASH;
    quark.mass = 0;
    quark.mass_normalization = QUDA_MASS_NORMALIZATION;
    quark.matpc_type = QUDA_MATPC_EVEN_EVEN;
    quark.solution_type = QUDA_MATPC_SOLUTION;
    quark.solve_type = QUDA_DIRECT_PC_SOLVE;
    *failures = 0;
    thin.applyStaggeredPhase();
    smear();
    make_resident(fat, QUDA_ASQTAD_FAT_LINKS, with_all_rows(storage));
    make_resident(naik, QUDA_ASQTAD_LONG_LINKS, storage);
  }

  ~Hisq() {
    host_free(failures);
  }

  /* QUDA's staples rebuild no third row, so every field here has all 18 reals. */
  void smear() {
    fatKSLink(fat7, thin, FIRST_LEVEL);
    unitarizeLinks(unitary, fat7, device_failures);
    fatKSLink(fat, unitary, SECOND_LEVEL);
    longKSLink(naik, unitary, SECOND_LEVEL);
  }

  void print(const Job &job, std::map<std::string, double> values, double probe) const {
    if (*failures)
      errorQuda("the projection to U(3) or its force has failed %d times", *failures);
    values["probe_error"] = std::abs(probe / job.numbers("probe")[0] - 1);
    job.print(values);
  }

  QudaInvertParam quark; /* comes first, since it loads the links */
  /* Chroma's phases are hmcd's but for one overall sign, which no probe feels. */
  GaugeField thin =
      copied(*gaugePrecise, new_links(QUDA_RECONSTRUCT_NO, QUDA_STAGGERED_PHASE_CHROMA));
  GaugeField fat7 = new_links(), unitary = new_links(), fat = new_links(), naik = new_links();
  int *failures = static_cast<int *>(mapped_malloc(sizeof(int)));
  int *device_failures = static_cast<int *>(get_mapped_device_pointer(failures));
};

/* The points are (0, 0, 0, 0) and (1, 0, 0, T - 1). Source() takes twice the index in a parity. */
static ColorSpinorField probe_source(const QudaInvertParam &quark) {
  const auto &n = gaugePrecise->X();
  auto points = noise_list(2, quark, QUDA_DOUBLE_PRECISION, EVEN_SITES);
  points[0].Source(QUDA_POINT_SOURCE, 0);
  points[1].Source(QUDA_POINT_SOURCE, n[0] * n[1] * n[2] * (n[3] - 1));
  blas::xpy(points[1], points[0]);
  return std::move(points[0]);
}

static double probe_hop(const QudaInvertParam &quark) {
  ColorSpinorField b = probe_source(quark), applied = b;
  precise_operator(quark, EVEN_SITES)->M(applied, b);
  return blas::norm2(applied) / std::pow(HOP_SCALE, 4);
}

/* The probe has 64 bits, so the timed hop is in turn compared with that one. */
static void hop(const Job &job) {
  const Hisq hisq(storage_of(job, TWO_ROWS_AND_PHASE));
  const auto dirac = sloppy_operator(hisq.quark);
  ColorSpinorField in = noise(hisq.quark, hisq.quark.cuda_prec_sloppy, EVEN_SITES), out = in;
  const double seconds = kernel_seconds([&] { dirac->Dslash(out, in, QUDA_ODD_PARITY); });
  ColorSpinorField wide = noise(hisq.quark, QUDA_DOUBLE_PRECISION, EVEN_SITES), exact = wide;
  wide.copy(in);
  precise_operator(hisq.quark, EVEN_SITES)->Dslash(exact, wide, QUDA_ODD_PARITY);
  wide.copy(out);
  hisq.print(job, {{"seconds", seconds}, {"hop_error", relative_residual(exact, wide)}},
             probe_hop(hisq.quark));
}

static void multishift(const Job &job) {
  Hisq hisq(multishift_storage(job, TWO_ROWS_AND_PHASE));
  QudaInvertParam &quark = hisq.quark;
  const auto values = time_multishift(job, quark, HOP_SCALE * HOP_SCALE);
  const ColorSpinorField b = probe_source(quark);
  std::vector<ColorSpinorField> x(quark.num_offset, b);
  solve_shifts(quark, x, b);
  double probe = 0;
  for (int i = 0; i < quark.num_offset; i++)
    probe += quark.offset[i] * blas::reDotProduct(b, x[i]);
  hisq.print(job, values, probe);
}

/* Like hmcd's row, this ends with links that a 64-bit hop can use. */
static void smearing(const Job &job) {
  Hisq hisq(storage_of(job, QUDA_RECONSTRUCT_NO));
  hisq.print(job, {{"seconds", kernel_seconds([&] { hisq.smear(); })}}, probe_hop(hisq.quark));
}

/* The key `links` here also holds for the thin and the unitary links. */
static void force(const Job &job) {
  using namespace fermion_force;
  const Storage storage = storage_of(job, TWO_ROWS_AND_PHASE);
  const Hisq hisq(storage);
  const GaugeField thin = copied(hisq.thin, new_links(storage.precise_links));
  const GaugeField unitary = copied(hisq.unitary, new_links(storage.precise_links));
  GaugeField of_fat = new_links(), of_naik = new_links(), sum = new_links();
  GaugeField momentum = new_momentum(), &of_fat7 = of_fat, *products[] = {&of_fat, &of_naik};
  const auto dirac = precise_operator(hisq.quark, EVEN_SITES);
  auto x = noise_list(FORCE_POLES, hisq.quark, QUDA_DOUBLE_PRECISION, ALL_SITES);
  /* These are MILC's rules for turning to a singular value decomposition. */
  setUnitarizeForceConstants(1e-14, FORCE_FILTER, 1e-10, true, false, 1e-8, 1e-8);

  const auto kick = [&](double dt) {
    const double weights[] = {1 / HOP_SCALE, 1 / HOP_SCALE};
    const vector_ref<ColorSpinorField> poles(x);
    dirac->Dslash(poles.Odd(), poles.Even(), QUDA_ODD_PARITY);
    for (GaugeField *gradient : {&of_fat, &of_naik, &sum})
      gradient->zero();
    for (ColorSpinorField &pole : x)
      computeStaggeredOprod(products, pole, weights, 3);
    hisqStaplesForce(sum, of_fat, unitary, SECOND_LEVEL);
    hisqLongLinkForce(sum, of_naik, unitary, NAIK);
    unitarizeForce(of_fat7, sum, hisq.fat7, hisq.device_failures);
    sum.zero();
    hisqStaplesForce(sum, of_fat7, thin, FIRST_LEVEL);
    hisqCompleteForce(sum, thin);
    updateMomentum(momentum, dt, sum, "hisq");
  };
  const double seconds = kernel_seconds([&] { kick(1e-9); });

  const ColorSpinorField b = probe_source(hisq.quark);
  for (ColorSpinorField &pole : x)
    pole.Even().copy(b);
  momentum.zero();
  const double at_rest = computeMomAction(momentum), dt = 1e6; /* to dwarf that constant */
  kick(dt);
  hisq.print(job, {{"seconds", seconds}}, 2 * (computeMomAction(momentum) - at_rest) / (dt * dt));
}

template <auto row> static void if_built(const Job &job) {
  if (HAS_STAGGERED)
    row(job);
  else
    job.skip("QUDA was built without QUDA_DIRAC_STAGGERED");
}

const Rows HISQ_ROWS = {
    {"hisq_hop", if_built<hop>},
    {"hisq_multishift", if_built<multishift>},
    {"hisq_smearing", if_built<smearing>},
    {"hisq_force", if_built<force>},
};
