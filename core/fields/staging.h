/* Staging carries boxes of a rank's own sites between the device and an array on the host, which is
 * laid out as kernels/site/transfer.h says. No function here is collective. */
#pragma once

#include "core/fields/field.h"

struct staging {
  struct field *halves;
  int half_count;
  struct buffer device, host;
};

/* Serves one gauge-like field or the one or two parities of a spinor, in boxes of up to `sites`. */
void staging_init(struct staging *staging, struct arena *arena, struct field *halves,
                  int half_count, int sites);

double *staging_array(const struct staging *staging);

/* The caller must raise the field's version, once for all boxes, since ranks must agree on it. */
void staging_upload(struct staging *staging, const struct box *box);

/* Uploads only those links of the box that have their odd end in `odd_ends`. */
void staging_upload_links(struct staging *staging, const struct box *box,
                          const struct box *odd_ends);

/* A parity that the field lacks is zero in the array. */
void staging_download(struct staging *staging, const struct box *box);
