#include "core/formats/layout.h"

#include "core/formats/host_observables.h"
#include "core/model/site_name.h"
#include "kernels/geometry.h"

#include <stdlib.h>
#include <sys/param.h>

enum { CORNER_EXTENT = 4, BOUNDARY_EXTENT = 8, LINK_REALS = 4 * MATRIX_REALS };

/* Re tr / 3 has this spread over SU(3), and an effect must exceed so many standard errors. */
static const double RANDOM_SPREAD = 0.2357, SIGNIFICANT = 5;

/* A sample holds the links of a piece, and of one site beyond it. */
struct sample {
  struct box piece, box;
  double *links;
};

/* `sample->links` is the caller's to free, also after a failure. */
static enum status read_sample(const struct file *file, const struct payload *payload,
                               struct box piece, struct sample *sample, struct error *error) {
  *sample = (struct sample){piece, box_widened(piece, 0, 1), NULL};
  sample->links = calloc((size_t)box_sites(&sample->box), sizeof(double[LINK_REALS]));
  if (!sample->links)
    return error_set(error, STATUS_SYSTEM, "out of host memory");
  struct payload_io io = payload_begin(file, payload);
  const enum status status = payload_read(&io, &piece, &sample->box, sample->links, error);
  payload_end(&io);
  return status;
}

static struct box corner_of(const int lattice[4], int extent) {
  struct box corner = box_of_lattice(lattice);
  for (int mu = 0; mu < 4; mu++)
    corner.extent[mu] = MIN(lattice[mu], extent);
  return corner;
}

/* These are the extremes of the six planes' mean plaquettes, and their error in a random field. */
struct planes {
  double least, greatest, error;
};

static enum status sample_planes(const struct file *file, const struct payload *payload,
                                 struct planes *planes, struct error *error) {
  struct sample sample;
  const enum status status =
      read_sample(file, payload, corner_of(payload->lattice, CORNER_EXTENT), &sample, error);
  const int sites = box_sites(&sample.piece);
  *planes = (struct planes){1, -1, RANDOM_SPREAD / sqrt(sites)};
  for (int plane = 0; plane < PLANES && status == STATUS_OK; plane++) {
    double sum = 0;
    for (int i = 0; i < sites; i++)
      sum += host_plaquette_at(&sample.box, sample.links, box_point(&sample.piece, i),
                               plane_first_axis(plane), plane_second_axis(plane));
    planes->least = fmin(planes->least, sum / sites);
    planes->greatest = fmax(planes->greatest, sum / sites);
  }
  free(sample.links);
  return status;
}

static bool exceeds(double a, double b, struct planes planes) {
  return a - b > SIGNIFICANT * planes.error;
}

/* Returns whether some planes are ordered and others random, as when an extent is wrong. */
static bool is_uneven(struct planes planes) {
  return planes.least < planes.greatest / 4 && exceeds(planes.greatest, planes.least, planes);
}

static bool is_disordered(struct planes planes) {
  return !exceeds(planes.least, 0, planes) || is_uneven(planes);
}

/* Swaps the readings if the `second` is preferred, and drops the other if that choice is `sure`. */
static void rank_readings(struct readings *readings, bool second, bool sure) {
  if (second) {
    const struct gauge_header first = readings->headers[0];
    readings->headers[0] = readings->headers[1];
    readings->headers[1] = first;
  }
  readings->count = sure ? 1 : 2;
}

static bool has_lattice(const struct gauge_header *header, const int *lattice) {
  return lattice && memcmp(header->payload.lattice, lattice, sizeof header->payload.lattice) == 0;
}

static enum status choose_order(const struct file *file, const int *lattice,
                                struct readings *readings, struct error *error) {
  struct gauge_header *headers = readings->headers;
  headers[1] = header_as_ddalphaamg(headers[0]);
  TRY(header_find_signs(file, &headers[1], error));
  struct planes planes[2];
  for (int i = 0; i < 2; i++) {
    TRY(sample_planes(file, &headers[i].payload, &planes[i], error));
    headers[i].disordered = is_disordered(planes[i]);
  }
  const double gain = planes[1].least - planes[0].least;
  const bool sure = exceeds(fabs(gain), 0, planes[0]);
  /* In a free field both orders give the stated plaquette, so the expected lattice goes first. */
  rank_readings(readings,
                sure ? gain > 0
                     : has_lattice(&headers[1], lattice) && !has_lattice(&headers[0], lattice),
                sure);
  return STATUS_OK;
}

