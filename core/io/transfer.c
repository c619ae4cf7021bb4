#include "core/io/transfer.h"

#include "base/heartbeat.h"
#include "core/io/exchange.h"

#include <sys/param.h>

/* A rank writes or reads at most so many bytes of doubles at once. */
static const size_t PIECE_BYTES = PIECE_SITES * sizeof(double[4][MATRIX_REALS]);

size_t transfer_memory(const struct lattice *lattice) {
  const size_t field_bytes = (size_t)lattice_volume(lattice) * sizeof(double[PLANES][MATRIX_REALS]);
  /* The staging has two arrays and the records one. Between ranks the exchange adds two. */
  return (comm_size() == 1 ? 3 : 5) * MIN(field_bytes, 2 * PIECE_BYTES);
}

/* Every rank tracks how far all shares have come, counted in records. */
struct transfer_state {
  struct transfer *transfer;
  struct payload whole; /* the file as it would be without tiling */
  bool write;
  int piece_sites;
  int64_t next[MAX_SHARES], end[MAX_SHARES];
  struct exchange exchange;
};

/* Returns the record that holds that byte, or with `round_up` the first that begins at or after
 * it. */
static int64_t record_at(const struct payload *payload, int64_t byte, bool round_up) {
  const int64_t size = (int64_t)payload_record_bytes(payload);
  const int64_t within = MIN(MAX(byte - payload->offset, 0), payload_bytes(payload));
  return (within + (round_up ? size - 1 : 0)) / size;
}

/* A record across the end of a share is read by one rank. Of two writers, each writes its bytes. */
static void divide(struct transfer_state *state) {
  struct transfer *transfer = state->transfer;
  const struct shares *shares = &transfer->shares;
  transfer->shares = shares_of(payload_end_offset(&state->whole), comm_size());
  transfer->io = payload_begin(transfer->file, transfer->payload);
  if (state->write)
    transfer->io.to = 0;
  for (int share = 0; share < shares->count; share++) {
    const int64_t from = share_start(shares, share), to = share_start(shares, share + 1);
    state->next[share] = record_at(&state->whole, from, !state->write);
    state->end[share] = record_at(&state->whole, to, true);
    if (state->write && share_rank(shares, share) == comm_rank()) {
      transfer->io.from = from;
      transfer->io.to = to;
    }
  }
}

/* Lists the next piece of each share that has one, and returns how many there are. */
static int next_parcels(struct transfer_state *state, struct parcel parcels[MAX_SHARES]) {
  const struct shares *shares = &state->transfer->shares;
  const enum site_order order = state->whole.order;
  int count = 0;
  for (int share = 0; share < shares->count; share++) {
    if (state->next[share] >= state->end[share])
      continue;
    const struct box piece = piece_of_records(state->whole.lattice, order, state->piece_sites,
                                              &state->next[share], state->end[share]);
    parcels[count++] = (struct parcel){share_rank(shares, share),
                                       box_widened(piece, order_margin(order), 0), piece};
  }
  return count;
}

static enum status move_round(struct transfer_state *state, const struct parcel *parcels, int count,
                              struct error *error) {
  struct transfer *transfer = state->transfer;
  const struct parcel *own = NULL;
  for (int i = 0; i < count; i++)
    own = parcels[i].rank == comm_rank() ? &parcels[i] : own;
  if (state->write)
    exchange_gather(&state->exchange, parcels, count);
  double *array = own ? exchange_array(&state->exchange, &own->box) : NULL;
  enum status status = STATUS_OK;
  if (own)
    status = state->write
                 ? payload_write(&transfer->io, &own->piece, &own->box, array, error)
                 : payload_read_records(&transfer->io, &own->piece, &own->box, array, error);
  TRY(comm_agree_by_name(status, error));
  if (transfer->validate)
    TRY(comm_agree(own ? transfer->validate(transfer->context, &own->box, array, error) : STATUS_OK,
                   error));
  if (!state->write)
    exchange_scatter(&state->exchange, parcels, count);
  heartbeat();
  return STATUS_OK;
}

static enum status move(struct transfer *transfer, bool write, struct error *error) {
  const struct payload *payload = transfer->payload;
  const size_t site_bytes = (size_t)(payload->parts * payload->part_reals) * sizeof(double);
  struct transfer_state state = {transfer, *payload, write,
                                 .piece_sites = (int)(PIECE_BYTES / site_bytes)};
  memcpy(state.whole.lattice, transfer->halves->lattice->geometry.global,
         sizeof state.whole.lattice);
  divide(&state);
  const int64_t sites = MIN((1 + order_margin(payload->order)) * state.piece_sites,
                            extents_volume(state.whole.lattice));
  enum status status = exchange_open(&state.exchange, transfer->halves, transfer->half_count,
                                     site_bytes, (int)sites, error);
  struct parcel parcels[MAX_SHARES];
  for (int count; status == STATUS_OK && (count = next_parcels(&state, parcels)) > 0;)
    status = move_round(&state, parcels, count, error);
  exchange_close(&state.exchange);
  const struct checksum mine = payload_end(&transfer->io);
  TRY(status);
  int64_t words[2] = {mine.word[0], mine.word[1]};
  (mine.kind == CHECKSUM_WORD_SUM ? comm_sum : comm_xor)(words, 2);
  transfer->total = (struct checksum){mine.kind, {(uint32_t)words[0], (uint32_t)words[1]}};
  return devices_status(error);
}

enum status transfer_read(struct transfer *transfer, struct error *error) {
  /* Even a rank that fails at once must mark its halo as stale, as the others do. */
  for (int i = 0; i < transfer->half_count; i++)
    field_write(&transfer->halves[i]);
  return move(transfer, false, error);
}

enum status transfer_write(struct transfer *transfer, struct error *error) {
  return move(transfer, true, error);
}

enum status transfer_publish(struct transfer *transfer, const struct frame *frame,
                             struct error *error) {
  TRY(comm_agree_by_name(payload_write_frame(&transfer->io, frame, error), error));
  return shared_file_commit(transfer->file, &transfer->shares,
                            payload_end_offset(transfer->payload) + (int64_t)frame->tail_bytes,
                            transfer->io.digest, error);
}
