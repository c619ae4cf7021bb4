/* What Linux says about this host. */
#ifndef HMCD_KERNELS_CPU_HOST_H
#define HMCD_KERNELS_CPU_HOST_H

#include <stdbool.h>
#include <stddef.h>

/* Leaves `name` alone if the model is not reported. */
void host_cpu_model(char *name, size_t size);

/* Whether the NVIDIA driver has a device file for some card, unless CUDA_VISIBLE_DEVICES hides all
 * cards on purpose. */
bool host_shows_gpu(void);

/* The memory that is free or, if less, what the limit of the process's control group leaves, as in
 * a batch job, if `sharers` processes like this one hold `held` bytes each. Linux grants any
 * allocation and kills later, so ask beforehand. */
size_t host_available_bytes(size_t held, int sharers);

#endif
