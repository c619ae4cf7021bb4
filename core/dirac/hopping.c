#include "core/dirac/hopping.h"

#include <sys/param.h>

static size_t half_spinor_bytes(enum precision precision) {
  return HALF_SPINOR_REALS * (size_t)precision_bits(real_precision(precision)) / 8;
}

void hopping_init(struct hopping *hopping, struct arena *arena, struct field *links,
                  enum precision narrowest_links, int ls) {
  *hopping = (struct hopping){.links = links, .narrowest_links = narrowest_links};
  for (enum precision precision = PRECISION_32; precision <= narrowest_links; precision++)
    field_init(&hopping->low_links[precision].field, arena, links->lattice, FIELD_MATRIX,
               precision);
  const struct geometry *g = &links->lattice->geometry;
  const size_t face_sites = (size_t)(g->spinor_sites - g->half_volume) * (size_t)ls;
  transport_init(&hopping->transport, arena, face_sites * half_spinor_bytes(PRECISION_64));
}

struct su3_view hopping_links(struct hopping *hopping, enum precision precision) {
  const struct su3_view high = field_read_su3_halo(hopping->links);
  if (precision == PRECISION_64)
    return high;
  return field_read_su3(
      derived_narrowed(&hopping->low_links[precision], hopping->links, hopping->links));
}

static void send_faces(struct hop_launches *hop, const struct field *in) {
  struct halo *halo = &in->lattice->halo;
  struct faces_pack_args args = {hop->transport->outgoing.data, field_read(in), .ls = in->ls,
                                 .dagger = hop->args->dagger};
  struct launch launch = {halo->geometry, in->precision, .halt = hop->launch.halt};
  for (int mu = 0; mu < 4; mu++) {
    const int values = halo->geometry->face_sites[mu] * in->ls;
    if (values == 0)
      continue;
    for (int direction = 2 * mu; direction < 2 * mu + 2; direction++) {
      args.sites[direction] = halo_face_sites(halo, in->parity, direction);
      args.directions[launch.groups++] = direction;
    }
    launch.items = MAX(launch.items, values);
    hop->swaps.axes[hop->swaps.count++] =
        halo_swap(halo, mu, (size_t)values * half_spinor_bytes(in->precision));
  }
  if (hop->swaps.count == 0)
    return;
  kernel_faces_pack(launch, &args);
  transport_send(hop->transport, &hop->swaps);
}

struct hop_launches hop_launches_begin(struct hopping *hopping, struct hop_args *args,
                                       struct field *out, const struct field *in,
                                       struct schur_options options) {
  struct lattice *lattice = in->lattice;
  const struct geometry *g = &lattice->geometry;
  const struct su3_view links =
      hopping_links(hopping, MIN(in->precision, hopping->narrowest_links));
  *args = (struct hop_args){.out = field_write(out),
                            .in = field_read(in),
                            .links = links,
                            .parity = out->parity,
                            .dagger = options.dagger};
  struct hop_launches hop = {.launch = {.geometry = g,
                                        .precision = in->precision,
                                        .items = interior_sites(g),
                                        .team_size = in->ls,
                                        .tally = options.tally,
                                        .sums = options.other ? 3 : 1,
                                        .halt = options.halt},
                             .args = args,
                             .transport = &hopping->transport};
  args->sites = lattice_hop_order(lattice, out->parity);
  send_faces(&hop, in);
  return hop;
}

bool hop_launches_next(struct hop_launches *hop) {
  if (hop->launched++ == 0)
    return true;
  if (hop->launched > 2 || hop->swaps.count == 0)
    return false;
  transport_receive(hop->transport, &hop->swaps);
  hop->args->sites += hop->launch.items;
  hop->args->faces = hop->transport->incoming.data;
  hop->launch.items = hop->launch.geometry->half_volume - hop->launch.items;
  return true;
}

struct epilogue epilogue_of(struct schur_options options) {
  struct epilogue epilogue = {.alpha = options.alpha, .shift = options.shift};
  if (options.other)
    epilogue.other = field_read(options.other);
  if (options.residual)
    epilogue.residual = field_read(options.residual);
  if (options.p)
    epilogue.p = field_read(options.p);
  return epilogue;
}
