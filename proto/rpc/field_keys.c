#include "proto/rpc/field_keys.h"

#include "kernels/site/aggregates.h"
#include "kernels/site/lists.h"

#define LIST_OF(type, most) TYPE_LIST, .min = 1, .max = (most), .item = (type)

const struct type KIND_TYPE = {TYPE_CHOICE,
                               .choices = WORDS("spinor", "matrix", "tensor", "coarse", "colour")};
const struct type PARITY_TYPE = {TYPE_CHOICE, .choices = WORDS("even", "odd", "both")};
const struct type TRIANGLE_TYPE = {TYPE_CHOICE, .choices = WORDS("upper", "lower")};

const struct key POINT_KEYS[] = {
    {"site", &SITE_TYPE, "[0,0,0,0]", "x, y, z, t", READ_INTO(fill, site)},
    {"s", TYPE(TYPE_INTEGER, .min = 0, .max = MAX_LS - 1), "0", "the fifth coordinate",
     READ_INTO(fill, s)},
    {"spin", TYPE(TYPE_INTEGER, .min = 0, .max = 3), "0",
     "of the entry; in a coarse field its chirality", READ_INTO(fill, spin)},
    {"colour", TYPE(TYPE_INTEGER, .min = 0, .max = MAX_VECTORS - 1), "0",
     "of the entry; up to 2 in a spinor", READ_INTO(fill, colour)},
    {0}};

static const struct key FILL_KEYS[] = {
    {"gaussian", TYPE(TYPE_SEED), KEY_OPTIONAL, "the seed of entries with density exp(-|z|^2)"},
    {"point", TYPE(TYPE_OBJECT, .keys = POINT_KEYS), KEY_OPTIONAL,
     "1 in one entry of a spinor or coarse field"},
    {0}};

const struct type FILL_TYPE = {TYPE_EITHER, .plain = TYPE(TYPE_CHOICE, .choices = WORDS("zero")),
                               .other = TYPE(TYPE_OBJECT, .keys = FILL_KEYS)};

const struct type SHIFTS_TYPE = {LIST_OF(TYPE(TYPE_REAL, .min = 0, .max = INFINITY), MAX_LIST)};

const struct type FIELDS_TYPE = {TYPE_EITHER, .plain = &NAME_TYPE,
                                 .other = TYPE(LIST_OF(&NAME_TYPE, MAX_LIST))};
const struct type ONE_FIELD_TYPE = {TYPE_EITHER, .plain = &NAME_TYPE,
                                    .other = TYPE(LIST_OF(&NAME_TYPE, 1))};

static const struct type COMPLEX = {TYPE_EITHER, .plain = &REAL_TYPE,
                                    .other =
                                        TYPE(TYPE_LIST, .min = 2, .max = 2, .item = &REAL_TYPE)};
const struct type VECTOR_TYPE = {LIST_OF(&COMPLEX, MAX_LIST)};
const struct type MATRIX_TYPE = {LIST_OF(&VECTOR_TYPE, MAX_LIST)};

const char *kind_name(enum field_kind kind) {
  int index = 0;
  while (index < RESIDENT_KIND_COUNT - 1 && RESIDENT_KINDS[index] != kind)
    index++;
  return KIND_TYPE.choices[index];
}

struct phrase type_phrase(struct resident_type type) {
  static const char *const parities[] = {
      [EVEN] = " of even parity", [ODD] = " of odd parity", [BOTH_PARITIES] = " of both parities"};
  struct phrase phrase;
  char shape[128] = "";
  const bool coarse = type.kind == FIELD_COARSE;
  if (coarse)
    snprintf(shape, sizeof shape, " on level %d, with %dx%dx%dx%d sites and %d vectors", type.level,
             type.lattice[0], type.lattice[1], type.lattice[2], type.lattice[3], type.vectors);
  else if (type.ls != LS_4D)
    snprintf(shape, sizeof shape, " with ls %d", type.ls);
  snprintf(phrase.text, sizeof phrase.text, "a %d-bit %s%s%s", precision_bits(type.precision),
           coarse                      ? "coarse field"
           : type.kind == FIELD_COLOUR ? "colour vector"
                                       : kind_name(type.kind),
           kind_has_parity(type.kind) ? parities[type.parity] : "", shape);
  return phrase;
}

struct phrase dimensions_phrase(int ls) {
  struct phrase phrase = {"four-dimensional"};
  if (ls != LS_4D)
    snprintf(phrase.text, sizeof phrase.text, "five-dimensional with ls %d", ls);
  return phrase;
}

struct json *result_field(struct resident_type type, size_t bytes) {
  struct json *result = json_object();
  json_put_string(result, "kind", kind_name(type.kind));
  json_put_string(result, "parity", PARITY_TYPE.choices[type.parity]);
  json_put_integer(result, "precision", precision_bits(type.precision));
  json_put_integer(result, "bytes", (int64_t)bytes);
  if (type.kind == FIELD_COARSE) {
    json_put_integer(result, "level", type.level);
    json_put_ints(result, "lattice", type.lattice, 4);
    json_put_integer(result, "vectors", type.ls);
  } else if (type.ls != LS_4D) {
    json_put_integer(result, "ls", type.ls);
  }
  return result;
}
