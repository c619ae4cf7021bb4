/* What the jobs on spinors and operators share. */
#pragma once

#include "daemon/jobs/job.h"

/* The operator of the keys `quark` and `gauge`, with any shift. It lasts for this job. */
enum status job_operator(const struct job *job, struct dirac **dirac);

/* The quark of that operator, after job_operator(). */
struct quark *job_quark(const struct job *job);

/* With `even`, one that is zero on odd sites, as a field read from a file can be. */
enum status job_spinor(const struct job *job, const struct operand *operand, int ls, bool even,
                       struct resident **spinor);

/* Replaces the spinor by a copy, unless it has that parity and precision. */
enum status job_widen(const struct job *job, struct resident **spinor, int parity,
                      enum precision precision);

/* Of an output with values on `parity`: an existing field keeps its parities, and a new one takes
 * those of `in`. */
enum status job_spinor_output_type(const struct job *job, int i, const struct resident *in,
                                   int parity, enum precision precision,
                                   struct resident_type *type);
