/* The text header of a NERSC file. Pure functions on bytes. */
#ifndef HMCD_CORE_FORMATS_NERSC_H
#define HMCD_CORE_FORMATS_NERSC_H

#include "core/formats/payload.h"

enum { NERSC_MAX_HEADER_BYTES = 65536, NERSC_MAX_EXTENT = 8192 };

struct nersc_header {
  struct payload payload;
  bool has_checksum;
  uint32_t checksum;
  double plaquette, link_trace; /* NaN where none is stated */
};

/* `bytes` are the first NERSC_MAX_HEADER_BYTES of a file, or all of a shorter one. */
enum status nersc_parse(const char *bytes, size_t count, struct nersc_header *header,
                        struct error *error);

/* Returns the length, which does not depend on the checksum. `text` has NERSC_MAX_HEADER_BYTES. */
size_t nersc_print(char *text, const struct nersc_header *header, const char *ensemble,
                   int trajectory);

#endif
