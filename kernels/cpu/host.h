/* These functions ask Linux about the host's processor, GPUs and memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Leaves `name` alone if the model is not reported. */
void host_cpu_model(char *name, size_t size);

/* Whether the NVIDIA driver has a device file for some card, unless CUDA_VISIBLE_DEVICES hides all
 * cards on purpose. */
bool host_shows_gpu(void);

/* Returns the free memory, or what the control group of a batch job leaves if that is less, given
 * that `sharers` processes like this one hold `held` bytes each. Linux grants any allocation and
 * kills the process later, so callers must ask first. */
size_t host_available_bytes(size_t held, int sharers);
