/* The kinds of term that an action can have. docs/architecture.md shows how to add one.
 *
 * A row ID gives TERM_ID, and needs `ID_TERM`, its methods, in a file of core/terms. The example is
 * the part of an ensemble file that brings such a term in, and the conformance suite tests it.
 *
 *   ENSEMBLE_TERM(ID, name, present, example)  is in the action if `present` holds for `ensemble`.
 *   QUARK_TERM(ID, example)                    is listed by a quark's family.
 *
 * Add rows at the end, since the noise of a term without a quark depends on its place. */
#pragma once

/* clang-format off */
#define TERM_LIST(ENSEMBLE_TERM, QUARK_TERM)                                                       \
  ENSEMBLE_TERM(GAUGE, "gauge", true, {"gauge": {"beta": 2.3, "action": "iwasaki"}})               \
  QUARK_TERM(LOGDET, {"quarks": [{"name": "q", "mass": 0.1, "csw": 1.5}]})                         \
  QUARK_TERM(CLOVER_PAIR, {"quarks": [{"name": "q", "mass": 0.3, "csw": 1.2,                       \
                                       "hasenbusch": [0.8]}]})                                     \
  QUARK_TERM(RHMC, {"quarks": [{"name": "q", "flavours": 3, "mass": 0.3, "csw": 1.2,               \
                                "hasenbusch": [0.8], "stout": {"steps": 2, "rho": 0.1}}]})         \
  QUARK_TERM(RATIO, {"quarks": [{"name": "q", "kind": "mobius", "mass": 0.1, "ls": 4, "m5": 1.6,   \
                                 "b": 1.7, "c": 0.4}]})                                            \
  QUARK_TERM(EOFA, {"quarks": [{"name": "q", "kind": "mobius", "flavours": 1, "mass": 0.2,         \
                                "ls": 4, "m5": 1.6, "b": 1.7, "c": 0.4}]})                         \
  QUARK_TERM(REGULATOR, {"quarks": [{"name": "q", "mass": 0.3, "csw": 1.7, "hasenbusch": [0.9],    \
                                     "clover": "exponential", "theta": [0.4, -1, 0, 0],            \
                                     "regulator": {"kind": 2, "rho": 0.5}}],                       \
                         "boundary": {"time": "open", "cg": 1.2, "cf": 0.9}})                      \
  QUARK_TERM(FIXED_RATIONAL, {"quarks": [{"name": "q", "flavours": 1, "mass": 0.3, "csw": 1.2,     \
                                          "hasenbusch": [2], "theta": [0, 0, 2, 0.7],              \
                                          "rational": {"degree": 4, "range": [0.5, 8]}}]})         \
  QUARK_TERM(HISQ, {"quarks": [{"name": "q", "kind": "hisq", "mass": 0.2, "hasenbusch": [0.6],     \
                                "naik_epsilon": -0.3, "force_filter": 0,                           \
                                "theta": [0.4, 0, -1, 0.7]}], "seed": 32})                         \
  QUARK_TERM(STAGGERED, {"quarks": [{"name": "q", "kind": "staggered", "flavours": 5, "mass": 0.3, \
                                     "stout": {"steps": 1, "rho": 0.1}},                           \
                                    {"name": "r", "kind": "staggered", "flavours": 4, "mass": 0.4, \
                                     "theta": [0, 2, 0, 0]}]})
/* clang-format on */

#define AS_KIND(ID, ...) TERM_##ID,
enum term_kind { TERM_LIST(AS_KIND, AS_KIND) TERM_KIND_COUNT };
#undef AS_KIND
