/* The types of the keys of jobs on named fields, and what those jobs return. */
#pragma once

#include "core/model/field_type.h"
#include "core/model/record.h"
#include "proto/json/schema.h"

/* The choices of PARITY_TYPE are in the order of its enum, those of KIND_TYPE in that of
 * RESIDENT_KINDS, and those of TRIANGLE_TYPE in that of its enum after TRIANGLE_NONE. */
extern const struct type KIND_TYPE, PARITY_TYPE, TRIANGLE_TYPE;

extern const struct type FILL_TYPE, SHIFTS_TYPE;
extern const struct key POINT_KEYS[];

/* These take a name or a list of names. */
extern const struct type FIELDS_TYPE, ONE_FIELD_TYPE;

/* These hold complex numbers. */
extern const struct type VECTOR_TYPE, MATRIX_TYPE;

const char *kind_name(enum field_kind kind);

/* Gives words such as "a 64-bit spinor of even parity". */
struct phrase type_phrase(struct resident_type type);

/* Gives words such as "five-dimensional with ls 8". */
struct phrase dimensions_phrase(int ls);

struct json *result_field(struct resident_type type, size_t bytes);