struct mean {
  double sum, squares;
  int count;
};

static void mean_add(struct mean *mean, double value) {
  mean->sum += value;
  mean->squares += value * value;
  mean->count++;
}

/* Returns 1 or -1 if the mean is significantly above or below 0, and otherwise 0. */
static int mean_sign(struct mean mean) {
  const double rounding = 1e-6, value = mean.sum / mean.count;
  const double error = sqrt(fmax(mean.squares / mean.count - value * value, 0) / mean.count);
  if (mean.count < 8 || !(fabs(value) > SIGNIFICANT * error + rounding))
    return 0;
  return value > 0 ? 1 : -1;
}

/* A boundary is the links along `axis` that start on one slice. */
struct boundary {
  int axis, slice;
};

/* Two rows times -1 rebuild to diag(-1, -1, 1) U. */
static void flip_rows(const struct sample *sample, struct boundary boundary) {
  for (int site = 0; site < box_sites(&sample->box); site++) {
    double *link = sample->links + site * LINK_REALS + boundary.axis * MATRIX_REALS;
    if (box_point(&sample->box, site).x[boundary.axis] == boundary.slice)
      for (int i = 0; i < 2 * MATRIX_REALS / 3; i++)
        link[i] = -link[i];
  }
}

/* Signs in two rows spoil the plaquettes across the boundary. Gives 1 if those are better with the
 * signs removed, -1 if worse, and 0 if they cannot tell. */
static int compare_signs(const struct sample *stored, const struct sample *flipped, int axis) {
  struct mean gain = {0};
  for (int i = 0; i < box_sites(&stored->piece); i++) {
    const struct point p = box_point(&stored->piece, i);
    for (int mu = 0; mu < 4; mu++)
      if (mu != axis)
        mean_add(&gain, host_plaquette_at(&stored->box, flipped->links, p, mu, axis) -
                            host_plaquette_at(&stored->box, stored->links, p, mu, axis));
  }
  return mean_sign(gain);
}

/* Where the links are near 1, the signs show on the diagonal instead. */
static bool diagonal_has_signs(const struct sample *stored) {
  struct mean upper = {0}, lower = {0};
  for (int i = 0; i < box_sites(&stored->piece); i++) {
    const int site = box_index(&stored->box, box_point(&stored->piece, i));
    const double *link = stored->links + site * LINK_REALS + TIME_AXIS * MATRIX_REALS;
    mean_add(&upper, link[0] + link[8]);
    mean_add(&lower, link[16]);
  }
  return mean_sign(upper) < 0 && mean_sign(lower) > 0;
}

struct sign_test {
  bool signs, sure;
};

static enum status look_for_signs(const struct file *file, const struct payload *payload,
                                  struct boundary boundary, struct sign_test *test,
                                  struct error *error) {
  struct box piece = corner_of(payload->lattice, BOUNDARY_EXTENT);
  piece.origin[boundary.axis] = boundary.slice;
  piece.extent[boundary.axis] = 1;
  struct sample stored, flipped = {0};
  enum status status = read_sample(file, payload, piece, &stored, error);
  if (status == STATUS_OK)
    status = read_sample(file, payload, piece, &flipped, error);
  if (status == STATUS_OK) {
    flip_rows(&flipped, boundary);
    const int sign = compare_signs(&stored, &flipped, boundary.axis);
    *test = (struct sign_test){sign ? sign > 0 : diagonal_has_signs(&stored), sign != 0};
  }
  free(stored.links);
  free(flipped.links);
  return status;
}

/* Only two-row files need this check, since in three rows the determinant shows such signs. */
static enum status refuse_other_signs(const struct file *file, const struct payload *payload,
                                      struct error *error) {
  for (int i = 0; i < 2 * TIME_AXIS + 1; i++) {
    const struct boundary boundary = {i / 2, i % 2 ? payload->lattice[i / 2] - 1 : 0};
    struct sign_test test = {0};
    TRY(look_for_signs(file, payload, boundary, &test, error));
    if (test.sure && test.signs)
      return error_set(error, STATUS_INPUT,
                       "its two-row links along %c hold boundary signs at %c = %d, and hmcd "
                       "removes only those of the last time slice",
                       "xyzt"[boundary.axis], "xyzt"[boundary.axis], boundary.slice);
  }
  return STATUS_OK;
}

