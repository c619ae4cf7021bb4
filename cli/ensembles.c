#include "cli/ensembles.h"

#include "proto/ensemble/ensemble_file.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

/* The seed has 48 bits, so that no JSON tool rounds it. */
static enum status draw_seed(struct json *file, struct error *error) {
  uint64_t bits;
  if (getentropy(&bits, sizeof bits) != 0)
    return error_set(error, STATUS_SYSTEM, "cannot draw a seed: %s", strerror(errno));
  json_put_integer(file, "seed", (int64_t)(bits >> 16));
  return STATUS_OK;
}

enum status ensemble_customise(struct json *file, const struct invocation *invocation,
                               struct error *error) {
  json_free(json_take(file, "seed"));
  struct json *settings;
  TRY(command_settings(invocation, &settings, error));
  const enum status status = ensemble_merge(file, settings, error);
  json_free(settings);
  TRY(error_prefix(error, status, "--settings"));
  if (!invocation->seed)
    return json_get(file, "seed") ? STATUS_OK : draw_seed(file, error);
  if (json_get(file, "seed"))
    return error_set(error, STATUS_INPUT, "both --seed and --settings give a seed");
  json_put_string(file, "seed", invocation->seed);
  return STATUS_OK;
}

enum status ensemble_validate(const struct json *file, struct ensemble *ensemble,
                              struct error *error) {
  struct json *copy = json_copy(file);
  const enum status status = ensemble_read(copy, ensemble, error);
  json_free(copy);
  return status;
}
