/* Asks Slurm about the job that hmcd runs in. */
#pragma once

/* These give "" outside a Slurm job. */
const char *slurm_job_id(void);
const char *slurm_node(void);

/* Gives infinity outside a job or without a limit, and also, with a warning, if Slurm does not
 * tell. */
double slurm_seconds_left(void);
