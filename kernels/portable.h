/* These definitions let one source compile as C for the CPU and as CUDA for the GPU. */
#pragma once

#include <math.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Small arrays stay in registers only if every index is a constant, hence the forced inlining and
 * the unrolled loops. */
#ifdef __CUDACC__
#define INLINE static __attribute__((unused)) __host__ __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline, unused))
#endif

#if defined(__CUDA_ARCH__)
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#define NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__)
#define UNROLL
#define UNROLL_BY_4
#define NO_UNROLL
#else
#define UNROLL _Pragma("GCC unroll 128")
#define UNROLL_BY_4
#define NO_UNROLL _Pragma("GCC unroll 1")
#endif

/* An unrolled loop from 0 to count - 1. */
// NOLINTBEGIN(bugprone-macro-parentheses): the index is being declared
#define EACH(index, count)                                                                         \
  UNROLL                                                                                           \
  for (int index = 0; (index) < (count); (index)++)
// NOLINTEND(bugprone-macro-parentheses)

/* Only solvers use PRECISION_16, which stores numbers in fixed point and computes in 32 bits. */
enum precision { PRECISION_64, PRECISION_32, PRECISION_16, PRECISION_COUNT };

/* Returns the precision in which kernels compute on fields that are stored in this one. */
INLINE enum precision real_precision(enum precision stored) {
  return stored == PRECISION_16 ? PRECISION_32 : stored;
}

INLINE int precision_bits(enum precision precision) {
  return 64 >> precision;
}

INLINE uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* This is the finaliser of SplitMix64: a bijection in which every bit affects every other. */
INLINE uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

/* A GPU has no instruction to divide integers. A divisor replaces that by a product and a shift,
 * which is exact for dividends below 2^31 (Granlund and Montgomery, PLDI 1994). */
struct divisor {
  uint32_t factor;
  int shift;
};

INLINE struct divisor divisor_of(int value) {
  int shift = 31;
  while ((int64_t)1 << (shift - 31) < value)
    shift++;
  const struct divisor divisor = {(uint32_t)((((uint64_t)1 << shift) - 1) / (uint64_t)value + 1),
                                  shift};
  return divisor;
}

INLINE int quotient(int dividend, struct divisor divisor) {
  return (int)((uint64_t)(uint32_t)dividend * divisor.factor >> divisor.shift);
}
