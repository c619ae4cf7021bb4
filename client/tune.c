#include "client/tune.h"

#include "client/text.h"
#include "proto/disk.h"
#include "proto/ensemble_file.h"
#include "proto/stored.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

/* These appear in a run directory only once they are needed. */
static bool names_a_log(const char *name) {
  bool found = strcmp(name, JOBS_FILE) == 0;
  for (int log = 0; log < LOG_COUNT; log++)
    found |= strcmp(name, LOG_FILES[log]) == 0;
  return found;
}

/* Before the trials, which may take hours. */
static enum status check_output(const char *path, struct error *error) {
  struct path folder = path_of("%s", path), name = folder;
  if (access(dirname(folder.text), W_OK) != 0)
    return disk_error(error, "write", path);
  if (names_a_log(basename(name.text)))
    return error_set(error, STATUS_INPUT, "%s has the name of a run's log", path);
  if (disk_size(path) < 0)
    return STATUS_OK;
  return error_prefix(error, ensemble_read_file(path, &(struct ensemble){0}, error),
                      "it replaces only an ensemble file");
}

enum status tune_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->trials > 0)
    json_put_integer(invocation->params, "trials", invocation->trials);
  if (!invocation->output)
    return STATUS_OK;
  return error_prefix(error, check_output(invocation->output, error), "--output");
}

static void print_settings(const struct json *settings) {
  for (const struct json *quark = json_first(json_get(settings, "quarks")); quark;
       quark = json_next(quark)) {
    const struct json *masses = json_get(quark, "hasenbusch");
    printf("hasenbusch %s:%s", text_of(quark, "name").text, json_first(masses) ? "" : " none");
    for (const struct json *mass = json_first(masses); mass; mass = json_next(mass))
      printf(" %g", json_number(mass));
    putchar('\n');
  }
  const struct json *level = json_first(json_get(json_get(settings, "trajectory"), "levels"));
  for (int index = 0; level; index++, level = json_next(level)) {
    printf("level %d    %s, steps %.0f, terms", index, text_of(level, "integrator").text,
           number_of(level, "steps"));
    for (const struct json *term = json_first(json_get(level, "terms")); term;
         term = json_next(term))
      printf(" %s", text_printable(json_string(term)).text);
    putchar('\n');
  }
}

static void print_tuning(const struct json *tuning) {
  print_settings(json_get(tuning, "settings"));
  printf("acceptance %.0f%% +- %.0f%%\n", 100 * number_of(tuning, "acceptance"),
         100 * number_of(tuning, "acceptance_error"));
  printf("seconds    %.3g a trajectory, %.3g an accepted one\n", number_of(tuning, "seconds"),
         number_of(tuning, "cost"));
  if (json_get(tuning, "warning"))
    printf("warning    %s\n", text_of(tuning, "warning").text);
}

static enum rpc_code adopt(struct invocation *invocation, const struct json *tuning,
                           struct error *error) {
  if (invocation->output) {
    const enum status status =
        disk_replace_json(invocation->output, json_copy(json_get(tuning, "ensemble")), error);
    if (status != STATUS_OK)
      return rpc_code_of(status);
  }
  if (!invocation->apply)
    return RPC_OK;
  struct json *params = json_object(), *result;
  json_put(params, "settings", json_copy(json_get(tuning, "settings")));
  const enum rpc_code code =
      connection_call(&invocation->connection, "hmc.configure", params, &result, error);
  json_free(result);
  if (code == RPC_OK && !invocation->json)
    puts("These settings are now in force.");
  return code;
}

enum rpc_code tune_command(struct invocation *invocation, struct error *error) {
  struct json *tuning;
  enum rpc_code code = connection_call(&invocation->connection, "hmc.tune",
                                       json_copy(invocation->params), &tuning, error);
  command_show(invocation, json_copy(tuning), print_tuning);
  if (code == RPC_OK)
    code = adopt(invocation, tuning, error);
  json_free(tuning);
  return code;
}
