/* A quark's object as a struct and back, with the rules that span its keys. */
#ifndef HMCD_PROTO_ENSEMBLE_QUARK_OBJECT_H
#define HMCD_PROTO_ENSEMBLE_QUARK_OBJECT_H

#include "core/model/ensemble.h"
#include "proto/json/json.h"

/* For a value that has passed schema_check(). */
enum status quark_read(const struct json *object, struct quark_params *quark, struct error *error);

/* The same for a value of ANY_QUARK_TYPE. */
enum status quark_read_any(const struct json *value, const struct ensemble *ensemble,
                           struct quark_params *quark, struct error *error);

/* For a value of STOUT_TYPE, or NULL. An error starts with "stout". */
enum status stout_read(const struct json *object, struct stout_params *stout, struct error *error);

/* Sets the solver from a value of SOLVER_TYPE. An error starts with "solver". */
enum status quark_set_solver(struct quark_params *quark, const struct json *value,
                             struct error *error);

/* What a quark must also satisfy to be part of an ensemble. */
enum status quark_check_sea(const struct quark_params *quark, struct error *error);

/* Add the keys that a chain may not change, and those that it may. */
void quark_put_action(struct json *object, const struct quark_params *quark);
void quark_put_settings(struct json *object, const struct quark_params *quark);

/* With both. */
struct json *quark_to_json(const struct quark_params *quark);

#endif
