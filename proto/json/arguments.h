#include "base/command_line.h"
#include "comm/placement.h"
#include "comm/transport.h"

#define argument_backend(text, backend, error)                                                     \
  argument_word(text, (const char *const[]){"auto", "cpu", "cuda", NULL}, backend, error)
#define argument_halos(text, path, error)                                                          \
  argument_word(text, (const char *const[]){"auto", "device", "host", NULL}, path, error)
