#include "core/model/fifth.h"

#include <stdlib.h>

/* Beyond this condition number an inverse has fewer than four good digits. */
static const double MAX_CONDITION = 1e12;

/* Beyond these, from slice to slice and from wall to wall, a tilt costs the heavy modes more than
 * the light ones gain. */
static const double LARGEST_TILT = 0.25, LARGEST_TOTAL_TILT = 2.5;

/* A recurrence may lose about one digit to a large mass or shift. */
static const double MOST_MAGNIFICATION = 8;

int fifth_wall(int ls, enum chirality chirality) {
  return chirality == PLUS ? ls - 1 : 0;
}

double fifth_reflected_omega(const struct mobius_params *mobius, enum chirality chirality, int s) {
  const double omega =
      pow(-mobius->c / mobius->b, chirality == PLUS ? s : mobius->ls - 1 - s) / mobius->b;
  return chirality == PLUS ? omega : -omega;
}

double fifth_wall_factor(const struct mobius_params *mobius, double mass) {
  return 1 + mass * pow(mobius->c / mobius->b, mobius->ls);
}

double fifth_delta_factor(const struct mobius_params *mobius, double m1, double m2) {
  return (mobius->b + mobius->c) * (m2 - m1) /
         (fifth_wall_factor(mobius, m1) * fifth_wall_factor(mobius, m2));
}

/* out = sum_j coefficient[j] L^j, for j < Ls. */
static void polynomial(const struct fifth_params *p, enum chirality chirality,
                       const double coefficient[MAX_LS], struct fifth_matrix *out) {
  const int ls = p->mobius.ls;
  for (int row = 0; row < ls; row++)
    for (int column = 0; column < ls; column++) {
      const int steps = chirality == PLUS ? row - column : column - row;
      out->e[row][column] = steps >= 0 ? coefficient[steps] : -p->mass * coefficient[steps + ls];
    }
}

/* B and the unshifted T are constant + slope L. */
struct linear {
  double constant, slope;
};

static struct linear plain_block(const struct mobius_params *mobius) {
  return (struct linear){(4 - mobius->m5) * mobius->b + 1, (4 - mobius->m5) * mobius->c - 1};
}

/* Since L^Ls = -m, the geometric series for the inverse closes after Ls terms. */
static void linear_inverse(const struct fifth_params *p, struct linear t, enum chirality chirality,
                           struct fifth_matrix *out) {
  const int ls = p->mobius.ls;
  const double scale = fmax(fabs(t.constant), fabs(t.slope));
  const double d = t.constant / scale, e = t.slope / scale;
  double coefficient[MAX_LS] = {0};
  for (int j = 0; j < ls; j++)
    coefficient[j] =
        pow(d, ls - 1 - j) * pow(-e, j) / (scale * (pow(d, ls) + p->mass * pow(e, ls)));
  polynomial(p, chirality, coefficient, out);
}

static bool is_shifted(const struct fifth_params *p, enum chirality chirality) {
  return p->shift.sigma != 0 && p->shift.chirality == chirality;
}

/* Returns u(s), the column that the shift adds to T. */
static double shift_entry(const struct fifth_params *p, int s) {
  const struct eofa_shift *shift = &p->shift;
  return shift->sigma * fifth_delta_factor(&p->mobius, shift->m1, shift->m2) *
         fifth_wall_factor(&p->mobius, p->mass) *
         fifth_reflected_omega(&p->mobius, shift->chirality, s);
}

static void block(const struct fifth_params *p, enum chirality chirality,
                  struct fifth_matrix *out) {
  const struct linear t = plain_block(&p->mobius);
  polynomial(p, chirality, (double[MAX_LS]){t.constant, t.slope}, out);
  for (int s = 0; s < p->mobius.ls && is_shifted(p, chirality); s++)
    out->e[s][fifth_wall(p->mobius.ls, chirality)] += shift_entry(p, s);
}

