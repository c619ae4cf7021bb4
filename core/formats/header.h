/* A header is what a gauge file says of itself, in any format. This module reads and prints
 * headers, and needs neither MPI nor a device. */
#pragma once

#include "core/formats/payload.h"
#include "core/model/params.h"

struct gauge_header {
  enum gauge_format format;
  struct payload payload;
  bool has_checksum, checksum_unreadable;
  bool checksum_may_be_placeholder; /* the stated checksum is 0, which may mean none */
  bool lattice_assumed;             /* the file states none */
  bool has_placeholders;            /* the file gives 0 for the plaquette or the link trace */
  bool has_stray_bytes;             /* stray bytes follow the file's last record */
  bool disordered;                  /* in a sample, neighbouring links are unrelated */
  struct checksum checksum;
  double plaquette, link_trace; /* NaN where none is stated */
  struct error stated_fault;    /* if not empty, why one of those two could not be read */
  struct gauge_label label;
  /* This is gauge_checksum() of the links; for a 32-bit file, of those before the rounding. */
  bool has_links_checksum;
  uint64_t links_checksum;
};

/* Recognises the format by content. On success the whole payload lies within the file. A file that
 * states no lattice is taken to have `lattice`, unless that is NULL. Readers of links call
 * layout_read() instead, which also settles what the header leaves open. */
enum status header_read(const struct file *file, const int *lattice, struct gauge_header *header,
                        struct error *error);

/* Sets `open` of a payload, and with three rows `time_signs`, from the last slice's time links. */
enum status header_find_signs(const struct file *file, struct gauge_header *header,
                              struct error *error);

/* Returns whether the file holds every bit of its links. */
bool header_is_exact(const struct gauge_header *header);

/* Plans the header of a new file. The caller sets its checksums, plaquette and link trace. */
enum status header_plan(const struct gauge_write_options *options, const int lattice[4],
                        struct gauge_header *header, struct error *error);

/* Leaves the links' checksum out of a planned file, which moves its payload. */
void header_omit_links_checksum(struct gauge_header *header);

void header_print(const struct gauge_header *header, struct frame *frame);

/* The rest is for the formats' own modules. */

enum { PREFIX_BYTES = 65536 };
enum { MOST_COLOURS = 12 }; /* files of SU(N) up to this N are refused by name */

/* A prefix holds the first `count` bytes of a file, followed by zeros. */
struct file_prefix {
  const struct file *file;
  const int *lattice; /* as for header_read() */
  size_t count;
  unsigned char bytes[PREFIX_BYTES + 1];
};

struct format_module {
  bool (*recognise)(const struct file_prefix *prefix);
  /* Fills in a header that states nothing yet, and whose payload is payload_of_links(). */
  enum status (*read)(const struct file_prefix *prefix, struct gauge_header *header,
                      struct error *error);
  /* The length of the head may not depend on the checksums or the measured values. */
  void (*print)(const struct gauge_header *header, struct frame *frame);
  /* These describe the files that hmcd writes. Zeros mean little-endian, x fastest, no checksum. */
  bool big_endian;
  enum site_order order;
  enum checksum_kind checksum;
};

extern const struct format_module NERSC_MODULE, ILDG_MODULE, MILC_MODULE, HIREP_MODULE,
    OPENQCD_MODULE;

/* Reads the header of an openQCD file as DDalphaAMG's, which looks the same. */
struct gauge_header header_as_ddalphaamg(struct gauge_header header);

/* Infers the precision from the size, for formats that state none and end with their payload. */
enum status header_infer_precision(struct payload *payload, const struct file *file,
                                   struct error *error);

/* Reads the entries that only hmcd writes. The text of an absent entry is empty. */
void header_read_own(struct gauge_header *header, const char *seed, const char *warmup_left,
                     const char *links_checksum);

/* Takes the action from those lines of `text` whose keys have that prefix. It takes none if one of
 * them is faulty. */
void header_read_action(struct gauge_header *header, const char *text, size_t bytes,
                        const char *prefix);

/* Returns the decimals to print for a plaquette or a trace. A negative value gets one less, so that
 * the header's length stays the same. */
int header_digits(double value);
