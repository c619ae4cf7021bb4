/* The table of methods. A method is one row, which states its keys, how they are read and how the
 * queue must treat it. Validation, the help and the answer to rpc.discover all come from that
 * row. */
#pragma once

#include "core/model/record.h"
#include "proto/json/schema.h"
#include "proto/rpc/method_list.h"

#define METHOD_ID(id, handler) id,
#define MEASUREMENT_ID(ID, ...) METHOD_MEASURE_##ID,
enum method { EACH_QUERY(METHOD_ID) EACH_JOB(METHOD_ID) MEASUREMENTS(MEASUREMENT_ID) METHOD_COUNT };

/* A query is answered by the socket thread. A job is queued, and runs on all ranks. */
enum method_kind { QUERY, JOB };

enum method_flag {
  METHOD_HAS_EFFECT = 1 << 0,      /* a query that runs even if nobody reads its reply */
  METHOD_CONTROLS = 1 << 1,        /* a query that watchers may not call */
  METHOD_IS_STEP = 1 << 2,         /* it is part of a manual trajectory, from md.begin to md.end */
  METHOD_OPENS = 1 << 3,           /* it opens a manual trajectory */
  METHOD_MOVES = 1 << 4,           /* it changes the links or momenta of the open trajectory */
  METHOD_CHANGES_RUN = 1 << 5,     /* it adds whole trajectories, or changes their settings */
  METHOD_SETS_TARGET = 1 << 6,     /* the keyed jobs after it are meant for the links it asks for */
  METHOD_COMMITS = 1 << 7,         /* its effect is in a checkpoint, and a retry would double it */
  METHOD_NEEDS_LINKS = 1 << 8,     /* it uses the chain's links, although no key names them */
  METHOD_NEEDS_OPEN = 1 << 9,      /* it needs an open trajectory */
  METHOD_NEEDS_MEMORY = 1 << 10,   /* a restart loses what it works on, although no key names it */
  METHOD_SETS_HIERARCHY = 1 << 11, /* it replaces or frees the multigrid hierarchy */
  METHOD_MAKES_FORCE = 1 << 12,    /* its output is a force, which a step will use */
  METHOD_MAKES_SOURCE = 1 << 13,   /* its output owes nothing to the trajectory */
  METHOD_SAVES_FILE = 1 << 14,     /* it writes the file that its key `file` names */
  METHOD_SAVES_LINKS = 1 << 15,    /* it sees the last complete trajectory, also in an open one */
  METHOD_UNGUARDED = 1 << 16,      /* its key `trajectory` is no guard */
};

/* The keys of a method that name fields, and those that give coefficients. */
struct field_roles {
  const char *inputs[2], *outputs[2], *numbers[3];
  const char *input_synonyms[2]; /* other names for the two keys in `inputs` */
  bool in_place;                 /* the method also reads its outputs */
  bool matrix;                   /* numbers[0] is a matrix with a column for each output */
};

struct reading;

struct method_info {
  const char *name;
  enum method_kind kind;
  const char *summary, *result;
  const struct key *params; /* or NULL */
  uint64_t flags;
  const struct measurement_kind *measurement; /* the row that gives its further keys, or NULL */
  struct field_roles fields;
  const char *step_size; /* the key that gives the size of a recorded step, or NULL */
  /* Reads and checks the method's own keys, after those that several methods share. Optional. */
  enum status (*read)(const struct reading *reading);
  /* Checks the limits that hold for a new request, but not for a stored job. Optional. */
  enum status (*check_new)(const struct reading *reading);
};

extern const struct method_info METHODS[METHOD_COUNT];

/* Says whether the method has any of these flags. */
static inline bool method_has(enum method method, unsigned flags) {
  return METHODS[method].flags & flags;
}

/* The values of md.end's `decision` are those of enum decision, followed by this one. */
enum { END_DISCARD = DECIDE_REJECT + 1 };
extern const char *const ENDING_NAMES[];

enum topic { TOPIC_FORCE, TOPIC_TRAJECTORY, TOPIC_JOB, TOPIC_SAVED, TOPIC_STOP, TOPIC_COUNT };
extern const char *const TOPIC_NAMES[];

enum status method_find(const char *name, enum method *method, struct error *error);

/* Gives the type of the method's `params`. */
struct type method_params(enum method method);

void method_help(enum method method, FILE *out);

/* Builds the OpenRPC document. */
struct json *methods_describe(void);
