/* Gives other jobs a multigrid to solve with, and the types of coarse fields. */
#pragma once

#include "daemon/jobs/job.h"

/* Gives a hierarchy for the keys `quark` and `gauge`: that of multigrid.setup if it is theirs, or
 * else one that lasts for this job. */
enum status job_multigrid(const struct job *job, struct multigrid_quark **quark);

/* Makes `type` that of a field on a coarse level, keeping its parity and precision. */
enum status job_coarse_type(const struct job *job, int level, struct resident_type *type);

/* Ties a field that the job fills, if it is coarse, to the hierarchy's present basis. */
void job_set_basis(const struct job *job, struct resident *field);
