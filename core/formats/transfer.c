#include "core/formats/transfer.h"

#include "comm/comm.h"
#include "core/fields/staging.h"

size_t transfer_memory(const struct lattice *lattice) {
  const struct box region = lattice_local_box(lattice);
  const struct box piece = box_widened(piece_first(&region, ORDER_ODD_SITES), 1, 1);
  /* The two arrays of the staging and the records, for the largest kind. */
  return 3 * (size_t)box_sites(&piece) * sizeof(double[PLANES][MATRIX_REALS]);
}

enum status transfer_open(struct file *file, const char *path, struct error *error) {
  TRY(comm_agree(file_open(file, path, error), error));
  comm_broadcast(&file->bytes, sizeof file->bytes);
  return STATUS_OK;
}

enum status transfer_create(struct file *file, const char *path, const struct payload *payload,
                            struct error *error) {
  *file = (struct file){.descriptor = -1, .path = path};
  TRY(ON_RANK_0(file_create(file, path, payload->offset + payload_bytes(payload), error), error));
  return comm_agree(comm_rank() == 0 ? STATUS_OK : file_join(file, path, error), error);
}

static struct checksum over_all_ranks(struct checksum sum) {
  int64_t words[2] = {sum.word[0], sum.word[1]};
  (sum.kind == CHECKSUM_WORD_SUM ? comm_sum : comm_xor)(words, 2);
  return (struct checksum){sum.kind, {(uint32_t)words[0], (uint32_t)words[1]}};
}

static enum status read_piece(const struct transfer *transfer, struct staging *staging,
                              struct payload_io *io, const struct box *piece, struct error *error) {
  TRY(payload_read(io, piece, piece, staging_array(staging), error));
  if (transfer->vet)
    TRY(transfer->vet(transfer->context, piece, staging_array(staging), error));
  staging_upload(staging, piece);
  return STATUS_OK;
}

static enum status write_piece(struct staging *staging, struct payload_io *io,
                               const struct box *piece, struct error *error) {
  const struct box box = box_widened(*piece, order_margin(io->payload->order), 0);
  staging_download(staging, &box);
  return payload_write(io, piece, &box, staging_array(staging), error);
}

static enum status move(struct transfer *transfer, bool write, struct error *error) {
  const enum site_order order = transfer->payload->order;
  const struct box region = lattice_local_box(transfer->halves->lattice);
  struct box piece = piece_first(&region, order);
  const struct box largest = box_widened(piece, order_margin(order), 0);
  struct arena arena = {0};
  struct staging staging;
  staging_init(&staging, &arena, transfer->halves, transfer->half_count, box_sites(&largest));
  TRY(arena_commit(&arena, "a piece of the file", error));

  struct payload_io io = payload_begin(transfer->file, transfer->payload);
  enum status status;
  do
    status = write ? write_piece(&staging, &io, &piece, error)
                   : read_piece(transfer, &staging, &io, &piece, error);
  while (status == STATUS_OK && piece_next(&region, order, &piece));
  const struct checksum mine = payload_end(&io);
  transfer->written = io.written;
  arena_release(&arena);
  TRY(comm_agree(status, error));
  transfer->total = over_all_ranks(mine);
  return devices_status(error);
}

enum status transfer_read(struct transfer *transfer, struct error *error) {
  /* Even a rank that fails at once must hold its halo stale, as the others do. */
  for (int i = 0; i < transfer->half_count; i++)
    field_write(&transfer->halves[i]);
  return move(transfer, false, error);
}

enum status transfer_write(struct transfer *transfer, struct error *error) {
  if (order_margin(transfer->payload->order))
    field_read_halo(transfer->halves);
  return move(transfer, true, error);
}

enum status transfer_publish(const struct transfer *transfer, struct file *file,
                             const struct frame *frame, struct error *error) {
  const struct box region = lattice_local_box(transfer->halves->lattice);
  TRY(ON_RANK_0(payload_write_frame(file, transfer->payload, frame, error), error));
  TRY(comm_agree(payload_confirm(file, transfer->payload, &region, transfer->written, error),
                 error));
  return ON_RANK_0(file_publish(file, error), error);
}