static enum status choose_signs(const struct file *file, struct readings *readings,
                                struct error *error) {
  struct gauge_header *headers = readings->headers;
  const struct payload *payload = &headers[0].payload;
  struct sign_test test = {0};
  TRY(look_for_signs(file, payload, (struct boundary){TIME_AXIS, payload->lattice[TIME_AXIS] - 1},
                     &test, error));
  headers[1] = headers[0];
  headers[1].payload.time_signs = true;
  rank_readings(readings, test.signs, test.sure);
  return refuse_other_signs(file, payload, error);
}

/* A lattice of twice or half the volume also fits the size, in the other precision. */
static enum status check_assumed_precision(const struct file *file, const struct payload *payload,
                                           struct error *error) {
  struct sample sample;
  const enum status status =
      read_sample(file, payload, corner_of(payload->lattice, 1), &sample, error);
  double norm = 0;
  for (int i = 0; i < MATRIX_REALS && status == STATUS_OK; i++)
    norm += sample.links[i] * sample.links[i];
  free(sample.links);
  if (status != STATUS_OK || fabs(norm - 3) < 0.01)
    return status;
  return error_set(error, STATUS_INPUT,
                   "no header states its lattice, and its data do not fit the lattice %s: in the "
                   "%d bits that this implies, they are no links",
                   lattice_name(payload->lattice).text, payload->precision);
}

/* The size cannot tell the order of the extents, so the other orders are tried too. */
static enum status check_assumed_lattice(const struct file *file, const struct payload *payload,
                                         struct planes planes, struct error *error) {
  TRY(check_assumed_precision(file, payload, error));
  const struct site_name assumed = lattice_name(payload->lattice);
  for (int choice = 0; choice < 4 * 4 * 4 * 4; choice++) {
    struct payload other = *payload;
    unsigned used = 0;
    for (int mu = 0; mu < 4; mu++) {
      other.lattice[mu] = payload->lattice[choice >> 2 * mu & 3];
      used |= 1U << (choice >> 2 * mu & 3);
    }
    struct planes others = planes;
    if (used == 0xf)
      TRY(sample_planes(file, &other, &others, error));
    if (exceeds(others.least, planes.least, planes))
      return error_set(error, STATUS_INPUT,
                       "no header states its lattice, and its links are out of order on the "
                       "lattice %s; they fit %s better",
                       assumed.text, lattice_name(other.lattice).text);
  }
  if (!is_uneven(planes))
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "no header states its lattice, and its links are out of order on the lattice %s",
                   assumed.text);
}

/* With neither a checksum nor a plaquette, only the sample vouches for the order of the links. */
static enum status take_placeholder(struct readings *readings, struct error *error) {
  struct gauge_header *header = readings->headers;
  if (header->plaquette != 0)
    return STATUS_OK;
  if (header->disordered)
    return error_set(error, STATUS_INPUT,
                     "its header's plaquette is the placeholder 0, and neighbouring links are "
                     "unrelated, so they may be out of order");
  if (readings->count == 1) {
    header->plaquette = NAN;
    header->has_placeholders = true;
  }
  return STATUS_OK;
}

enum status layout_read(const struct file *file, const int *lattice, struct readings *readings,
                        struct error *error) {
  struct gauge_header *header = readings->headers;
  readings->count = 1;
  TRY(header_read(file, lattice, header, error));
  if (header->format == FORMAT_OPENQCD) {
    TRY(choose_order(file, lattice, readings, error));
    return take_placeholder(readings, error);
  }
  if (header->payload.two_rows && !header->payload.open)
    TRY(choose_signs(file, readings, error));
  struct planes planes;
  TRY(sample_planes(file, &header->payload, &planes, error));
  for (int i = 0; i < readings->count; i++)
    readings->headers[i].disordered = is_disordered(planes);
  if (header->format == FORMAT_HIREP)
    return take_placeholder(readings, error);
  return header->lattice_assumed ? check_assumed_lattice(file, &header->payload, planes, error)
                                 : STATUS_OK;
}

enum status layout_try(const struct readings *readings, layout_attempt *attempt, void *context,
                       bool ignore_plaquette, struct gauge_file_info *info, struct error *error) {
  for (int i = 0; i < readings->count && readings->count > 1; i++) {
    *info = (struct gauge_file_info){.header = readings->headers[i]};
    const enum status status = attempt(context, false, info, error);
    if (status != STATUS_INPUT || (i == 0 && !info->plaquette_ignored))
      return status;
  }
  *info = (struct gauge_file_info){.header = readings->headers[0]};
  return attempt(context, ignore_plaquette, info, error);
}
