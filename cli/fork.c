/* `hmcctl fork` prepares a new run directory that starts from the stored links of another run. */
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/show.h"
#include "core/formats/gauge_stream.h"
#include "core/model/boundary.h"
#include "core/model/ensemble_keys.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/history.h"
#include "proto/rundir/stored_links.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_GENERATIONS = 100 }; /* a limit, since moved directories may form a cycle */

/* The origin is the parent run, and the trajectory at which the fork leaves it. */
struct origin {
  struct path dir;
  struct checkpoint checkpoint;
  struct stored_links stored;
  int trajectory;
  struct json *records; /* holds that trajectory's record, if there is one */
};

static enum status require_stored(const struct stored_links *stored, int wanted,
                                  struct error *error) {
  int before = -1, after = -1;
  for (size_t i = 0; i < stored->count && before < 0; i++)
    *(stored->files[i].trajectory > wanted ? &after : &before) = stored->files[i].trajectory;
  if (before == wanted)
    return STATUS_OK;
  if (after >= 0 && before >= 0)
    return error_set(error, STATUS_INPUT,
                     "the links of trajectory %d are not stored; the nearest are %d and %d", wanted,
                     before, after);
  if (after >= 0 || before >= 0)
    return error_set(error, STATUS_INPUT,
                     "the links of trajectory %d are not stored; the nearest are those of %d",
                     wanted, after >= 0 ? after : before);
  return error_set(error, STATUS_INPUT, "no links are stored");
}

static enum status find_trajectory(struct origin *origin, const char *number, struct error *error) {
  int wanted = origin->checkpoint.summary.trajectory;
  if (strcasecmp(number, "last") != 0)
    TRY(error_prefix(error, argument_int(number, 0, MAX_TRAJECTORY, &wanted, error),
                     "the trajectory, unless it is \"last\""));
  TRY(stored_links_list(origin->dir.text, &origin->stored, error));
  TRY(require_stored(&origin->stored, wanted, error));
  origin->trajectory = wanted;
  const struct path history = path_of("%s/%s", origin->dir.text, LOG_FILES[LOG_HISTORY]);
  const int64_t bytes = history_length(history.text);
  return bytes > 0 ? history_records(history.text, bytes, wanted, wanted, &origin->records, error)
                   : STATUS_OK;
}

static enum status open_origin(const struct invocation *invocation, struct origin *origin,
                               struct error *error) {
  if (!realpath(invocation->address.dir, origin->dir.text))
    return disk_error(error, "open the run directory", invocation->address.dir);
  TRY(stored_run_checkpoint(origin->dir.text, &origin->checkpoint, error));
  return find_trajectory(origin, invocation->arguments[0], error);
}

/* Returns the parent's ensemble without its warm-up. It takes the new directory's name, if that is
 * a valid name. */
static struct json *inherit(const struct origin *origin, const char *dir) {
  struct ensemble ensemble = origin->checkpoint.ensemble;
  if (schema_is_name(&NAME_TYPE, basename(dir)))
    stpcpy(ensemble.name, basename(dir));
  struct json *file = ensemble_to_amend(&ensemble);
  json_free(json_take(file, "warmup"));
  return file;
}

static void put_descent(struct json *file, const struct origin *origin, const char *dir) {
  const struct ensemble *old = &origin->checkpoint.ensemble;
  struct parent parent = {.seed = old->seed, .trajectory = origin->trajectory};
  memcpy(parent.dir, origin->dir.text, sizeof parent.dir);
  memcpy(parent.name, old->name, sizeof parent.name);
  snprintf(parent.checksum, sizeof parent.checksum, "%s",
           json_string(json_get(json_first(origin->records), "checksum")));
  json_set(file, "parent", schema_write(json_object(), &PARENT_TYPE, KEY_WRITTEN, &parent));
  struct json *start = json_set(file, "start", json_object());
  json_put_string(start, "file", path_of("%s/" FORK_START_FILE, dir).text);
  json_put_integer(start, "trajectory", parent.trajectory);
}

static enum status customise(struct json *file, const struct invocation *invocation,
                             struct error *error) {
  json_free(json_take(file, "start"));
  json_free(json_take(file, "parent"));
  TRY(ensemble_customise(file, invocation, error));
  if (json_get(file, "start") || json_get(file, "parent"))
    return error_set(error, STATUS_INPUT, "--settings: the fork itself sets start and parent");
  return STATUS_OK;
}

