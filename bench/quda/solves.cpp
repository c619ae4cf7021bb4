/* Times CG on the normal equations: for one source, for eight, and with shifts. */
#include "solves.h"

#include <algorithm>
#include <cmath>

using namespace quda;

/* The symmetric operator A^-1 M is another system than hmcd's, but many users of QUDA choose it. */
void read_cg_keys(const Job &job, QudaInvertParam &quark) {
  if (job.number("symmetric", 0))
    quark.matpc_type = QUDA_MATPC_EVEN_EVEN;
  quark.reliable_delta = job.number("delta", 0.1);
  quark.pipeline = job.number("pipeline", 0);
  quark.solution_accumulator_pipeline = job.number("accumulate", quark.pipeline ? 1 : 8);
}

double relative_residual(const ColorSpinorField &b, ColorSpinorField &applied) {
  const double r2 = blas::xmyNorm(b, applied), b2 = blas::norm2(b);
  return std::isnan(r2) ? INFINITY : std::sqrt(r2 / b2);
}

std::map<std::string, double> time_solve(QudaInvertParam &quark, const Task &solve,
                                         const std::function<double()> &true_residual) {
  solve();
  const double excess = true_residual() / TOLERANCE;
  if (excess > 10) /* The solve has failed, and may have taken long to do so. */
    return {{"iterations", quark.iter}, {"residual", excess * TOLERANCE}, {"seconds", NAN}};
  if (excess > 1)
    quark.tol *= 0.9 / excess;
  const double seconds = task_seconds(solve);
  return {{"iterations", quark.iter}, {"residual", true_residual()}, {"seconds", seconds}};
}

static std::vector<void *> pointers(std::vector<ColorSpinorField> &fields) {
  std::vector<void *> data;
  for (ColorSpinorField &field : fields)
    data.push_back(field.data());
  return data;
}

static double normal_residual(QudaInvertParam quark, double shift, const ColorSpinorField &x,
                              const ColorSpinorField &b) {
  ColorSpinorField applied = x;
  if (quark.dslash_type == QUDA_ASQTAD_DSLASH) {
    quark.mass = 0; /* This M is a normal operator already, and the shift holds its mass. */
    precise_operator(quark, EVEN_SITES)->M(applied, x);
  } else {
    precise_operator(quark, EVEN_SITES)->MdagM(applied, x);
  }
  blas::axpy(shift, x, applied);
  return relative_residual(b, applied);
}

static void time_cg(const Job &job, QudaInvertParam quark, int sources) {
  read_cg_keys(job, quark);
  quark.num_src = quark.num_src_per_sub_partition = sources;
  auto b = noise_list(sources, quark, QUDA_DOUBLE_PRECISION, EVEN_SITES), x = b;
  const auto solve = [&] {
    if (sources == 1)
      invertQuda(x[0].data(), b[0].data(), &quark);
    else
      invertMultiSrcQuda(pointers(x).data(), pointers(b).data(), &quark);
  };
  job.print(time_solve(quark, solve, [&] {
    double largest = 0;
    for (int i = 0; i < sources; i++)
      largest = std::max(largest, normal_residual(quark, 0, x[i], b[i]));
    return largest;
  }));
}

template <int sources> static void clover_cg(const Job &job) {
  time_cg(job, clover_quark(storage_of(job), HEAVIER_KAPPA), sources);
}

template <auto quark> static void five_dimensional_cg(const Job &job) {
  time_cg(job, quark(storage_of(job), job.number("ls", 12)), 1);
}

Storage multishift_storage(const Job &job, int fallback_reals) {
  Storage storage = storage_of(job, fallback_reals);
  storage.inner = job.precision("refine", 16);
  return storage;
}

void solve_shifts(QudaInvertParam &quark, std::vector<ColorSpinorField> &x,
                  const ColorSpinorField &b) {
  std::fill_n(quark.tol_offset, quark.num_offset, quark.tol);
  invertMultiShiftQuda(pointers(x).data(), b.data(), &quark);
}

std::map<std::string, double> time_multishift(const Job &job, QudaInvertParam &quark,
                                              double scale) {
  read_cg_keys(job, quark);
  quark.use_sloppy_partial_accumulator = job.number("sloppy_sums", 1);
  quark.compute_true_res = 1; /* Without it QUDA refines nothing. */
  const std::vector<double> shifts = job.numbers("shifts");
  const int count = quark.num_offset = std::min<int>(shifts.size(), QUDA_MAX_MULTI_SHIFT);
  for (int i = 0; i < count; i++) {
    quark.offset[i] = scale * shifts[i];
    quark.tol_hq_offset[i] = 0;
  }
  ColorSpinorField b = noise(quark, QUDA_DOUBLE_PRECISION, EVEN_SITES);
  std::vector<ColorSpinorField> x(count, b);
  const auto solve = [&] { solve_shifts(quark, x, b); };
  return time_solve(quark, solve, [&] {
    double largest = 0;
    for (int i = 0; i < count; i++)
      largest = std::max(largest, normal_residual(quark, quark.offset[i], x[i], b));
    return largest;
  });
}

/* hmcd's Schur operator is M / 2 kappa. */
static void multishift(const Job &job) {
  QudaInvertParam quark = clover_quark(multishift_storage(job), HEAVIER_KAPPA);
  job.print(time_multishift(job, quark, 4 * quark.kappa * quark.kappa));
}

const Rows SOLVER_ROWS = {
    {"clover_cg", clover_cg<1>},
    {"clover_cg_of_8", clover_cg<8>},
    {"mobius_cg", five_dimensional_cg<mobius_quark>},
    {"eofa_cg", five_dimensional_cg<eofa_quark>},
    {"multishift", multishift},
};
