/* kernel_NAME(launch, &args) runs a kernel of list.h on the open device. */
#ifndef HMCD_KERNELS_LAUNCH_H
#define HMCD_KERNELS_LAUNCH_H

#include "kernels/list.h"

void device_launch(enum kernel kernel, const struct launch *launch, const void *args);

#define KERNEL_WRAPPER(name, ...)                                                                  \
  static inline void kernel_##name(struct launch launch, const struct name##_args *args) {         \
    device_launch(KERNEL_##name, &launch, args);                                                   \
  }
ALL_KERNELS(KERNEL_WRAPPER)

#endif
