/* A transfer moves a field between the devices and a file. Collective: some ranks each write or
 * read one share of the file, piece by piece, and exchange its sites with the ranks that hold them.
 * `halves` are one gauge-like field, or the one or two parities of a spinor. */
#pragma once

#include "comm/shared_file.h"
#include "core/fields/field.h"
#include "core/formats/payload.h"

struct transfer {
  struct file *file; /* from shared_file_open() or shared_file_create() */
  const struct payload *payload;
  struct field *halves;
  int half_count;
  /* If not NULL, this may refuse or change each piece that was read. */
  enum status (*validate)(const void *context, const struct box *piece, double *array,
                          struct error *error);
  const void *context;
  /* Reading and writing set these. */
  struct checksum total;
  struct shares shares;
  struct payload_io io; /* of this rank's share */
};

/* Returns a bound on the memory that a transfer takes. */
size_t transfer_memory(const struct lattice *lattice);

enum status transfer_read(struct transfer *transfer, struct error *error);

/* The other parity of a lone half is written as zero. */
enum status transfer_write(struct transfer *transfer, struct error *error);

/* Call this after transfer_write(). It adds the frame, reads the file back, and then renames it. */
enum status transfer_publish(struct transfer *transfer, const struct frame *frame,
                             struct error *error);
