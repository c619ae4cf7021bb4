/* Turns an ensemble file into a struct ensemble and back, compares two, and changes one in part. */
#pragma once

#include "core/model/ensemble_keys.h"
#include "proto/json/schema.h"

/* Validates `file`, to which it adds the defaults. An error names the key. */
enum status ensemble_read(struct json *file, struct ensemble *ensemble, struct error *error);
enum status ensemble_read_file(const char *path, struct ensemble *ensemble, struct error *error);

/* Reading takes every tolerance that a stored run may have. This applies the limits for new ones:
 * to those that differ from `before`, or to both if that is NULL. */
enum status ensemble_check_tolerances(const struct ensemble *ensemble,
                                      const struct ensemble *before, struct error *error);

/* Fills in what `file` has omitted, as the run that it continues has it. */
void ensemble_follow(struct ensemble *file, const struct ensemble *stored);

/* Does that for the blocks of multigrid alone. */
void ensemble_follow_blocks(struct ensemble *file, const struct ensemble *stored);

/* Turns names of terms and quarks into indices of ensemble_terms(), in order. `taken` has a bit for
 * each term met so far, and one that is met again is refused. */
enum status ensemble_read_terms(const struct ensemble *ensemble, const struct json *names,
                                int indices[MAX_TERMS], int *count, uint64_t *taken,
                                struct error *error);

/* Returns the keys that have any of those roles. */
struct json *ensemble_write(const struct ensemble *ensemble, unsigned roles);

/* Returns the whole file, with all defaults that do not depend on the run. It reads back as the
 * same struct. */
struct json *ensemble_to_json(const struct ensemble *ensemble);

/* Returns the settings that a record keeps, with the solvers that "auto" means there. They hold the
 * blocks of multigrid only if it is among those. */
struct json *ensemble_settings(const struct ensemble *ensemble);

/* The first compares the whole files, and the second only the settings. */
bool ensemble_equal(const struct ensemble *a, const struct ensemble *b);
bool ensemble_runs_alike(const struct ensemble *a, const struct ensemble *b);

/* Returns the whole file, but without a list of terms that new Hasenbusch masses would outdate. */
struct json *ensemble_to_amend(const struct ensemble *ensemble);

/* Lays a part of an ensemble file over another, matching quarks by name and levels by position. */
enum status ensemble_merge(struct json *whole, const struct json *part, struct error *error);

/* Changes what `settings`, a part of an ensemble file, gives, for a chain at `trajectory`. */
enum status ensemble_amend(const struct ensemble *ensemble, const struct json *settings,
                           int trajectory, struct ensemble *amended, struct error *error);

/* Changes in `configured` exactly the keys in which the file `edited` differs from `original`. */
enum status ensemble_apply_edits(const struct ensemble *configured, const struct ensemble *original,
                                 const struct ensemble *edited, struct ensemble *result,
                                 struct error *error);

/* Fails, naming a key, unless both agree in every key that has the role KEY_IDENTITY. */
enum status ensemble_is_same_chain(const struct ensemble *stored, const struct ensemble *given,
                                   struct error *error);

/* Returns the keys that define the action. */
struct json *ensemble_action(const struct ensemble *ensemble);

/* Gives what a header says of that trajectory's links. */
void ensemble_label(const struct ensemble *ensemble, int trajectory, struct gauge_label *label);

/* Says whether both have the same action, whatever their quarks are named. */
bool ensemble_has_same_action(const struct ensemble *a, const struct ensemble *b);

/* Fails, naming a key, unless a chain that `stored` took to `trajectory` may go on as `given`. */
enum status ensemble_continues(const struct ensemble *stored, const struct ensemble *given,
                               int trajectory, struct error *error);
