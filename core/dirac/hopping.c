#include "core/dirac/hopping.h"

#include "kernels/device.h"

void hopping_init(struct hopping *hopping, struct arena *arena, struct field *links, int ls,
                  const double theta[4]) {
  *hopping = (struct hopping){.links = links};
  memcpy(hopping->theta, theta, sizeof hopping->theta);
  if (!theta_is_zero(theta))
    arena_reserve(arena, &hopping->phases, MEMORY_DEVICE, sizeof(double[4][2]));
  for (enum precision precision = PRECISION_32; precision < PRECISION_COUNT; precision++)
    field_init(&hopping->low_links[precision].field, arena, links->lattice, FIELD_MATRIX,
               precision);
  faces_init(&hopping->faces, arena, &links->lattice->halo, hopping_shape(ls).faces, 1);
}

struct su3_view hopping_links(struct hopping *hopping, enum precision precision) {
  const struct su3_view high = field_read_su3_halo(hopping->links);
  if (precision == PRECISION_64)
    return high;
  return field_read_su3(
      derived_narrowed(&hopping->low_links[precision], hopping->links, hopping->links));
}

void phases_of(const double theta[4], double phases[4][2]) {
  for (int mu = 0; mu < 4; mu++) {
    phases[mu][0] = cos(theta[mu]);
    phases[mu][1] = sin(theta[mu]);
  }
  comm_broadcast(phases, 4 * sizeof *phases);
}

const double *hopping_phases(struct hopping *hopping) {
  if (hopping->phases.data && !hopping->has_set_phases) {
    double phases[4][2];
    phases_of(hopping->theta, phases);
    device_upload(hopping->phases.data, phases, sizeof phases);
    hopping->has_set_phases = true;
  }
  return hopping->phases.data;
}

struct face_traffic traffic_into_hop(struct hopping *hopping, const struct schur_batch *hop) {
  return (struct face_traffic){faces_of(hop, &hopping->faces), .sends = true,
                               hop->systems->in->parity, hop->dagger};
}

static void send_faces(const struct hop *hop, struct hopping *hopping,
                       const struct schur_batch *batch) {
  struct faces_pack_args args[MAX_SYSTEMS];
  for (int i = 0; i < batch->count; i++)
    args[i].in = hop->args[i].in;
  struct launch launch = over_field(batch->systems->in);
  launch.batch = &hop->lanes;
  LAUNCH_BY_REGION(faces_pack, launch, traffic_into_hop(hopping, batch), args);
}

void hop_begin(struct hop *hop, struct hopping *hopping, const struct schur_batch *batch) {
  const struct field *in = batch->systems->in;
  const struct su3_view links = hopping_links(hopping, in->precision);
  for (int i = 0; i < batch->count; i++)
    hop->args[i] = (struct hop_args){.out = field_write(batch->systems[i].out),
                                     .in = field_lend_halo(batch->systems[i].in),
                                     .links = links,
                                     .phases = hopping_phases(hopping),
                                     .parity = !in->parity,
                                     .dagger = batch->dagger,
                                     .negated = batch->negated};
  hop->regions = (struct region_launches){
      batch_launch(over_parity(in->lattice, in->precision), batch, &hop->lanes),
      .traffic = {faces_of(batch, &hopping->faces), .reads = true, batch->sends_faces, !in->parity,
                  batch->next_dagger}};
  struct launch *whole = &hop->regions.whole;
  whole->team_size = in->ls;
  whole->slice_items = whole->items / whole->geometry->local[TIME_AXIS];
  whole->item_bytes = (2 * SPINOR_REALS * in->ls * batch->count + DIRECTIONS * TWO_ROW_REALS) *
                      precision_bits(in->precision) / 8;
  if (!batch->faces_sent && is_split(&in->lattice->geometry))
    send_faces(hop, hopping, batch);
}

bool hop_next(struct hop *hop) {
  if (!region_launches_next(&hop->regions))
    return false;
  struct launch launch = hop->regions.launch;
  launch.items = 0;
  for (int mu = 0; mu < 4; mu++)
    launch.items += 2 * launch.region.faces[mu].values;
  struct faces_unpack_args args[MAX_SYSTEMS];
  for (int i = 0; i < hop->lanes.count; i++)
    args[i] = (struct faces_unpack_args){hop->args[i].in, hop->args[i].dagger};
  kernel_faces_unpack(launch, args);
  return true;
}

void split_hops(const struct schur_batch *batch, struct field *own_odd,
                struct schur_batch hops[2]) {
  hops[0] = hops[1] = *batch;
  hops[0].sends_faces = hops[1].faces_sent = true;
  hops[0].next_dagger = batch->dagger;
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
