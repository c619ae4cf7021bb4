/* A tally holds sums and maxima whose bits do not depend on the order of their terms.
 *
 * A double is cut into three digits on a fixed grid of exponents that spans all doubles. Digits are
 * added as integers, which is exact, so threads, blocks and ranks may add in any order. */
#pragma once

#include "kernels/portable.h"

enum {
  DIGIT_BITS = 26, /* the digits of a warp add up within 32 bits */
  FINITE_DIGITS = 81,
  /* Three more places count the terms that are not finite. */
  PLUS_INFINITIES = FINITE_DIGITS,
  MINUS_INFINITIES,
  NOT_NUMBERS,
  SUM_DIGITS,
  MAX_SUMS = 4,
  MAX_MAXIMA = 2,
  SYSTEM_SUMS = 5, /* of one system of a batch, which may come from several kernels */
};

struct tally {
  int64_t sum[MAX_SUMS][SUM_DIGITS];
  int64_t max[MAX_MAXIMA]; /* as magnitude_bits() */
};

/* A sum may keep only some consecutive places. Lower digits are dropped, which is as independent of
 * the order as the rest. Higher ones go into the last place, and make the sum NaN. */
struct places {
  int first, count;
};

/* Solvers in 16 and 32 bits scale their vectors to a norm near 1, so their sums need only the
 * places from 2^-216 to 2^122. */
enum { FIRST_SHORT_PLACE = 33, SHORT_PLACES = 14 };

INLINE struct places all_places(void) {
  const struct places places = {0, SUM_DIGITS};
  return places;
}

INLINE struct places places_for(enum precision precision) {
  const struct places few = {FIRST_SHORT_PLACE, SHORT_PLACES};
  return precision == PRECISION_64 ? all_places() : few;
}

/* Returns where a place is kept, or a negative number if it is dropped. */
INLINE int place_index(struct places places, int place) {
  return place - places.first < places.count ? place - places.first : places.count - 1;
}

struct digits {
  int first;
  int32_t value[3];
};

INLINE struct digits digits_of(double term) {
  const uint64_t bits = bits_of(term), hidden_bit = (uint64_t)1 << 52;
  const int exponent = (int)(bits >> 52) & 0x7ff;
  const int32_t sign = bits >> 63 ? -1 : 1;
  const uint64_t fraction = bits & (hidden_bit - 1);
  if (exponent == 0x7ff) {
    const struct digits counts = {PLUS_INFINITIES,
                                  {!fraction && sign > 0, !fraction && sign < 0, fraction != 0}};
    return counts;
  }
  /* |term| = mantissa * 2^(position - 1074) */
  const uint64_t mantissa = exponent ? fraction | hidden_bit : fraction;
  const int position = exponent ? exponent - 1 : 0;
  const int shift = position % DIGIT_BITS;
  const uint64_t mask = ((uint64_t)1 << DIGIT_BITS) - 1;
  const struct digits digits = {position / DIGIT_BITS,
                                {sign * (int32_t)(mantissa << shift & mask),
                                 sign * (int32_t)(mantissa >> (DIGIT_BITS - shift) & mask),
                                 sign * (int32_t)(mantissa >> (2 * DIGIT_BITS - shift))}};
  return digits;
}

INLINE void sum_add(int64_t sum[SUM_DIGITS], double term) {
  const struct digits digits = digits_of(term);
  EACH (i, 3)
    sum[digits.first + i] += digits.value[i];
}

/* These integers are ordered as |value|, with NaN above infinity. */
INLINE int64_t magnitude_bits(double value) {
  return (int64_t)(bits_of(value) & INT64_MAX);
}

INLINE double magnitude_value(int64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Few places of a sum are in use, so add_places() skips whole groups of them. */
enum { GROUP_PLACES = 6, PLACE_GROUPS = SUM_DIGITS / GROUP_PLACES };

INLINE unsigned groups_in_use(const int64_t sum[SUM_DIGITS]) {
  unsigned used = 0;
  EACH (group, PLACE_GROUPS) {
    int64_t any = 0;
    EACH (i, GROUP_PLACES)
      any |= sum[group * GROUP_PLACES + i];
    used |= any ? 1U << group : 0;
  }
  return used;
}

/* Returns the value of a unit in that place, which is infinite or NaN in the last three. */
INLINE double place_weight(int place) {
  const int exponent = DIGIT_BITS * place - 1074;
  if (place >= FINITE_DIGITS)
    return place == PLUS_INFINITIES ? INFINITY : place == MINUS_INFINITIES ? -INFINITY : NAN;
  return magnitude_value(exponent > -1023 ? (int64_t)(exponent + 1023) << 52
                                          : (int64_t)1 << DIGIT_BITS * place);
}

/* Rounds a sum to a double. It adds from the highest place down, so that terms cancel before
 * anything is rounded. It clears `taken`, which is `sum` or NULL. */
INLINE double add_places(const int64_t sum[SUM_DIGITS], int64_t *taken) {
  const unsigned used = groups_in_use(sum);
  double total = 0;
  NO_UNROLL
  for (int group = PLACE_GROUPS - 1; group >= 0; group--) {
    if (!(used >> group & 1))
      continue;
    EACH (i, GROUP_PLACES) {
      const int place = (group + 1) * GROUP_PLACES - 1 - i;
      total = sum[place] ? fma((double)sum[place], place_weight(place), total) : total;
      if (taken)
        taken[place] = 0;
    }
  }
  return total;
}

INLINE double sum_value(const int64_t sum[SUM_DIGITS]) {
  return add_places(sum, NULL);
}

/* Returns the value of a sum, and resets the sum to zero. */
INLINE double sum_take(int64_t sum[SUM_DIGITS]) {
  return add_places(sum, sum);
}

INLINE double short_sum_take(int64_t sum[SHORT_PLACES]) {
  double total = sum[SHORT_PLACES - 1] ? NAN : 0;
  UNROLL
  for (int i = SHORT_PLACES - 2; i >= 0; i--)
    total = fma((double)sum[i], place_weight(FIRST_SHORT_PLACE + i), total);
  EACH (i, SHORT_PLACES)
    sum[i] = 0;
  return total;
}

/* Gives a system's sums, which lie one after the other in the places of a precision, and resets
 * them. */
INLINE void sums_take(int64_t *digits, enum precision precision, double sums[SYSTEM_SUMS]) {
  if (precision == PRECISION_64) {
    NO_UNROLL
    for (int k = 0; k < SYSTEM_SUMS; k++, digits += SUM_DIGITS) {
      const double sum = sum_take(digits);
      EACH (i, SYSTEM_SUMS) /* keeps `sums` in registers */
        sums[i] = i == k ? sum : sums[i];
    }
    return;
  }
  EACH (k, SYSTEM_SUMS)
    sums[k] = short_sum_take(digits + (ptrdiff_t)k * SHORT_PLACES);
}

/* Hashes are added as four sums of 16 bits each, which doubles hold exactly. */
INLINE void hash_to_sums(uint64_t hash, double sums[4]) {
  EACH (piece, 4)
    sums[piece] = (double)(hash >> 16 * piece & 0xffff);
}

INLINE uint64_t hash_of_sums(const double sums[4]) {
  uint64_t hash = 0;
  for (int piece = 0; piece < 4 && isfinite(sums[piece]); piece++)
    hash += (uint64_t)sums[piece] << 16 * piece;
  return hash;
}
