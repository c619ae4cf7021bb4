/* Every C file of site/ includes this. gcc and nvcc both compile such a file, once for each value
 * of PRECISION, and DEFINE_KERNELS() wraps its site functions in the launchers of that back end. */
#pragma once

#ifdef __CUDACC__
#include "kernels/cuda/launchers.cuh"
#else
#include "kernels/cpu/launchers.h"
#endif

#if PRECISION == 64
#define OWN_COLUMN(in_64, in_32, in_16) in_64
#elif PRECISION == 32
#define OWN_COLUMN(in_64, in_32, in_16) in_32
#else
#define OWN_COLUMN(in_64, in_32, in_16) in_16
#endif

/* The preprocessor has no `if` within a macro. Only a 0 adds an argument here, and so moves `no`
 * into third place. */
#define PUSHED_BY_0 ~,
#define THIRD(first, second, third, ...) third
#define THIRD_OF(...) THIRD(__VA_ARGS__)
#define UNLESS_0(number, yes, no) THIRD_OF(PUSHED_BY_##number, no, yes, ~)
#define IF_COMPILED(blocks, yes, no) UNLESS_0(blocks, yes, no)
#define NO_DEFINITION(...)

/* Expands DEFINE(name, sums, maxima, blocks) for a row, unless it has 0 blocks here. */
#define DEFINE_IF_COMPILED(DEFINE, name, sums, maxima, ...)                                        \
  IF_COMPILED(OWN_COLUMN(__VA_ARGS__), DEFINE, NO_DEFINITION)                                      \
  (name, sums, maxima, OWN_COLUMN(__VA_ARGS__))

/* Each back end defines these kinds of launcher. */
#define ITEM_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_LAUNCHER, __VA_ARGS__)
#define TEAM_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_TEAM_LAUNCHER, __VA_ARGS__)
#define ITEM_BATCH_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_BATCH_LAUNCHER, __VA_ARGS__)
#define TEAM_BATCH_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_TEAM_BATCH_LAUNCHER, __VA_ARGS__)
#define RECURRENCE_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_RECURRENCE_LAUNCHER, __VA_ARGS__)
#define DEFINE_KERNELS(ROWS) ROWS(ITEM_LAUNCHER, TEAM_LAUNCHER)
#define DEFINE_BATCH_KERNELS(ROWS) ROWS(ITEM_BATCH_LAUNCHER, TEAM_BATCH_LAUNCHER)
#define HOP_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_HOP_LAUNCHER, __VA_ARGS__)
#define DEFINE_HOP_KERNELS(ROWS) ROWS(HOP_LAUNCHER, ~)
#define DEFINE_RECURRENCE_KERNELS(ROWS) ROWS(RECURRENCE_LAUNCHER, ~)
