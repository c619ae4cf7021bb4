/* A rank starts the messages of its own parcel before it waits for any other, so none waits for
 * ever. It then serves the other parcels one by one, so its memory is that of a single parcel. */
#include "core/io/exchange.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_OVERLAPS = 16 }; /* a box that wraps around falls in two along each axis */

struct overlaps {
  int count;
  struct box boxes[MAX_OVERLAPS];
};

/* Returns the parts of `box` within the sites that a rank holds. */
static struct overlaps overlaps_of(const struct box *box, struct box held) {
  struct overlaps found = {1, {*box}};
  for (int mu = 0; mu < 4; mu++) {
    if (held.extent[mu] == held.period[mu])
      continue;
    const struct overlaps before = found;
    found.count = 0;
    for (int turn = 0; turn < 2; turn++) {
      const int origin = box->origin[mu] - turn * box->period[mu];
      const int from = MAX(origin, held.origin[mu]);
      const int to = MIN(origin + box->extent[mu], held.origin[mu] + held.extent[mu]);
      for (int i = 0; i < before.count && from < to; i++) {
        struct box *part = &found.boxes[found.count++];
        *part = before.boxes[i];
        part->origin[mu] = from;
        part->extent[mu] = to - from;
      }
    }
  }
  return found;
}

static size_t bytes_of(const struct exchange *exchange, const struct box *box) {
  return (size_t)box_sites(box) * exchange->site_bytes;
}

/* Returns how many ranks hold each site. All of them send it, and all receive it. */
static size_t holders(const struct exchange *exchange) {
  return (size_t)extents_volume(exchange->lattice->copies);
}

enum status exchange_open(struct exchange *exchange, struct field *halves, int half_count,
                          size_t site_bytes, int sites, struct error *error) {
  *exchange = (struct exchange){.lattice = halves->lattice, .site_bytes = site_bytes};
  exchange->held = geometry_box(&halves->lattice->geometry);
  staging_init(&exchange->staging, &exchange->arena, halves, half_count,
               MIN(sites, box_sites(&exchange->held)));
  TRY(arena_commit(&exchange->arena, "a piece of the file", error));
  if (comm_size() == 1)
    return STATUS_OK;
  const size_t bytes = (size_t)sites * site_bytes;
  const bool granted = (exchange->array = host_allocate(bytes, error)) &&
                       (exchange->packed = host_allocate(holders(exchange) * bytes, error)) &&
                       (exchange->messages = messages_create(MAX_OVERLAPS * comm_size(), error));
  return granted ? STATUS_OK : STATUS_SYSTEM;
}

void exchange_close(struct exchange *exchange) {
  arena_release(&exchange->arena);
  free(exchange->array);
  free(exchange->packed);
  free(exchange->messages);
}

/* A parcel of sites that only its own rank holds stays in the staging array, which saves a copy. */
static bool is_local(const struct exchange *exchange, const struct box *box) {
  const struct overlaps own = overlaps_of(box, exchange->held);
  return own.count == 1 && box_sites(own.boxes) == box_sites(box) && holders(exchange) == 1;
}

double *exchange_array(const struct exchange *exchange, const struct box *box) {
  return is_local(exchange, box) ? staging_array(&exchange->staging) : (double *)exchange->array;
}

/* Copies between the array of a parcel's `box` and a dense array of a `part` of it. */
static void copy_part(const struct exchange *exchange, const struct box *box,
                      const struct box *part, char *dense, bool into_parcel) {
  const size_t row_bytes = (size_t)part->extent[0] * exchange->site_bytes;
  for (int site = 0; site < box_sites(part); site += part->extent[0], dense += row_bytes) {
    char *row =
        exchange->array + (size_t)box_index(box, box_point(part, site)) * exchange->site_bytes;
    memcpy(into_parcel ? row : dense, into_parcel ? dense : row, row_bytes);
  }
}

enum step { START_RECEIVING, UNPACK, PACK_AND_SEND };

/* Takes a step for each part of this rank's parcel that another rank holds. */
static void for_remote_parts(struct exchange *exchange, const struct box *box, enum step step) {
  char *packed = exchange->packed;
  for (int rank = 0; rank < comm_size(); rank++) {
    const struct geometry geometry = lattice_geometry_of(exchange->lattice, rank);
    const struct overlaps parts = overlaps_of(box, geometry_box(&geometry));
    for (int i = 0; i < parts.count && rank != comm_rank(); i++) {
      const size_t bytes = bytes_of(exchange, &parts.boxes[i]);
      if (step != START_RECEIVING)
        copy_part(exchange, box, &parts.boxes[i], packed, step == UNPACK);
      if (step != UNPACK)
        messages_start(exchange->messages, step == PACK_AND_SEND ? SEND : RECEIVE, rank, packed,
                       bytes);
      packed += bytes;
    }
  }
}

/* Moves the part that is in the staging array to its parcel, or from it. */
static void pass_part(struct exchange *exchange, const struct parcel *parcel,
                      const struct box *part, enum direction direction) {
  char *staged = (char *)staging_array(&exchange->staging);
  if (parcel->rank != comm_rank())
    message_pass(direction, parcel->rank, staged, bytes_of(exchange, part));
  else if (!is_local(exchange, &parcel->box))
    copy_part(exchange, &parcel->box, part, staged, direction == SEND);
}

/* Returns this rank's parcel. Ranks without one start at different parcels, to spread the load. */
static int first_parcel(const struct parcel *parcels, int count) {
  for (int i = 0; i < count; i++)
    if (parcels[i].rank == comm_rank())
      return i;
  return comm_rank() % count;
}

void exchange_gather(struct exchange *exchange, const struct parcel *parcels, int count) {
  const int first = first_parcel(parcels, count);
  const struct box *own = &parcels[first].box;
  const bool receives = parcels[first].rank == comm_rank() && !is_local(exchange, own);
  if (receives)
    for_remote_parts(exchange, own, START_RECEIVING);
  /* A rank's own parcel comes last, since it may stay in the staging array. */
  for (int i = 1; i <= count; i++) {
    const struct parcel *parcel = &parcels[(first + i) % count];
    const struct overlaps parts = overlaps_of(&parcel->box, exchange->held);
    for (int k = 0; k < parts.count; k++) {
      staging_download(&exchange->staging, &parts.boxes[k]);
      pass_part(exchange, parcel, &parts.boxes[k], SEND);
    }
  }
  if (receives) {
    messages_finish(exchange->messages);
    for_remote_parts(exchange, own, UNPACK);
  }
}

void exchange_scatter(struct exchange *exchange, const struct parcel *parcels, int count) {
  const int first = first_parcel(parcels, count);
  const struct box *own = &parcels[first].box;
  const bool sends = parcels[first].rank == comm_rank() && !is_local(exchange, own);
  if (sends)
    for_remote_parts(exchange, own, PACK_AND_SEND);
  /* A rank's own parcel comes first, since it may be in the staging array. */
  for (int i = 0; i < count; i++) {
    const struct parcel *parcel = &parcels[(first + i) % count];
    const struct overlaps parts = overlaps_of(&parcel->box, exchange->held);
    const bool whole = box_sites(&parcel->piece) == box_sites(&parcel->box);
    for (int k = 0; k < parts.count; k++) {
      pass_part(exchange, parcel, &parts.boxes[k], RECEIVE);
      staging_upload_links(&exchange->staging, &parts.boxes[k], whole ? NULL : &parcel->piece);
    }
  }
  if (sends)
    messages_finish(exchange->messages);
}
