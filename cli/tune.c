/* `hmcctl tune` shows what hmc.tune proposes, and may write it to a file or put it in force. */
#include "cli/commands.h"
#include "cli/show.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/output.h"
#include "proto/rundir/stored.h"

#include <libgen.h>
#include <unistd.h>

static enum status check_output(const char *path, struct error *error) {
  struct path folder = path_of("%s", path);
  if (access(dirname(folder.text), W_OK) != 0)
    return disk_error(error, "write", path);
  TRY(output_check_name(path, NULL, &(struct path){""}, error));
  TRY(output_check_replaceable(path, error));
  if (disk_size(path) < 0)
    return STATUS_OK;
  return error_prefix(error, ensemble_read_file(path, &(struct ensemble){0}, error),
                      "it replaces only an ensemble file");
}

static enum status check_same_chain(const char *path, const struct ensemble *chain,
                                    struct error *error) {
  struct ensemble there;
  if (disk_size(path) < 0)
    return STATUS_OK;
  TRY(ensemble_read_file(path, &there, error));
  return error_prefix(error, ensemble_is_same_chain(chain, &there, error),
                      "%.300s is the ensemble file of another chain", path);
}

/* Checks the output file before the trials, which may take hours. Without the run directory, only
 * their result will tell which chain this is. */
static enum status check_early(const struct invocation *invocation, struct error *error) {
  TRY(check_output(invocation->output, error));
  struct checkpoint checkpoint;
  if (invocation->address.socket ||
      stored_run_checkpoint(invocation->address.dir, &checkpoint, error) != STATUS_OK)
    return STATUS_OK;
  return check_same_chain(invocation->output, &checkpoint.ensemble, error);
}

static enum status tune_prepare(struct invocation *invocation, struct error *error) {
  if (invocation->trials > 0)
    json_put_integer(invocation->params, "trials", invocation->trials);
  if (!invocation->output)
    return STATUS_OK;
  return error_prefix(error, check_early(invocation, error), "--output");
}

static enum status write_output(const char *path, const struct json *file, struct error *error) {
  struct ensemble proposed;
  TRY(ensemble_validate(file, &proposed, error));
  TRY(check_output(path, error));
  TRY(check_same_chain(path, &proposed, error));
  return disk_replace_json(path, json_copy(file), error);
}

static void print_numbers(const char *name, const struct json *quark, const char *key) {
  const struct json *numbers = json_get(quark, key);
  printf("%s %s:%s", key, name, json_first(numbers) ? "" : " none");
  EACH_JSON (number, numbers)
    printf(" %g", json_number(number));
  putchar('\n');
}

static void print_ladder(const char *name, const struct json *quark) {
  print_numbers(name, quark, "hasenbusch");
  const struct json *limit = json_get(quark, "multigrid_below");
  if (json_kind(limit) == JSON_NUMBER)
    printf("multigrid_below %s: %g\n", name, json_number(limit));
  if (json_first(json_get(quark, "force_tolerances")))
    print_numbers(name, quark, "force_tolerances");
}

static void print_settings(const struct json *settings) {
  EACH_JSON (quark, json_get(settings, "quarks"))
    print_ladder(text_of(quark, "name").text, quark);
  if (json_get(settings, "dsdr"))
    print_ladder("dsdr", json_get(settings, "dsdr"));
  const struct json *level = json_first(json_get(json_get(settings, "trajectory"), "levels"));
  for (int index = 0; level; index++, level = json_next(level)) {
    printf("level %d    %s, steps %.0f, terms", index, text_of(level, "integrator").text,
           number_of(level, "steps"));
    EACH_JSON (term, json_get(level, "terms"))
      printf(" %s", printable_of(json_string(term)).text);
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
    const enum status status = error_prefix(
        error, write_output(invocation->output, json_get(tuning, "ensemble"), error), "--output");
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

static enum rpc_code tune_command(struct invocation *invocation, struct error *error) {
  struct json *tuning;
  enum rpc_code code = connection_call(&invocation->connection, "hmc.tune",
                                       json_copy(invocation->params), &tuning, error);
  command_show(invocation, json_copy(tuning), print_tuning);
  if (code == RPC_OK)
    code = adopt(invocation, tuning, error);
  json_free(tuning);
  return code;
}

static const struct option_row TUNE_OPTIONS[] = {
    {"trials", "N", INTO(trials), .min = 1, .max = MAX_TRIALS,
     .help = "how many trial trajectories (default 32)"},
    {"output", "FILE", INTO(output), .help = "write the proposed ensemble file"},
    {"apply", NULL, INTO(apply), .help = "put the proposal in force"},
    {0}};

const struct command TUNE_COMMAND = {"tune",
                                     "propose masses, levels, integrators and steps",
                                     NEEDS_DAEMON,
                                     TUNE_OPTIONS,
                                     .prepare = tune_prepare,
                                     .run = tune_command};
