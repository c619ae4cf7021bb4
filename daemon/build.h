/* Names this executable. Identical bits are promised within one build only. */
#pragma once

/* Gives the version and the start of the linker's hash, such as "0.1.0+3fa2c1d4e5f6". */
const char *build_name(void);
