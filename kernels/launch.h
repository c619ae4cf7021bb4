/* kernel_NAME(launch, &args) runs a kernel of list.h on the open device. */
#ifndef HMCD_KERNELS_LAUNCH_H
#define HMCD_KERNELS_LAUNCH_H

#include "kernels/list.h"

void device_launch(enum kernel kernel, const struct launch *launch, const void *args);

/* A GPU knows work again by its bytes. Where padding cannot be cleared, it may only be slower. */
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING __builtin_clear_padding
#else
#define CLEAR_PADDING (void)
#endif

#define KERNEL_WRAPPER(name, ...)                                                                  \
  static inline void kernel_##name(struct launch launch, const struct name##_args *args) {         \
    struct name##_args copy = *args;                                                               \
    CLEAR_PADDING(&copy);                                                                          \
    device_launch(KERNEL_##name, &launch, &copy);                                                  \
  }
ALL_KERNELS(KERNEL_WRAPPER)

#endif
