/* Adds the sums and maxima of a block's threads to a tally: as integers in each warp, then across
 * the warps in shared memory, then by one atomic operation for each digit that is not zero. */
#pragma once

#include "kernels/work.h"

/* A block may be smaller, by whole warps. */
enum { WARP_THREADS = 32, BLOCK_WARPS = 4, BLOCK_THREADS = BLOCK_WARPS * WARP_THREADS };
static const unsigned WHOLE_WARP = 0xffffffff;

/* Calls take(index, digit) in the first thread, for each kept place of the warp's sum that is in
 * use. */
template <typename taker>
static __device__ __forceinline__ void warp_sum(double term, struct places places, taker take) {
  /* Terms of like size touch three or four places in all. Zeros must not widen that range. */
  const struct digits digits = digits_of(term);
  const int first = __reduce_min_sync(WHOLE_WARP, term == 0 ? (int)SUM_DIGITS : digits.first);
  const int last = __reduce_max_sync(WHOLE_WARP, digits.first) + 2;
  for (int place = max(first, places.first); place <= last; place++) {
    const int i = place - digits.first;
    const int mine = i == 0   ? digits.value[0]
                     : i == 1 ? digits.value[1]
                     : i == 2 ? digits.value[2]
                              : 0;
    const int sum = __reduce_add_sync(WHOLE_WARP, mine);
    if (threadIdx.x % WARP_THREADS == 0)
      take(place_index(places, place), sum);
  }
}

/* Does that faster for the short places of a solver, of which thread i gets number i. It peels the
 * same digits off the term, from the warp's highest place down. */
static __device__ __forceinline__ int short_warp_sum(double term) {
  const int exponent = __reduce_max_sync(WHOLE_WARP, __double2hiint(term) & INT32_MAX) >> 20;
  const int top = (exponent + 51) / DIGIT_BITS, thread = threadIdx.x % WARP_THREADS;
  int index = top - FIRST_SHORT_PLACE, kept = 0;
  if (index >= SHORT_PLACES - 1 || index < 0)
    return index > 0 && thread == SHORT_PLACES - 1;
  double rest = term * __hiloint2double((1023 + 1074 - DIGIT_BITS * top) << 20, 0);
  do {
    const double digit = trunc(rest);
    const int sum = __reduce_add_sync(WHOLE_WARP, (int)digit);
    kept = thread == index ? sum : kept;
    rest = (rest - digit) * (1 << DIGIT_BITS);
  } while (--index >= 0 && __any_sync(WHOLE_WARP, rest != 0));
  return kept;
}

static __device__ __forceinline__ void add_digit(int64_t *total, long long digit) {
  if (digit)
    atomicAdd((unsigned long long *)total, (unsigned long long)digit);
}

/* This serves a block of one warp, or one whose warps work for different systems. */
template <int SUMS>
static __device__ __forceinline__ void warp_tally(int64_t *digits, struct places places, int wanted,
                                                  const struct work *w) {
  UNROLL
  for (int k = 0; k < SUMS; k++)
    if (k < wanted && places.count == SHORT_PLACES)
      add_digit(&digits[k * SHORT_PLACES + threadIdx.x % WARP_THREADS], short_warp_sum(w->sum[k]));
    else if (k < wanted)
      warp_sum(w->sum[k], places,
               [&](int index, int sum) { add_digit(&digits[k * places.count + index], sum); });
}

static __device__ __forceinline__ long long warp_max(double value) {
  const int64_t bits = magnitude_bits(value);
  const unsigned high = (unsigned)(bits >> 32), top = __reduce_max_sync(WHOLE_WARP, high);
  return (long long)top << 32 | __reduce_max_sync(WHOLE_WARP, high == top ? (unsigned)bits : 0U);
}

/* Every thread of the block must call this. With maxima, `digits` begins a whole tally. */
template <int SUMS, int MAXIMA, int MOST_WARPS = BLOCK_WARPS>
static __device__ __forceinline__ void block_tally(int64_t *digits, struct places places,
                                                   int wanted, const struct work *w) {
  if (MAXIMA == 0 && blockDim.x == WARP_THREADS)
    return warp_tally<SUMS>(digits, places, wanted, w);
  if constexpr (SUMS + MAXIMA > 0) {
    __shared__ int sums[SUMS ? SUMS : 1][MOST_WARPS][SUM_DIGITS];
    __shared__ long long maxima[MAX_MAXIMA][MOST_WARPS];
    const int thread = threadIdx.x, warp = thread / WARP_THREADS, warps = blockDim.x / WARP_THREADS;
    UNROLL
    for (int k = 0; k < SUMS; k++)
      if (k < wanted && places.count == SHORT_PLACES) {
        sums[k][warp][thread % WARP_THREADS] = short_warp_sum(w->sum[k]);
      } else if (k < wanted) {
        for (int index = thread % WARP_THREADS; index < places.count; index += WARP_THREADS)
          sums[k][warp][index] = 0;
        __syncwarp();
        /* The last place may be reached more than once, and only says whether it was. */
        warp_sum(w->sum[k], places, [&](int index, int sum) {
          if (sum)
            sums[k][warp][index] = sum;
        });
      }
    UNROLL
    for (int k = 0; k < MAXIMA; k++) {
      const long long largest = warp_max(w->max[k]);
      if (thread % WARP_THREADS == 0)
        maxima[k][warp] = largest;
    }
    __syncthreads();
    NO_UNROLL
    for (int k = warp; k < min(SUMS, wanted); k += warps)
      for (int index = thread % WARP_THREADS; index < places.count; index += WARP_THREADS) {
        long long digit = 0;
        EACH (from, MOST_WARPS)
          digit += from < warps ? sums[k][from][index] : 0;
        add_digit(&digits[k * places.count + index], digit);
      }
    if (thread < MAXIMA) {
      long long largest = 0;
      for (int from = 0; from < warps; from++)
        largest = max(largest, maxima[thread][from]);
      atomicMax((long long *)&((struct tally *)digits)->max[thread], largest);
    }
  }
}