/* A fork continues its parent's numbering, so with an ancestor's seed it would draw that chain's
 * noise. Each run names its parent, so the check follows them as far as their directories exist. */
static enum status check_seed(uint64_t seed, const struct ensemble *parent, struct error *error) {
  static const char *const KIN[] = {"the parent", "the grandparent", "an ancestor"};
  int generation = seed == parent->seed ? 0 : -1;
  struct checkpoint ancestor = {.ensemble = *parent};
  for (int i = 1; i < MAX_GENERATIONS && generation < 0 && ancestor.ensemble.parent.dir[0]; i++) {
    generation = seed == ancestor.ensemble.parent.seed ? i : -1;
    if (stored_run_checkpoint(ancestor.ensemble.parent.dir, &ancestor, error) != STATUS_OK)
      break;
  }
  if (generation < 0)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT,
                   "seed: it is %s's, so both chains would have the same noise",
                   KIN[MIN(generation, 2)]);
}

/* The parent's spectrum says nothing of another action or lattice. What the fork's own file or
 * --settings gives is kept. */
static enum status reopen_solver_choices(struct json *file, const struct invocation *invocation,
                                         struct error *error) {
  if (invocation->argument_count > 2)
    return STATUS_OK;
  EACH_JSON (quark, json_get(file, "quarks"))
    json_free(json_take(quark, "multigrid_below"));
  struct json *settings;
  TRY(command_settings(invocation, &settings, error));
  const enum status status = ensemble_merge(file, settings, error);
  json_free(settings);
  return status;
}

static enum status check_child(struct json *file, const struct invocation *invocation,
                               const struct ensemble *parent, struct error *error) {
  struct ensemble child;
  TRY(ensemble_validate(file, &child, error));
  TRY(error_prefix(error, ensemble_check_tolerances(&child, NULL, error),
                   "a fork is a new run, so --settings must bring it within the limits"));
  TRY(check_seed(child.seed, parent, error));
  for (int axis = 0; axis < 4; axis++)
    if (child.lattice[axis] % parent->lattice[axis] != 0)
      return error_set(error, STATUS_INPUT, "lattice[%d]: %d is no multiple of the parent's %d",
                       axis, child.lattice[axis], parent->lattice[axis]);
  if (ensemble_is_open(parent) &&
      (!ensemble_is_open(&child) || child.lattice[3] != parent->lattice[3]))
    return error_set(error, STATUS_INPUT,
                     "the parent has open boundaries, so a fork must keep them, and its %d time "
                     "slices",
                     parent->lattice[3]);
  const bool tiled = memcmp(child.lattice, parent->lattice, sizeof child.lattice) != 0;
  struct gauge_label label;
  ensemble_label(parent, child.start.trajectory, &label);
  const bool differs = tiled || !ensemble_has_same_action(&child, parent);
  if (differs)
    TRY(reopen_solver_choices(file, invocation, error));
  const int warmup = differs ? ensemble_default_warmup(&child) : label.warmup_left;
  if (child.warmup_omitted && warmup > 0)
    json_put_integer(file, "warmup", warmup);
  if (tiled) {
    json_free(json_take(json_get(file, "start"), "tile"));
    json_put_bool(json_get(file, "start"), "tile", true);
  }
  return STATUS_OK;
}

/* The links are copied, since the parent deletes its old checkpoints. */
static enum status copy_links(const struct origin *origin, const struct links_file *links,
                              const char *dir, struct json *result, struct error *error) {
  const struct path path = path_of("%s/" FORK_START_FILE, dir);
  const struct conversion conversion = {
      .from.path = links->path,
      .to = path.text,
      .options = {.format = FORMAT_NERSC, .label.trajectory = links->trajectory}};
  struct gauge_file_info from, to;
  TRY(gauge_stream_convert(&conversion, &from, &to, error));
  if (json_first(origin->records))
    TRY(error_prefix(error, audit_links(&from, json_first(origin->records), error), "%s",
                     links->path));
  json_put_string(result, "links", links->path);
  json_put_integer(result, "precision", from.header.payload.precision);
  return STATUS_OK;
}

