/* hmcd-bench times the kernels, solves, trajectories and file transfers that HMC is made of. */
#pragma once

#include "core/hmc/chain.h"
#include "proto/rundir/spike_rule.h" /* for median_of() */

enum { MAX_TIMED_TRAJECTORIES = 1000, SHIFTS = 12 };

struct shape {
  int extents[4];
};

struct shape_name {
  char text[48];
};

struct bench_options {
  struct shape lattice; /* zeros take each suite's GPU lattice */
  int ls;               /* of Moebius quarks */
  const char *only;     /* a pattern for kernels' names, or NULL */
  int evolve;           /* trajectories after tiling */
  int trajectories;     /* to time */
  const char *folder;   /* in which to time files, or NULL */
  const char *save;     /* a folder for the links that are timed on, or NULL */
  int self_halos;       /* along so many axes a rank sends halos to itself */
  bool machine;         /* time what limits the scaling; `lattice` is then that of a rank */
  bool overlapped;      /* the rows are those of a slow link, and are named for that */
  bool json;
};

/* A row is one result. Its counts are for all ranks together. */
struct row {
  const char *name, *lattice;
  int precision;
  double microseconds, bytes, flops;
  double plaquette;     /* identifies the links */
  double seconds;       /* of a whole solve, batch or set-up */
  int iterations;       /* only a solver has these two */
  double residual;      /* the largest of its systems */
  const double *shifts; /* SHIFTS of them, or NULL */
  bool skipped;         /* the lattice does not suit the row */
  double kappa;         /* of a clover quark's solver */
  double probe;         /* identifies the operator, or is 0: see suite.h */
  struct trace {
    double waits, exchanges, bytes_sent, sums;
  } trace; /* of one rank, for each iteration */
};

struct shape hypercube(int extent);
bool is_hypercube(struct shape shape);

/* Reads N as N^4, or X,Y,Z,T. Every extent must be even. */
enum status shape_read(const char *text, struct shape *shape, struct error *error);

/* Returns "32^4", "20^3x40" or "4x6x8x8", followed by the fifth extent if there is one. */
struct shape_name shape_name(struct shape shape, int ls);

/* Creates the ensemble's chain on that lattice, and runs `warmup` trajectories. */
enum status warmed_chain(struct chain **chain, struct ensemble *ensemble, struct shape lattice,
                         int warmup, struct error *error);

/* Thermalises the ensemble on seed_extent^4, or less where that does not divide the options'
 * lattice. Then tiles that to the lattice and evolves it. Only the later trajectories of the
 * returned chain have an accept step. */
enum status prepared_chain(struct chain **chain, const struct ensemble *ensemble, int seed_extent,
                           const struct bench_options *options, struct error *error);

/* As prepared_chain(), with the action and the algorithm of the openQCD baseline. */
enum status two_flavour_chain(struct chain **chain, const struct bench_options *options,
                              struct error *error);

/* Returns the outer steps of that chain's trajectories. */
int two_flavour_steps(struct shape lattice);

/* Writes the links to KIND.LATTICE.nersc, if the options name a folder for that. */
enum status save_links(struct field *links, const char *kind, const struct bench_options *options,
                       struct error *error);

enum status bench_kernels(const struct bench_options *options, struct error *error);
enum status bench_machine(const struct bench_options *options, struct error *error);
enum status bench_files(const struct bench_options *options, struct error *error);
enum status bench_trajectory(const struct bench_options *options, struct error *error);
