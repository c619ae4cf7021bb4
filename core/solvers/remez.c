/* The best rational of degree n has an error with 2n + 2 equal peaks of alternating sign. Remez's
 * algorithm levels the error on that many points, and exchanges them for the peaks that result.
 * No rational of the degree has an error below the level, so one step rules out a low degree. */
#include "core/solvers/remez.h"

#include "comm/comm.h"
#include "core/solvers/remez_fit.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_POINTS = 2 * MAX_POLES + 2,
  SAMPLES = 4,       /* of the error, from one point to the next; a power of 2 */
  PEAK_HALVINGS = 8, /* of the samples' spacing, which give a peak's height to 1e-5 */
  MAX_EXCHANGES = 30,
  SPARE_DEGREES = 3, /* are tried if one meets the tolerance, but with useless poles */
};

/* The exchanges end when the highest peak exceeds the level by less than this fraction. */
static const double PEAK_EXCESS = 1e-4;

struct problem {
  struct power_product f; /* with distinct, ascending shifts, and no power 0 */
  double low, high, tolerance;
};

struct peak {
  double x, error;
};

static int by_shift(const void *a, const void *b) {
  const struct power_factor *p = a, *q = b;
  return p->shift != q->shift ? (p->shift > q->shift) - (p->shift < q->shift)
                              : (p->power > q->power) - (p->power < q->power);
}

static struct power_product merged(struct power_product f) {
  qsort(f.factor, f.count, sizeof *f.factor, by_shift);
  struct power_product out = {0};
  for (int i = 0; i < f.count; i++) {
    if (i + 1 < f.count && f.factor[i + 1].shift == f.factor[i].shift)
      f.factor[i + 1].power += f.factor[i].power;
    else if (f.factor[i].power != 0)
      out.factor[out.count++] = f.factor[i];
  }
  return out;
}

static double total_power(const struct power_product *f) {
  double total = 0;
  for (int i = 0; i < f->count; i++)
    total += f->factor[i].power;
  return total;
}

static bool is_rational(const struct power_product *f) {
  for (int i = 0; i < f->count; i++)
    if (f->factor[i].power != rint(f->factor[i].power))
      return false;
  return true;
}

static enum status exact_fractions(const struct power_product *f, struct rational *r,
                                   struct error *error) {
  if (total_power(f) > 0)
    return error_set(error, STATUS_NUMERICAL,
                     "a rational function that grows as x^%g has no partial fractions",
                     total_power(f));
  for (int i = 0; i < f->count; i++)
    if (f->factor[i].power < -1)
      return error_set(error, STATUS_NUMERICAL, "there is a multiple pole");
  *r = (struct rational){.constant = total_power(f) == 0};
  for (int i = f->count - 1; i >= 0; i--) {
    const struct power_factor pole = f->factor[i];
    if (pole.power > 0)
      continue;
    long double residue = 1;
    for (int j = 0; j < f->count; j++) {
      const long double distance = (long double)f->factor[j].shift - pole.shift;
      if (j != i && f->factor[j].power < 0)
        residue /= distance;
      for (int k = 0; k < f->factor[j].power; k++)
        residue *= distance;
    }
    r->pole[r->degree] = pole.shift;
    r->residue[r->degree++] = (double)residue;
  }
  for (int i = f->count - 1, l = 0; i >= 0; i--)
    for (int k = 0; k < f->factor[i].power; k++)
      r->zero[l++] = f->factor[i].shift;
  for (int l = 0; l < r->degree && r->constant == 0; l++)
    r->zero[l] = NAN;
  return STATUS_OK;
}

/* The cut of f runs from its least shift to its greatest if the powers cancel, and else to
 * infinity. A Moebius map takes it to the cut of x^-1/2, whose peaks Zolotarev found. */
static void first_points(const struct problem *p, int degree, double *points) {
  const double least = p->f.factor[0].shift, greatest = p->f.factor[p->f.count - 1].shift;
  const bool cancels = fabs(total_power(&p->f)) < MAX_FACTORS * DBL_EPSILON && p->f.count > 1;
  const double squeeze = cancels ? (p->low + greatest) / (p->high + greatest) : 1;
  const double eps = fmin((p->low + least) / (p->high + least) / squeeze, 1);
  const int last = 2 * degree + 1;
  points[0] = p->low;
  for (int k = 1; k < last; k++) {
    const double cs = (double)jacobi_cs(eps, (long double)(last - k) / last);
    const double odds = squeeze * cs * cs;
    points[k] = p->low + (p->high - p->low) * odds / (1 + odds);
  }
  points[last] = p->high;
}

/* Returns the point at the geometric mean of two distances to the cut. */
static double middle(const struct problem *p, double from, double to) {
  const double least = p->f.factor[0].shift;
  return from + (to - from) / (1 + sqrt((to + least) / (from + least)));
}

/* Climbs from a sample to the peak between its neighbours. */
static struct peak climb(const struct problem *p, struct remez_fit *fit, double left,
                         struct peak peak, double right) {
  const double sign = copysign(1, peak.error);
  for (int i = 0; i < PEAK_HALVINGS; i++) {
    const double below = middle(p, left, peak.x), above = middle(p, peak.x, right);
    double error;
    if (sign * (error = remez_fit_error(fit, below)) > sign * peak.error) {
      right = peak.x;
      peak = (struct peak){below, error};
    } else if (sign * (error = remez_fit_error(fit, above)) > sign * peak.error) {
      left = peak.x;
      peak = (struct peak){above, error};
    } else {
      left = below;
      right = above;
    }
  }
  return peak;
}

