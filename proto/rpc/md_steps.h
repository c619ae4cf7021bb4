/* The steps of a manual trajectory, which its record lists so that a replay can take them again. */
#pragma once

#include "proto/rpc/methods.h"

struct md_step {
  enum method method;
  double dt;             /* the step, or the coefficient of an update */
  uint64_t terms;        /* the terms that kicked, or whose force an update used */
  char field[NAME_SIZE]; /* an outside field that it used, or empty */
  char label[NAME_SIZE]; /* an update's name in the logs */
};

/* `steps` has room for MAX_RECORDED_STEPS. Any more are only counted. */
struct md_steps {
  int64_t count;
  struct md_step *steps;
};

void md_steps_add(struct md_steps *list, const struct md_step *step);

/* Adds `step_count`, and `steps` unless they exceed the limits. */
void md_steps_put(struct json *record, const struct md_steps *list,
                  const struct ensemble *ensemble);

/* Reads a record's steps. Gives STATUS_STATE, with the reason, if they cannot be repeated. */
enum status md_steps_read(const struct json *record, const struct ensemble *ensemble,
                          struct md_steps *list, struct error *error);
