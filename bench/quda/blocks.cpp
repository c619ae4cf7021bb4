/* Times the updates of lists of eight spinors. */
#include "fields.h"

using namespace quda;

constexpr int LIST = 8;

static std::vector<ColorSpinorField> spinors(const Job &job, int count) {
  const Storage storage = storage_of(job);
  return noise_list(count, wilson_quark(storage), storage.sloppy, EVEN_SITES);
}

/* The coefficients are below 1 in modulus, so that repeated updates stay finite. */
static void caxpy(const Job &job) {
  auto x = spinors(job, LIST), y = spinors(job, LIST);
  const std::vector<Complex> a(LIST * LIST, {0.3, -0.4});
  time_kernel(job, [&] { blas::block::caxpy(a, x, y); });
}

static void axpy_bzpcx(const Job &job) {
  auto x = spinors(job, LIST), y = spinors(job, LIST), z = spinors(job, 1);
  const std::vector<double> a(LIST, 0.3), b(LIST, -0.4), c(LIST, 0.5);
  time_kernel(job, [&] { blas::block::axpyBzpcx(a, x, y, b, z[0], c); });
}

static void caxpy_bxpz(const Job &job) {
  auto x = spinors(job, LIST), y = spinors(job, 2);
  const std::vector<Complex> a(LIST, {0.3, -0.4}), b(LIST, {-0.2, 0.1});
  time_kernel(job, [&] { blas::block::caxpyBxpz(a, x, y[0], b, y[1]); });
}

const Rows BLOCK_ROWS = {
    {"caxpy_8x8", caxpy},
    {"axpy_bzpcx_8", axpy_bzpcx},
    {"caxpy_bxpz_8", caxpy_bxpz},
};
