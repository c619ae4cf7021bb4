/* hmcd-bench: times the calls that HMC makes. */
#ifndef HMCD_BENCH_BENCH_H
#define HMCD_BENCH_BENCH_H

#include "core/hmc/chain.h"

enum { MAX_TIMED_TRAJECTORIES = 1000 };

struct bench_options {
  int extent;         /* of a hypercubic lattice; for kernels, 0 means those of the GPU targets */
  const char *only;   /* a pattern for kernels' names, or NULL */
  int evolve;         /* trajectories after tiling */
  int trajectories;   /* to time */
  const char *folder; /* in which to time files, or NULL */
  int self_halos;     /* axes */
  bool json;
};

/* One result. Counts are for all ranks together. */
struct row {
  const char *name;
  int ls, precision;
  double microseconds, bytes, flops;
  int iterations; /* these two for a solver only */
  double residual;
  double kappa; /* of a clover quark's solver */
};

void print_heading(const struct bench_options *options, double copy_bandwidth);
void print_row(const struct bench_options *options, const struct row *row, double copy_bandwidth);

/* Sorts the values. */
double median(double *values, int count);

/* The ensemble on extent^4, after `warmup` trajectories. */
enum status warmed_chain(struct chain **chain, struct ensemble *ensemble, int extent, int warmup,
                         struct error *error);

/* Thermalises the ensemble on seed_extent^4, tiles that to the options' lattice and evolves it, all
 * without the accept step, which the returned chain then has. */
enum status prepared_chain(struct chain **chain, const struct ensemble *ensemble, int seed_extent,
                           const struct bench_options *options, struct error *error);

/* The same with the action and the algorithm of the openQCD baseline. */
enum status two_flavour_chain(struct chain **chain, const struct bench_options *options,
                              struct error *error);

/* Bytes a second, counting reads and writes, of a copy too large for the cache. */
enum status copy_bandwidth(double *bandwidth, struct error *error);

enum status bench_kernels(const struct bench_options *options, double bandwidth,
                          struct error *error);
enum status bench_files(const struct bench_options *options, struct error *error);
enum status bench_trajectory(const struct bench_options *options, struct error *error);

#endif
