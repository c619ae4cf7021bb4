#include "fields.h"

#include <random_quda.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <tuple>

using namespace quda;

static lat_dim_t extents;
static std::vector<double> host_links[4];
static std::optional<Storage> resident;

Storage storage_of(const Job &job, int fallback_reals) {
  const QudaPrecision precision = job.precision("bits", 64);
  const QudaReconstructType links = job.storage("links", fallback_reals);
  return {precision, precision, links,
          precision == QUDA_DOUBLE_PRECISION ? links
                                             : job.storage("precise_links", fallback_reals)};
}

static void read_header(std::istream &file, const char *path) {
  std::map<std::string, std::string> header;
  for (std::string line; getline(file, line) && line != "END_HEADER";)
    if (const size_t at = line.find(" = "); at != line.npos)
      header[line.substr(0, at)] = line.substr(at + 3);
  if (header["DATATYPE"] != "4D_SU3_GAUGE_3x3" || header["FLOATING_POINT"] != "IEEE64BIG")
    errorQuda("%s is no file from hmcd-bench --save", path);
  for (int mu = 0; mu < 4; mu++)
    extents[mu] = std::stoi(header["DIMENSION_" + std::to_string(mu + 1)]);
}

static double from_big_endian(uint64_t word) {
  word = be64toh(word);
  double value;
  memcpy(&value, &word, sizeof value);
  return value;
}

/* QUDA wants an array for each direction, even sites first, with the boundary's sign in the links.
 */
void read_links(const char *path) {
  std::ifstream file(path, std::ios::binary);
  read_header(file, path);
  const long nx = extents[0], ny = extents[1], slice = nx * ny * extents[2];
  const long volume = slice * extents[3];
  for (auto &direction : host_links)
    direction.resize(18 * volume);
  for (long site = 0; site < volume; site++) {
    const long t = site / slice, z = site % slice / (nx * ny);
    const long parity = (site % nx + site / nx % ny + z + t) % 2;
    uint64_t words[4][18];
    if (!file.read(reinterpret_cast<char *>(words), sizeof words))
      errorQuda("%s is too short", path);
    for (int mu = 0; mu < 4; mu++) {
      const double sign = mu == 3 && t == extents[3] - 1 ? -1 : 1;
      double *link = &host_links[mu][18 * (parity * volume / 2 + site / 2)];
      for (int k = 0; k < 18; k++)
        link[k] = sign * from_big_endian(words[mu][k]);
    }
  }
}

QudaGaugeParam link_settings(const Storage &storage) {
  QudaGaugeParam g = newQudaGaugeParam();
  g.struct_size = sizeof g;
  for (int mu = 0; mu < 4; mu++)
    g.X[mu] = extents[mu];
  g.type = QUDA_WILSON_LINKS;
  g.gauge_order = QUDA_QDP_GAUGE_ORDER;
  g.t_boundary = QUDA_ANTI_PERIODIC_T;
  g.anisotropy = g.tadpole_coeff = 1;
  g.gauge_fix = QUDA_GAUGE_FIXED_NO;
  g.ga_pad = g.mom_ga_pad = 0;
  g.cpu_prec = g.cuda_prec = QUDA_DOUBLE_PRECISION;
  g.cuda_prec_sloppy = g.cuda_prec_eigensolver = storage.sloppy;
  g.cuda_prec_precondition = g.cuda_prec_refinement_sloppy = storage.inner;
  g.reconstruct = storage.precise_links;
  g.reconstruct_sloppy = g.reconstruct_eigensolver = storage.sloppy_links;
  g.reconstruct_precondition = g.reconstruct_refinement_sloppy = storage.sloppy_links;
  return g;
}

void load_links(const Storage &storage) {
  const auto members = [](const Storage &s) {
    return std::tie(s.sloppy, s.inner, s.sloppy_links, s.precise_links);
  };
  if (resident && members(*resident) == members(storage))
    return;
  QudaGaugeParam g = link_settings(storage);
  void *host[4] = {host_links[0].data(), host_links[1].data(), host_links[2].data(),
                   host_links[3].data()};
  freeGaugeQuda();
  loadGaugeQuda(host, &g);
  resident = storage;
}

void forget_links() {
  resident.reset();
}

QudaInvertParam wilson_quark(const Storage &storage) {
  load_links(storage);
  QudaInvertParam p = newQudaInvertParam();
  p.struct_size = sizeof p;
  p.dslash_type = QUDA_WILSON_DSLASH;
  p.kappa = HEAVIER_KAPPA;
  p.mass = 0.5 / p.kappa - 4;
  p.Ls = 1;
  p.twist_flavor = QUDA_TWIST_NO;
  p.mu = p.epsilon = 0;
  p.mass_normalization = QUDA_KAPPA_NORMALIZATION;
  p.matpc_type = QUDA_MATPC_EVEN_EVEN_ASYMMETRIC;
  p.dagger = QUDA_DAG_NO;

  p.inv_type = QUDA_CG_INVERTER;
  p.solution_type = QUDA_MATPCDAG_MATPC_SOLUTION;
  p.solve_type = QUDA_NORMOP_PC_SOLVE;
  p.tol = TOLERANCE;
  p.tol_hq = 0;
  p.maxiter = 30000;
  p.reliable_delta = 0.1;
  p.max_res_increase = 10;
  p.max_res_increase_total = 100;
  p.compute_true_res = 0; /* The last reliable update has just found it. */
  p.verbosity = p.verbosity_precondition = QUDA_SILENT;

  p.cpu_prec = p.cuda_prec = QUDA_DOUBLE_PRECISION;
  p.cuda_prec_sloppy = p.cuda_prec_eigensolver = storage.sloppy;
  p.cuda_prec_precondition = p.cuda_prec_refinement_sloppy = storage.inner;
  p.gamma_basis = QUDA_UKQCD_GAMMA_BASIS;
  p.dirac_order = QUDA_INTERNAL_DIRAC_ORDER;
  p.input_location = p.output_location = QUDA_CUDA_FIELD_LOCATION;
  return p;
}

