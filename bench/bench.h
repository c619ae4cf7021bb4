/* hmcd-bench times the kernels, solves, trajectories and file transfers that HMC is made of. */
#pragma once

#include "core/hmc/chain.h"
#include "proto/rundir/spike_rule.h" /* for median_of() */

enum { MAX_TIMED_TRAJECTORIES = 1000 };

struct bench_options {
  int extent;         /* of a hypercubic lattice; 0 takes each suite's GPU extent */
  const char *only;   /* a pattern for kernels' names, or NULL */
  int evolve;         /* trajectories after tiling */
  int trajectories;   /* to time */
  const char *folder; /* in which to time files, or NULL */
  int self_halos;     /* along so many axes a rank sends halos to itself */
  bool machine;       /* time what limits the scaling; `extent` is then that of a rank */
  bool overlapped;    /* the rows are those of a slow link, and are named for that */
  bool json;
};

/* A row is one result. Its counts are for all ranks together. */
struct row {
  const char *name, *lattice;
  int precision;
  double microseconds, bytes, flops;
  int iterations; /* only a solver has these two */
  double residual;
  double kappa; /* of a clover quark's solver */
  struct trace {
    double waits, exchanges, bytes_sent, sums;
  } trace; /* of one rank, for each iteration */
};

/* Creates the ensemble's chain on extent^4, and runs `warmup` trajectories. */
enum status warmed_chain(struct chain **chain, struct ensemble *ensemble, int extent, int warmup,
                         struct error *error);

/* Thermalises the ensemble on seed_extent^4, tiles that to the options' lattice and evolves it.
 * Only the later trajectories of the returned chain have an accept step. */
enum status prepared_chain(struct chain **chain, const struct ensemble *ensemble, int seed_extent,
                           const struct bench_options *options, struct error *error);

/* As prepared_chain(), with the action and the algorithm of the openQCD baseline. */
enum status two_flavour_chain(struct chain **chain, const struct bench_options *options,
                              struct error *error);

enum status bench_kernels(const struct bench_options *options, struct error *error);
enum status bench_machine(const struct bench_options *options, struct error *error);
enum status bench_files(const struct bench_options *options, struct error *error);
enum status bench_trajectory(const struct bench_options *options, struct error *error);