/* The shift enters by the Sherman-Morrison formula. */
static void inverse(const struct fifth_params *p, enum chirality chirality,
                    struct fifth_matrix *out) {
  linear_inverse(p, plain_block(&p->mobius), chirality, out);
  if (!is_shifted(p, chirality))
    return;
  const int ls = p->mobius.ls, wall = fifth_wall(ls, chirality);
  double solved[MAX_LS] = {0}, wall_row[MAX_LS] = {0};
  for (int column = 0; column < ls; column++) {
    const double u = shift_entry(p, column);
    wall_row[column] = out->e[wall][column];
    for (int row = 0; row < ls; row++)
      solved[row] += out->e[row][column] * u;
  }
  for (int row = 0; row < ls; row++)
    for (int column = 0; column < ls; column++)
      out->e[row][column] -= solved[row] * wall_row[column] / (1 + solved[wall]);
}

static void multiply(int ls, const struct fifth_matrix *left, const struct fifth_matrix *right,
                     struct fifth_matrix *out) {
  for (int row = 0; row < ls; row++)
    for (int column = 0; column < ls; column++) {
      out->e[row][column] = 0;
      for (int k = 0; k < ls; k++)
        out->e[row][column] += left->e[row][k] * right->e[k][column];
    }
}

static void untilted(const struct fifth_params *p, enum fifth_kind kind, enum chirality chirality,
                     struct fifth_matrix *out) {
  const int ls = p->mobius.ls;
  const double b_coefficients[MAX_LS] = {p->mobius.b, p->mobius.c};
  const struct linear linear_b = {p->mobius.b, p->mobius.c};
  struct fifth_matrix b, t;
  switch (kind) {
  case FIFTH_T:
    block(p, chirality, out);
    break;
  case FIFTH_T_INVERSE:
    inverse(p, chirality, out);
    break;
  case FIFTH_REFLECTED_B:
    polynomial(p, chirality, b_coefficients, &b);
    for (int row = 0; row < ls; row++)
      for (int column = 0; column < ls; column++)
        out->e[row][column] = (chirality == PLUS ? 1 : -1) * b.e[ls - 1 - row][column];
    break;
  case FIFTH_B_T_INVERSE:
    polynomial(p, chirality, b_coefficients, &b);
    inverse(p, chirality, &t);
    multiply(ls, &b, &t, out);
    break;
  case FIFTH_B_INVERSE:
    linear_inverse(p, linear_b, chirality, out);
    break;
  case FIFTH_T_B_INVERSE:
    block(p, chirality, &t);
    linear_inverse(p, linear_b, chirality, &b);
    multiply(ls, &t, &b, out);
    break;
  default:
    polynomial(p, chirality, kind == FIFTH_B ? b_coefficients : (double[MAX_LS]){1}, out);
  }
}

/* A shift adds about sigma (m2 - m1) to the mass of PLUS, or takes that from the mass of MINUS. */
double fifth_balancing_tilt(const struct fifth_params *p) {
  const double change = p->shift.sigma * (p->shift.m2 - p->shift.m1);
  const double minus_over_plus = p->shift.chirality == PLUS
                                     ? p->mass / fmax(p->mass + change, p->shift.m1)
                                     : (p->mass - change) / p->mass;
  return fmin(fmin(log(minus_over_plus) / 2, LARGEST_TOTAL_TILT) / (p->mobius.ls - 1),
              LARGEST_TILT);
}

double fifth_tilt_factor(int ls, double tilt, int s) {
  return exp(tilt * (s - (ls - 1) / 2.0));
}

void fifth_matrix(const struct fifth_params *p, enum fifth_kind kind, enum chirality chirality,
                  struct fifth_matrix *out) {
  untilted(p, kind, chirality, out);
  const int ls = p->mobius.ls;
  for (int row = 0; row < ls && p->tilt != 0; row++)
    for (int column = 0; column < ls; column++)
      out->e[row][column] *=
          fifth_tilt_factor(ls, p->tilt, column) /
          fifth_tilt_factor(ls, p->tilt, kind == FIFTH_REFLECTED_B ? ls - 1 - row : row);
}

/* Returns the operator whose inverse is a factor of that kind, which may be 1. */
static struct linear inverted_factor(const struct mobius_params *mobius, enum fifth_kind kind) {
  if (kind == FIFTH_T_INVERSE || kind == FIFTH_B_T_INVERSE)
    return plain_block(mobius);
  if (kind == FIFTH_B_INVERSE || kind == FIFTH_T_B_INVERSE)
    return (struct linear){mobius->b, mobius->c};
  return (struct linear){1, 0};
}