/* Copies the first sound file of that trajectory, and prefers one in 64 bits. */
static enum status copy_best_links(const struct origin *origin, const char *dir,
                                   struct json *result, struct error *error) {
  enum status status = error_set(error, STATUS_INPUT, "the links have just been replaced");
  for (int exact = 1; exact >= 0; exact--)
    for (size_t i = 0; i < origin->stored.count; i++) {
      const struct links_file *links = &origin->stored.files[i];
      if (links->trajectory != origin->trajectory ||
          links_file_is_exact(links, origin->checkpoint.ensemble.lattice) != exact)
        continue;
      status = copy_links(origin, links, dir, result, error);
      /* The next file is tried if this one is damaged, or if a running parent has just removed it.
       * A lack of permission is no reason to settle for fewer bits. */
      if (status != STATUS_INPUT && !(status == STATUS_PATH && disk_is_absent(links->path)))
        return status;
    }
  return status;
}

static enum status fill(const struct invocation *invocation, const struct origin *origin,
                        const char *dir, struct json *result, struct error *error) {
  struct json *file = NULL;
  if (invocation->argument_count > 2)
    TRY(json_read_file(invocation->arguments[2], &file, error));
  file = json_put(result, "ensemble", file ? file : inherit(origin, dir));
  if (json_kind(file) != JSON_OBJECT)
    return error_set(error, STATUS_INPUT, "%s is no ensemble file", invocation->arguments[2]);
  TRY(customise(file, invocation, error));
  put_descent(file, origin, dir);
  TRY(check_child(file, invocation, &origin->checkpoint.ensemble, error));
  TRY(copy_best_links(origin, dir, result, error));
  const struct path path = path_of("%s/" FORK_ENSEMBLE_FILE, dir);
  json_put_string(result, "dir", dir);
  json_put_string(result, "file", path.text);
  return disk_replace_json(path.text, json_copy(file), error);
}

static void count_entry(const char *name, void *count) {
  *(int *)count += strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Creates and fills the new directory. A failure leaves nothing behind. */
static enum status make_run(const struct invocation *invocation, const struct origin *origin,
                            struct json *result, struct error *error) {
  const char *name = invocation->arguments[1];
  const bool made = mkdir(name, 0777) == 0;
  struct path dir;
  if ((!made && errno != EEXIST) || !realpath(path_of("%s/.", name).text, dir.text))
    return disk_error(error, "create the directory", name);
  int entries = 0;
  disk_list(dir.text, count_entry, &entries);
  if (entries > 0)
    return error_set(error, STATUS_INPUT, "%s is not empty; a fork needs a directory of its own",
                     name);
  const enum status status = fill(invocation, origin, dir.text, result, error);
  if (status != STATUS_OK)
    unlink(path_of("%s/" FORK_START_FILE, dir.text).text);
  if (status != STATUS_OK && made)
    rmdir(name);
  return status;
}

static void print_fork(const struct json *result) {
  const struct json *ensemble = json_get(result, "ensemble");
  uint64_t seed;
  schema_seed(json_get(ensemble, "seed"), &seed);
  printf("links      %s, %.0f bits\n", text_of(result, "links").text,
         number_of(result, "precision"));
  printf("trajectory %.0f\n", number_of(json_get(ensemble, "start"), "trajectory"));
  printf("warm-up    %d\n", json_int(json_get(ensemble, "warmup")));
  printf("seed       %llu\n", (unsigned long long)seed);
  printf("ensemble   %s\n", text_of(result, "file").text);
  puts("Start hmcd with that file, and its folder as --dir.");
}

static enum rpc_code fork_command(struct invocation *invocation, struct error *error) {
  struct origin origin = {0};
  struct json *result = json_object();
  enum status status = open_origin(invocation, &origin, error);
  if (status == STATUS_OK)
    status = make_run(invocation, &origin, result, error);
  json_free(origin.records);
  stored_links_free(&origin.stored);
  if (status == STATUS_OK)
    command_show(invocation, result, print_fork);
  else
    json_free(result);
  return rpc_code_of(status);
}

static const struct option_row FORK_OPTIONS[] = {ENSEMBLE_OPTIONS, {0}};

const struct command FORK_COMMAND = {"fork N NEW [FILE]",
                                     "prepare the run NEW from the links of trajectory N or "
                                     "\"last\", with RUN's ensemble or that in FILE",
                                     NEEDS_FILES, FORK_OPTIONS, .run = fork_command};
