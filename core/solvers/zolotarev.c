/* On [eps, 1] the approximation of degree n is A prod_l (x + a_{2l-1}) / (x + a_{2l}), with
 * a_r = cs^2(r K / (2n + 1)) for the Jacobi function cs = cn / sn of modulus sqrt(1 - eps). */
#include "core/solvers/zolotarev.h"

#include "comm/comm.h"

#include <float.h>
#include <math.h>

enum { LANDEN_STEPS = 16 }; /* enough for any eps that a double can hold */

/* By the arithmetic-geometric mean and descending Landen steps. */
long double jacobi_cs(long double eps, long double fraction) {
  long double a = 1, b = sqrtl(eps), modulus[LANDEN_STEPS], complement[LANDEN_STEPS];
  for (int i = 0; i < LANDEN_STEPS; i++) {
    const long double mean = (a + b) / 2;
    modulus[i] = (a - b) / (a + b);
    b = sqrtl(a * b);
    a = mean;
    complement[i] = b / a;
  }
  long double amplitude = ldexpl(M_PI_2l * fraction, LANDEN_STEPS);
  for (int i = LANDEN_STEPS - 1; i >= 0; i--) {
    /* The atan2 is asin(modulus sine), without the digits that asin would lose near 1. */
    const long double sine = sinl(amplitude);
    amplitude =
        (amplitude + atan2l(modulus[i] * sine, hypotl(cosl(amplitude), complement[i] * sine))) / 2;
  }
  return 1 / tanl(amplitude);
}

struct factors {
  int degree;
  long double zero[MAX_POLES], pole[MAX_POLES]; /* as a_{2l-1} and a_{2l} */
};

static void factorise(long double eps, int degree, struct factors *f) {
  f->degree = degree;
  /* Near K, where cs vanishes, cs(K - u) cs(u) = sqrt(eps) is the more accurate way. */
  for (int r = 1; r <= degree; r++) {
    const long double cs = jacobi_cs(eps, (long double)r / (2 * degree + 1));
    (r % 2 ? f->zero : f->pole)[(r - 1) / 2] = cs * cs;
    (r % 2 ? f->pole : f->zero)[(2 * degree - r) / 2] = eps / (cs * cs);
  }
}

/* Returns the product at x, without A and without the pole `omitted`. */
static long double product_at(const struct factors *f, long double x, int omitted) {
  long double product = 1;
  for (int l = 0; l < f->degree; l++)
    product *= (x + f->zero[l]) / (l == omitted ? 1 : x + f->pole[l]);
  return product;
}

/* Returns the error, with more digits than the rational keeps of it. */
static long double approximate_with(int degree, double low, double high,
                                    struct rational *rational) {
  const long double eps = (long double)low / high, root = sqrtl(high);
  struct factors f;
  factorise(eps, degree, &f);
  /* The error is extreme at both ends, with opposite signs. */
  const long double bottom = sqrtl(eps) * product_at(&f, eps, -1), top = product_at(&f, 1, -1);
  const long double scale = 2 / (top + bottom), reached = fabsl(scale * top - 1);
  *rational = (struct rational){degree, (double)(scale / root), .error = (double)reached};
  for (int l = 0; l < degree; l++) {
    rational->zero[l] = (double)(high * f.zero[l]);
    rational->pole[l] = (double)(high * f.pole[l]);
    rational->residue[l] = (double)(root * scale * product_at(&f, -f.pole[l], l));
  }
  return reached;
}

static enum status approximate(double low, double high, double tolerance, struct rational *rational,
                               struct error *error) {
  for (int degree = 1; degree <= MAX_POLES; degree++)
    if (approximate_with(degree, low, high, rational) <= fmax(tolerance, DBL_EPSILON))
      return STATUS_OK;
  return error_set(error, STATUS_NUMERICAL,
                   "%d poles cannot approximate x^-1/2 from %.3g to %.3g within %.3g", MAX_POLES,
                   low, high, tolerance);
}

enum status zolotarev(double low, double high, double tolerance, struct rational *rational,
                      struct error *error) {
  TRY(ON_RANK_0(approximate(low, high, tolerance, rational, error), error));
  comm_broadcast(rational, sizeof *rational);
  return STATUS_OK;
}

void zolotarev_of_degree(const struct rational_params *params, struct rational *rational) {
  const double *range = params->range;
  approximate_with(params->degree, range[0] * range[0], range[1] * range[1], rational);
  comm_broadcast(rational, sizeof *rational);
}
