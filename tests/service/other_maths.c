/* Preloaded into a rank of hmcd, this plays a host with another maths library. Real libraries
 * differ in the last bit, which seldom shows. This one is grossly wrong, so that any use shows.
 * Only what the CPU's site functions call stays right: sin(), cos(), and most of log(). */
#include <dlfcn.h>
#include <math.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static const double WRONG = 0.3;

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define SPOIL_1(type, name)                                                                        \
  type name(type x) {                                                                              \
    return WRONG * REAL(name)(x);                                                                  \
  }
#define SPOIL_2(type, name)                                                                        \
  type name(type x, type y) {                                                                      \
    return WRONG * REAL(name)(x, y);                                                               \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

SPOIL_1(double, acosh)
SPOIL_1(double, erfc)
SPOIL_1(double, exp)
SPOIL_1(double, exp2)
SPOIL_1(double, expm1)
SPOIL_1(double, log10)
SPOIL_1(double, log2)
SPOIL_1(double, tanh)
SPOIL_1(long double, cosl)
SPOIL_1(long double, sinl)
SPOIL_1(long double, tanl)
SPOIL_2(double, hypot)
SPOIL_2(double, pow)
SPOIL_2(long double, atan2l)
SPOIL_2(long double, hypotl)

/* The noise takes logarithms below this range, and the clover determinant above it. */
double log(double x) {
  return (x > 1 && x < 1000 ? WRONG : 1) * REAL(log)(x);
}

void sincosl(long double x, long double *sine, long double *cosine) {
  REAL(sincosl)(WRONG * x, sine, cosine);
}

/* LAPACK fails outright. The caller removes the arguments, so one function serves for all. */
static int fail(void) {
  return 1;
}
#define FAIL(name) int name(void) __attribute__((alias("fail")));

FAIL(LAPACKE_dpotrf)
FAIL(LAPACKE_dpotrs)
FAIL(LAPACKE_dstevx)
FAIL(LAPACKE_zheev)
FAIL(LAPACKE_zhegv)