/* Gives the highest peak of each stretch on which the error has one sign, and returns how many. */
static int find_peaks(const struct problem *p, struct remez_fit *fit, const double *points,
                      int count, struct peak *peaks) {
  struct peak samples[SAMPLES * (MAX_POINTS + 2)];
  const int last = SAMPLES * (count - 1);
  for (int i = 0; i <= last; i += SAMPLES)
    samples[i].x = points[i / SAMPLES];
  for (int step = SAMPLES / 2; step > 0; step /= 2)
    for (int i = step; i < last; i += 2 * step)
      samples[i].x = middle(p, samples[i - step].x, samples[i + step].x);
  for (int i = 0; i <= last; i++)
    samples[i].error = remez_fit_error(fit, samples[i].x);
  int found = 0;
  for (int i = 0; i <= last; i++) {
    const struct peak left = samples[i > 0 ? i - 1 : i], right = samples[i < last ? i + 1 : i];
    const double sign = copysign(1, samples[i].error), height = fabs(samples[i].error);
    if (sign * left.error > height || sign * right.error > height)
      continue;
    const struct peak peak = climb(p, fit, left.x, samples[i], right.x);
    if (found == 0 || sign * peaks[found - 1].error < 0)
      peaks[found++] = peak;
    else if (fabs(peak.error) > fabs(peaks[found - 1].error))
      peaks[found - 1] = peak;
  }
  return found;
}

/* Moves the points to peaks of alternating sign, and returns the highest. */
static double exchange(const struct problem *p, struct remez_fit *fit, double *points, int count) {
  /* The points need not include the ends of the range, which the search must. */
  double knots[MAX_POINTS + 2] = {p->low};
  int knot_count = 1;
  for (int k = 0; k < count; k++)
    if (points[k] > p->low && points[k] < p->high)
      knots[knot_count++] = points[k];
  knots[knot_count++] = p->high;

  struct peak all[SAMPLES * (MAX_POINTS + 2)], *peaks = all;
  int found = find_peaks(p, fit, knots, knot_count, peaks);
  if (found < count)
    return NAN;
  for (; found > count; found--)
    peaks += fabs(peaks[0].error) < fabs(peaks[found - 1].error);
  double highest = 0;
  for (int k = 0; k < count; k++) {
    points[k] = peaks[k].x;
    highest = fmax(highest, fabs(peaks[k].error));
  }
  return highest;
}

/* Returns the least error of the degree, or infinity if it cannot meet the tolerance. */
static double best_error(const struct problem *p, struct remez_fit *fit, int degree) {
  double points[MAX_POINTS], level;
  first_points(p, degree, points);
  for (int i = 0; i < MAX_EXCHANGES; i++) {
    if (!remez_fit_level(fit, degree, points, &level) || level > p->tolerance)
      break;
    const double highest = exchange(p, fit, points, 2 * degree + 2);
    if (isnan(highest))
      break;
    if (highest <= level * (1 + PEAK_EXCESS))
      return highest;
  }
  return INFINITY;
}

static enum status least_degree(const struct problem *p, struct remez_fit *fit,
                                struct rational *rational, struct error *error) {
  int useless = 0;
  for (int degree = 0; degree <= MAX_POLES && useless <= SPARE_DEGREES; degree++) {
    const double reached = best_error(p, fit, degree);
    if (reached <= p->tolerance && remez_fit_fractions(fit, rational)) {
      rational->error = reached;
      return STATUS_OK;
    }
    useless += useless > 0 || reached <= p->tolerance;
  }
  if (useless > 0)
    return error_set(error, STATUS_NUMERICAL, "the poles are complex or not positive");
  return error_set(error, STATUS_NUMERICAL, "no fit was found with up to %d poles", MAX_POLES);
}

static enum status check(const struct problem *p, struct error *error) {
  if (!(p->low >= 0 && p->low < p->high && isfinite(p->high)))
    return error_set(error, STATUS_INPUT, "the range must ascend from 0 or more");
  for (int i = 0; i < p->f.count; i++) {
    const struct power_factor factor = p->f.factor[i];
    if (!(factor.shift >= 0 && isfinite(factor.shift) && isfinite(factor.power)))
      return error_set(error, STATUS_INPUT, "a shift is negative, or a number is not finite");
    if (p->low + factor.shift == 0)
      return error_set(error, STATUS_INPUT, "a factor vanishes within the range");
  }
  return STATUS_OK;
}

static enum status solve(struct problem p, struct rational *rational, struct error *error) {
  TRY(check(&p, error));
  p.f = merged(p.f);
  if (is_rational(&p.f))
    return exact_fractions(&p.f, rational, error);
  struct remez_fit *fit = remez_fit_create(&p.f);
  if (!fit)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  const enum status status = least_degree(&p, fit, rational, error);
  remez_fit_destroy(fit);
  return status;
}

static enum status solve_or_explain(struct problem p, struct rational *rational,
                                    struct error *error) {
  const enum status status = solve(p, rational, error);
  char formula[sizeof error->message / 2] = "";
  for (int i = 0; i < p.f.count; i++) {
    const size_t used = strlen(formula);
    snprintf(formula + used, sizeof formula - used, "(x + %g)^%g ", p.f.factor[i].shift,
             p.f.factor[i].power);
  }
  return error_prefix(error, status, "cannot approximate %sfrom %.3g to %.3g within %.3g", formula,
                      p.low, p.high, p.tolerance);
}

enum status remez(const struct power_product *f, double low, double high, double tolerance,
                  struct rational *rational, struct error *error) {
  const struct problem p = {*f, low, high, fmax(tolerance, DBL_EPSILON)};
  TRY(ON_RANK_0(solve_or_explain(p, rational, error), error));
  comm_broadcast(rational, sizeof *rational);
  return STATUS_OK;
}
