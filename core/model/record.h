/* The chain reports in these structs of plain data. Arrays of terms follow ensemble_terms(). */
#pragma once

#include "core/model/multigrid_record.h"
#include "core/model/terms.h"

/* Forces are numbered as in ensemble_forces(); those that users bring come after them. */
enum { MAX_FORCES = 256 };

/* An event is one kick by a term or group. Its norms are of the projected force, without dt. */
struct force_event {
  int term;
  double dt;
  double l1, l2; /* the largest over all links */
  double norm2, rms;
  int64_t iterations;
  double seconds;
  double md_time;
  int64_t link; /* where l2 is, as 4 site + mu; only for an observer that locates */
};

/* In a repeat a trajectory begins again, with the same momenta and pseudofermions. */
struct repeat {
  const char *account; /* why and how, as the rest of a sentence on the trajectory */
  int step_factor;     /* multiplies the ensemble's steps */
};

struct field;

/* An observer is told of each kick of a term in an open trajectory. */
struct observer {
  void (*on_force)(void *context, const struct force_event *event); /* may be NULL */
  void *context;
  /* If this is set, events have their `link`, which takes longer and changes no bit. It is called
   * after on_force, with the links and their force as a momentum. A failure ends the work. */
  enum status (*on_located)(void *context, struct field *links, const struct field *force,
                            struct error *error);
  /* A repeat voids the kicks so far. This may be NULL. */
  void (*on_repeat)(void *context, struct repeat repeat);
};

struct energy {
  double h, kinetic;
  double terms[MAX_TERMS];
};

/* Phases do not overlap: time in a solver counts as PHASE_SOLVER, whoever called it. */
enum phase {
  PHASE_REFRESH,
  PHASE_ACTION,
  PHASE_SOLVER,
  PHASE_GAUGE_FORCE,
  PHASE_QUARK_FORCE,
  PHASE_DRIFT,
  PHASE_DECISION,
  PHASE_COUNT
};

struct term_record {
  double action_change;
  int64_t forces; /* kicks, without the auxiliary ones of force_gradient */
  double l1_max, l2_max, rms_max, l1_mean, l2_mean, rms_mean;
  int64_t iterations; /* of all its solves */
  double seconds;
  int force_poles, action_poles; /* of RHMC, or 0 */
  int64_t filtered_links;        /* by HISQ's force filter, summed over its chain rules */
};

/* This records the spectrum of S^+ S, for a quark that has a flavour by RHMC. */
struct spectrum_record {
  struct interval start, end; /* on the links before and after the molecular dynamics */
  struct interval range;      /* of the forces' approximation */
};

enum decision { DECIDE_METROPOLIS, DECIDE_ACCEPT, DECIDE_REJECT };

/* A judgement says how a trajectory is decided. Zeros give the ordinary accept step. */
struct judgement {
  enum decision decision;
  double extra_dh; /* the change of a part of H that only the caller knows */
};

struct trajectory_record {
  int trajectory;
  double dh; /* always finite, and with the judgement's extra */
  struct judgement judgement;
  double md_time;
  bool accepted, warmup;
  bool warmup_judged; /* its dH had to be small for it to skip the accept step */
  double plaquette;   /* this and the checksum are of the links after the decision */
  uint64_t checksum;  /* as gauge_checksum() */
  uint64_t carried;   /* the digest of what SMD has carried into it, or 0 if all was drawn afresh */
  double seconds;     /* the sum of the phases */
  double phase_seconds[PHASE_COUNT];
  double kinetic_change;
  struct term_record terms[MAX_FORCES];
  int repeats;     /* how often it began again with wider ranges */
  int step_factor; /* multiplies the steps; above 1 in the warm-up only */
  struct spectrum_record spectra[MAX_QUARKS];
  struct multigrid_record multigrid[MAX_QUARKS];
};

struct force_check {
  double analytic, numeric; /* dS/de along a random direction */
  double relative_error;    /* their difference over the derivative's typical size */
};

struct round_trip {
  double dh; /* on the forward trajectory */
  /* Reversal leaves |H - H0|, and these largest Frobenius distances of a link and a momentum. */
  double h_error, link_error, momentum_error;
  int64_t iterations; /* of the forward trajectory's forces */
};

struct check_report {
  struct round_trip trip;
  bool guesses; /* some quark has a chronological guess */
  struct round_trip without_guesses;
  struct force_check terms[MAX_TERMS];
};

enum { MAX_TRIALS = 256 };

struct tuning {
  struct ensemble ensemble;
  double acceptance, acceptance_error;
  double seconds; /* of a trajectory */
  int trials;     /* how many trials had these settings */
};

struct solve_outcome {
  int64_t iterations;
  double residual; /* the true |b - Kx| / |b| */
  double seconds;
};
