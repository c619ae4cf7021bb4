/* A field between the devices and a file. Collective: each rank moves its own sites, piece by
 * piece. `halves` are one gauge-like field, or the one or two parities of a spinor. */
#ifndef HMCD_CORE_FORMATS_TRANSFER_H
#define HMCD_CORE_FORMATS_TRANSFER_H

#include "core/fields/field.h"
#include "core/formats/payload.h"

struct transfer {
  const struct file *file;
  const struct payload *payload;
  struct field *halves;
  int half_count;
  /* If not NULL, it may refuse or change each piece that was read. */
  enum status (*vet)(const void *context, const struct box *piece, double *array,
                     struct error *error);
  const void *context;
  /* Set by reading and writing. */
  struct checksum total;
  uint32_t written; /* by this rank, as in struct payload_io */
};

/* Bounds the memory that a transfer takes. */
size_t transfer_memory(const struct lattice *lattice);

/* file_close() must follow these two, also after a failure. */
enum status transfer_open(struct file *file, const char *path, struct error *error);
enum status transfer_create(struct file *file, const char *path, const struct payload *payload,
                            struct error *error);

enum status transfer_read(struct transfer *transfer, struct error *error);

/* The other parity of a lone half is written as zero. */
enum status transfer_write(struct transfer *transfer, struct error *error);

/* After transfer_write(): adds the frame, syncs, reads back, and only then names the file. */
enum status transfer_publish(const struct transfer *transfer, struct file *file,
                             const struct frame *frame, struct error *error);

#endif