QudaInvertParam clover_quark(const Storage &storage, double kappa, double csw) {
  QudaInvertParam p = wilson_quark(storage);
  p.dslash_type = QUDA_CLOVER_WILSON_DSLASH;
  p.kappa = kappa;
  p.mass = 0.5 / kappa - 4;
  p.clover_csw = csw;
  p.clover_coeff = csw * kappa;
  p.clover_cpu_prec = p.clover_cuda_prec = QUDA_DOUBLE_PRECISION;
  p.clover_cuda_prec_sloppy = p.clover_cuda_prec_eigensolver = storage.sloppy;
  p.clover_cuda_prec_precondition = p.clover_cuda_prec_refinement_sloppy = storage.inner;
  p.clover_order = QUDA_PACKED_CLOVER_ORDER;
  p.compute_clover = p.compute_clover_inverse = 1;
  freeCloverQuda();
  loadCloverQuda(nullptr, nullptr, &p);
  return p;
}

QudaInvertParam mobius_quark(const Storage &storage, int ls) {
  if (ls > QUDA_MAX_DWF_LS)
    errorQuda("QUDA takes an Ls of at most %d", QUDA_MAX_DWF_LS);
  QudaInvertParam p = wilson_quark(storage);
  p.dslash_type = QUDA_MOBIUS_DWF_DSLASH;
  p.Ls = ls;
  p.mass = 0.04;
  p.m5 = -1.8;
  std::fill_n(p.b_5, ls, 1.5);
  std::fill_n(p.c_5, ls, 0.5);
  return p;
}

/* This is the operator of the action, H(1) - Delta+ P+. */
QudaInvertParam eofa_quark(const Storage &storage, int ls) {
  QudaInvertParam p = mobius_quark(storage, ls);
  p.dslash_type = QUDA_MOBIUS_DWF_EOFA_DSLASH;
  p.mq2 = p.mass;
  p.mass = p.mq1 = p.mq3 = 1;
  p.eofa_shift = -1;
  p.eofa_pm = 1;
  return p;
}

std::unique_ptr<Dirac> precise_operator(QudaInvertParam quark, Sites sites) {
  DiracParam settings;
  setDiracParam(settings, &quark, sites == EVEN_SITES);
  return std::unique_ptr<Dirac>(Dirac::create(settings));
}

std::unique_ptr<Dirac> sloppy_operator(QudaInvertParam quark) {
  DiracParam settings;
  setDiracSloppyParam(settings, &quark, true);
  return std::unique_ptr<Dirac>(Dirac::create(settings));
}

std::vector<ColorSpinorField> noise_list(int count, const QudaInvertParam &quark,
                                         QudaPrecision precision, Sites sites) {
  static unsigned long long seed = 0;
  QudaInvertParam p = quark;
  ColorSpinorParam shape(nullptr, p, extents, sites == EVEN_SITES, QUDA_CUDA_FIELD_LOCATION);
  shape.create = QUDA_ZERO_FIELD_CREATE;
  ColorSpinorField wide(shape);
  RNG generator(wide, ++seed);
  shape.setPrecision(precision, precision, true);
  std::vector<ColorSpinorField> fields;
  fields.reserve(count);
  for (int i = 0; i < count; i++) {
    spinorNoise(wide, generator, QUDA_NOISE_GAUSS);
    fields.emplace_back(shape).copy(wide);
  }
  return fields;
}

ColorSpinorField noise(const QudaInvertParam &quark, QudaPrecision precision, Sites sites) {
  return std::move(noise_list(1, quark, precision, sites)[0]);
}

static GaugeField new_matrices(QudaLinkType type, QudaReconstructType storage,
                               QudaFieldGeometry geometry) {
  GaugeFieldParam shape(*gaugePrecise);
  shape.create = QUDA_ZERO_FIELD_CREATE;
  shape.link_type = type;
  shape.reconstruct = storage;
  shape.geometry = geometry;
  shape.ghostExchange = QUDA_GHOST_EXCHANGE_NO;
  shape.setPrecision(QUDA_DOUBLE_PRECISION, true);
  return GaugeField(shape);
}

GaugeField new_momentum() {
  return new_matrices(QUDA_ASQTAD_MOM_LINKS, QUDA_RECONSTRUCT_10, QUDA_VECTOR_GEOMETRY);
}

GaugeField new_tensor() {
  return new_matrices(QUDA_GENERAL_LINKS, QUDA_RECONSTRUCT_NO, QUDA_TENSOR_GEOMETRY);
}
