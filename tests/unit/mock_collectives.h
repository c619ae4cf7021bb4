/* These collectives stand in for NCCL's on a CPU, through the linker's --wrap. Their messages have
 * no tags, and those on a channel move as late as they may. So a missing join gives wrong results.
 */
#pragma once

#include <stdbool.h>

extern struct mock {
  bool present, open;
  /* Only the last rank has the fault. */
  enum { MOCK_SOUND, MOCK_NO_LIBRARY, MOCK_NO_START, MOCK_WRONG_DATA, MOCK_WRONG_SUM } fault;
} mock;
