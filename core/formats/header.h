/* What a gauge file says of itself, in any format. Needs neither MPI nor a device. */
#ifndef HMCD_CORE_FORMATS_HEADER_H
#define HMCD_CORE_FORMATS_HEADER_H

#include "core/formats/payload.h"
#include "core/model/params.h"

struct gauge_header {
  enum gauge_format format;
  struct payload payload;
  bool has_checksum, checksum_unreadable;
  bool checksum_may_be_placeholder; /* it is 0, which holds only if the links agree */
  bool lattice_assumed;             /* the file states none */
  bool has_placeholders;            /* it gives 0 for the plaquette or the link trace */
  bool has_stray_bytes;             /* at its end */
  bool disordered;                  /* in a sample of it, neighbouring links are unrelated */
  struct checksum checksum;
  double plaquette, link_trace; /* NaN where none is stated */
  struct error stated_fault;    /* if not empty, why one of them could not be read */
  struct gauge_label label;
  /* gauge_checksum() of the links, which in a 32-bit file are those before the rounding. */
  bool has_links_checksum;
  uint64_t links_checksum;
};

/* Tells the format by content. On success the whole payload lies within the file. A file that
 * states no lattice is taken to have `lattice`, unless that is NULL. Readers of links call
 * layout_read() instead, which also settles what the header leaves open. */
enum status header_read(const struct file *file, const int *lattice, struct gauge_header *header,
                        struct error *error);

/* Sets `time_signs` of a payload with three rows, by their determinant. */
enum status header_find_signs(const struct file *file, struct gauge_header *header,
                              struct error *error);

/* Whether the file holds every bit of its links. */
bool header_is_exact(const struct gauge_header *header);

/* For a new file, whose checksums, plaquette and link trace are the caller's to set. */
enum status header_plan(const struct gauge_write_options *options, const int lattice[4],
                        struct gauge_header *header, struct error *error);

/* Leaves the links' checksum out of a planned file, which moves its payload. */
void header_omit_links_checksum(struct gauge_header *header);

void header_print(const struct gauge_header *header, struct frame *frame);

/* The rest is for the formats' own modules. */

enum { OPENING_BYTES = 65536 };
enum { MOST_COLOURS = 12 }; /* of the other groups whose files are refused by name */

/* The beginning of a file, followed by zeros. */
struct opening {
  const struct file *file;
  const int *lattice; /* as for header_read() */
  size_t count;
  unsigned char bytes[OPENING_BYTES + 1];
};

struct format_module {
  bool (*recognise)(const struct opening *opening);
  /* Into a header that states nothing yet, with payload_of_links(). */
  enum status (*read)(const struct opening *opening, struct gauge_header *header,
                      struct error *error);
  /* The length of the head may not depend on the checksums or the measured values. */
  void (*print)(const struct gauge_header *header, struct frame *frame);
  /* Of the files that print() describes. */
  bool big_endian;
  enum site_order order;
  enum checksum_kind checksum;
};

extern const struct format_module NERSC_MODULE, ILDG_MODULE, MILC_MODULE, HIREP_MODULE,
    OPENQCD_MODULE;

/* Reads the header of an openQCD file as DDalphaAMG's, which looks the same. */
struct gauge_header header_as_ddalphaamg(struct gauge_header header);

/* For formats that end with their payload and do not state its precision. */
enum status header_infer_precision(struct payload *payload, const struct file *file,
                                   struct error *error);

/* For a header that hmcd wrote. Each text is empty if it is absent. */
void header_read_own(struct gauge_header *header, const char *seed, const char *warmup_left,
                     const char *links_checksum);

/* The decimals for a plaquette or a trace: one less beside a minus sign, which keeps the length. */
int header_digits(double value);

#endif
