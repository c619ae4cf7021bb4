/* Adds the sums and maxima of a block's threads to a tally: as integers in each warp, then across
 * the warps in shared memory, then by one atomic operation for each digit that is not zero. */
#pragma once

#include "kernels/work.h"

/* A block may be smaller, by whole warps. */
enum { WARP_THREADS = 32, BLOCK_WARPS = 4, BLOCK_THREADS = BLOCK_WARPS * WARP_THREADS };
static const unsigned WHOLE_WARP = 0xffffffff;

/* Calls take(place, digit) in the first thread, for each place of the warp's sum that is in use. */
template <typename taker> static __device__ __forceinline__ void warp_sum(double term, taker take) {
  /* Terms of like size touch three or four places in all. Zeros must not widen that range. */
  const struct digits digits = digits_of(term);
  const int first = __reduce_min_sync(WHOLE_WARP, term == 0 ? (int)SUM_DIGITS : digits.first);
  const int last = __reduce_max_sync(WHOLE_WARP, digits.first) + 2;
  for (int place = first; place <= last; place++) {
    const int i = place - digits.first;
    const int mine = i == 0   ? digits.value[0]
                     : i == 1 ? digits.value[1]
                     : i == 2 ? digits.value[2]
                              : 0;
    const int sum = __reduce_add_sync(WHOLE_WARP, mine);
    if (threadIdx.x % WARP_THREADS == 0)
      take(place, sum);
  }
}

static __device__ __forceinline__ void add_digit(int64_t *digits, struct places places, int k,
                                                 int place, long long digit) {
  const int index = place_index(places, place);
  if (digit && index >= 0)
    atomicAdd((unsigned long long *)&digits[k * places.count + index], (unsigned long long)digit);
}

/* This serves a block whose warps work for different systems. */
template <int SUMS>
static __device__ __forceinline__ void warp_tally(int64_t *digits, struct places places, int wanted,
                                                  const struct work *w) {
  UNROLL
  for (int k = 0; k < SUMS; k++)
    if (k < wanted)
      warp_sum(w->sum[k], [&](int place, int sum) { add_digit(digits, places, k, place, sum); });
}

static __device__ __forceinline__ long long warp_max(double value) {
  const int64_t bits = magnitude_bits(value);
  const unsigned high = (unsigned)(bits >> 32), top = __reduce_max_sync(WHOLE_WARP, high);
  return (long long)top << 32 | __reduce_max_sync(WHOLE_WARP, high == top ? (unsigned)bits : 0U);
}

/* Every thread of the block must call this. With maxima, `digits` begins a whole tally. */
template <int SUMS, int MAXIMA>
static __device__ __forceinline__ void block_tally(int64_t *digits, struct places places,
                                                   int wanted, const struct work *w) {
  if constexpr (SUMS + MAXIMA > 0) {
    __shared__ int sums[SUMS ? SUMS : 1][BLOCK_WARPS][SUM_DIGITS];
    __shared__ long long maxima[MAX_MAXIMA][BLOCK_WARPS];
    const int thread = threadIdx.x, warp = thread / WARP_THREADS, warps = blockDim.x / WARP_THREADS;
    UNROLL
    for (int k = 0; k < SUMS; k++)
      if (k < wanted) {
        for (int place = thread % WARP_THREADS; place < SUM_DIGITS; place += WARP_THREADS)
          sums[k][warp][place] = 0;
        __syncwarp();
        warp_sum(w->sum[k], [&](int place, int sum) { sums[k][warp][place] = sum; });
      }
    UNROLL
    for (int k = 0; k < MAXIMA; k++) {
      const long long largest = warp_max(w->max[k]);
      if (thread % WARP_THREADS == 0)
        maxima[k][warp] = largest;
    }
    __syncthreads();
    NO_UNROLL
    for (int i = thread; i < min(SUMS, wanted) * SUM_DIGITS; i += blockDim.x) {
      const int k = SUMS > 1 ? i / SUM_DIGITS : 0, place = i - k * SUM_DIGITS;
      long long digit = 0;
      EACH (from, BLOCK_WARPS)
        digit += from < warps ? sums[k][from][place] : 0;
      add_digit(digits, places, k, place, digit);
    }
    if (thread < MAXIMA) {
      long long largest = 0;
      for (int from = 0; from < warps; from++)
        largest = max(largest, maxima[thread][from]);
      atomicMax((long long *)&((struct tally *)digits)->max[thread], largest);
    }
  }
}