/* Every matrix is a geometric series in the open shift, plus a column times that series's last row.
 * A growing series would cancel against that term, so it is summed from the other wall instead. The
 * ratio is known, and the first and the last column give the rest. */
static void fit_recurrence(const struct fifth_params *p, enum fifth_kind kind,
                           enum chirality chirality, struct fifth_recurrence *r) {
  const int ls = p->mobius.ls;
  struct fifth_matrix m;
  fifth_matrix(p, kind, chirality, &m);
  struct linear inverted = inverted_factor(&p->mobius, kind);
  inverted.slope *= exp(chirality == PLUS ? -p->tilt : p->tilt);
  const bool grows = fabs(inverted.slope) > fabs(inverted.constant);
  *r = (struct fifth_recurrence){.ratio = grows ? -inverted.constant / inverted.slope
                                                : -inverted.slope / inverted.constant,
                                 .step = (chirality == MINUS) != grows ? -1 : 1};
  const int first = r->step < 0 ? ls - 1 : 0, last = ls - 1 - first;
  const int second = first + r->step;
  double first_column[MAX_LS] = {0};
  for (int s = 0; s < ls; s++) {
    const double *row = m.e[kind == FIFTH_REFLECTED_B ? ls - 1 - s : s];
    first_column[s] = row[first];
    r->column[s] = row[last];
    r->row[s] = pow(r->ratio, abs(last - s));
  }
  r->own = first_column[first] - r->column[first] * r->row[first];
  r->column[last] -= r->own;
  r->earlier = first_column[second] - r->column[second] * r->row[first];
}

void fifth_recurrences(const struct fifth_params *p, enum fifth_kind kind, enum chirality chirality,
                       struct fifth_recurrence out[2]) {
  struct fifth_recurrence *plain = &out[0], *adjoint = &out[1];
  fit_recurrence(p, kind, chirality, plain);
  *adjoint = *plain;
  /* The adjoint of R X is R (R X^+ R), whose recurrence runs the same way as that of X. */
  const bool reflected = kind == FIFTH_REFLECTED_B;
  adjoint->step = reflected ? plain->step : -plain->step;
  for (int s = 0, ls = p->mobius.ls; s < ls; s++) {
    adjoint->column[s] = plain->row[reflected ? ls - 1 - s : s];
    adjoint->row[s] = plain->column[reflected ? ls - 1 - s : s];
  }
}

bool fifth_is_lopsided(const struct fifth_params *p) {
  const struct linear t = plain_block(&p->mobius);
  double largest = p->mass;
  for (int s = 0; s < p->mobius.ls && p->shift.sigma != 0; s++)
    largest = fmax(largest, fabs(shift_entry(p, s)) / (fabs(t.constant) + fabs(t.slope)));
  return largest > MOST_MAGNIFICATION;
}

/* Returns the root mean square of the singular values. */
static double size_of(const struct fifth_params *p, enum fifth_kind kind,
                      enum chirality chirality) {
  struct fifth_matrix m;
  untilted(p, kind, chirality, &m);
  double sum = 0;
  for (int row = 0; row < p->mobius.ls; row++)
    for (int column = 0; column < p->mobius.ls; column++)
      sum += m.e[row][column] * m.e[row][column];
  return sqrt(sum / p->mobius.ls);
}

enum status fifth_check(const struct fifth_params *params, struct error *error) {
  const struct mobius_params *mobius = &params->mobius;
  for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++) {
    /* The size counts as at least 1, since all of T may be left over from a cancellation. */
    const double size = fmax(1, size_of(params, FIFTH_T, chirality));
    if (size * size_of(params, FIFTH_T_INVERSE, chirality) < MAX_CONDITION)
      continue;
    error_set(error, STATUS_INPUT,
              "the fifth-dimension block is singular for ls %d, m5 %.12g, b %.12g, c %.12g and "
              "mass %.12g",
              mobius->ls, mobius->m5, mobius->b, mobius->c, params->mass);
    return is_shifted(params, chirality)
               ? error_prefix(error, STATUS_INPUT, "shift %.12g", params->shift.sigma)
               : STATUS_INPUT;
  }
  return STATUS_OK;
}
