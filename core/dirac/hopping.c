#include "core/dirac/hopping.h"

#include <sys/param.h>

void hopping_init(struct hopping *hopping, struct arena *arena, struct field *links,
                  enum precision narrowest_links, int ls) {
  *hopping = (struct hopping){.links = links, .narrowest_links = narrowest_links};
  for (enum precision precision = PRECISION_32; precision <= narrowest_links; precision++)
    field_init(&hopping->low_links[precision].field, arena, links->lattice, FIELD_MATRIX,
               precision);
  const struct face_shape shape = hopping_shape(ls).faces;
  faces_init(&hopping->faces, arena, &links->lattice->halo, shape);
  transport_init(&hopping->transport, arena, faces_bytes(&links->lattice->geometry, shape, 1));
}

struct su3_view hopping_links(struct hopping *hopping, enum precision precision) {
  const struct su3_view high = field_read_su3_halo(hopping->links);
  if (precision == PRECISION_64)
    return high;
  return field_read_su3(
      derived_narrowed(&hopping->low_links[precision], hopping->links, hopping->links));
}

static void send_faces(struct hop_launches *hop, struct faces *faces,
                       const struct schur_batch *batch) {
  const struct field *in = batch->systems->in;
  hop->swaps = faces_swaps(faces, in->precision, batch->count);
  if (hop->swaps.count == 0)
    return;
  struct faces_pack_args args[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++)
    args[i] = (struct faces_pack_args){{hop->transport->outgoing.data, i, batch->count},
                                       hop->args[i].in,
                                       faces_sites(faces, in->parity),
                                       in->ls,
                                       batch->dagger};
  struct launch launch = hop->launch;
  launch.items = faces_site_count(launch.geometry, faces->shape) * in->ls;
  kernel_faces_pack(launch, args);
  transport_send(hop->transport, &hop->swaps);
}

void hop_launches_begin(struct hop_launches *hop, struct hopping *hopping,
                        const struct schur_batch *batch) {
  const struct field *in = batch->systems->in;
  const struct su3_view links =
      hopping_links(hopping, MIN(in->precision, hopping->narrowest_links));
  for (int i = 0; i < batch->count; i++)
    hop->args[i] = (struct hop_args){.out = field_write(batch->systems[i].out),
                                     .in = field_read(batch->systems[i].in),
                                     .links = links,
                                     .parity = !in->parity,
                                     .dagger = batch->dagger,
                                     .sites = faces_order(&hopping->faces, !in->parity)};
  hop->launch = batch_launch(over_parity(in->lattice, in->precision), batch, &hop->lanes);
  hop->launch.items = faces_interior_count(&hopping->faces);
  hop->transport = batch->count > 1 ? batch->transport : &hopping->transport;
  hop->launched = 0;
  send_faces(hop, &hopping->faces, batch);
  hop->launch.team_size = in->ls;
}

bool hop_launches_next(struct hop_launches *hop) {
  if (hop->launched++ == 0)
    return true;
  if (hop->launched > 2 || hop->swaps.count == 0)
    return false;
  transport_receive(hop->transport, &hop->swaps);
  for (int i = 0; i < hop->lanes.count; i++) {
    hop->args[i].sites += hop->launch.items;
    hop->args[i].faces = (struct face_view){hop->transport->incoming.data, i, hop->lanes.count};
  }
  hop->launch.items = hop->launch.geometry->half_volume - hop->launch.items;
  return true;
}

void split_hops(const struct schur_batch *batch, struct field *own_odd,
                struct schur_batch hops[2]) {
  hops[0] = hops[1] = *batch;
  for (int i = 0; i < batch->count; i++) {
    const struct schur_system *system = &batch->systems[i];
    struct field *odd = field_recast(system->odd ? system->odd : own_odd, system->in->precision);
    hops[0].systems[i] = (struct schur_system){odd, system->in, .lane.halt = system->lane.halt};
    hops[1].systems[i].in = odd;
  }
}

struct schur_batch single_hop(struct field *out, struct field *in, bool dagger) {
  return (struct schur_batch){1, dagger, .systems = {{out, .in = in}}};
}

struct epilogue epilogue_of(const struct schur_system *system) {
  return (struct epilogue){field_read_if_any(system->residual),
                           field_read_if_any(system->shift != 0 ? system->mapped : NULL),
                           system->shift};
}
