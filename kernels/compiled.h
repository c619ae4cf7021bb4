/* For the back ends: which kernels of list.h this translation unit has. */
#ifndef HMCD_KERNELS_COMPILED_H
#define HMCD_KERNELS_COMPILED_H

#include "kernels/backend.h"
#include "kernels/list.h"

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

/* Expands DEFINE(name, sums, maxima, blocks) for a line of the list, if that is to be compiled. */
#define DEFINE_IF_COMPILED(DEFINE, name, sums, maxima, ...)                                        \
  IF_COMPILED(OWN_COLUMN(__VA_ARGS__), DEFINE, NO_DEFINITION)                                      \
  (name, sums, maxima, OWN_COLUMN(__VA_ARGS__))

/* A back end defines the two macros that these name. */
#define ITEM_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_LAUNCHER, __VA_ARGS__)
#define TEAM_LAUNCHER(...) DEFINE_IF_COMPILED(DEFINE_TEAM_LAUNCHER, __VA_ARGS__)

#define LAUNCHER_OR_NULL(name, sums, maxima, ...)                                                  \
  IF_COMPILED(OWN_COLUMN(__VA_ARGS__), name##_launcher, NULL),

#endif
