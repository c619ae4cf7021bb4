/* `hmcctl init` writes an ensemble file to start from. */
#include "cli/commands.h"
#include "cli/show.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/rundir/disk.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TEXT(...) #__VA_ARGS__

static const struct type KIND = {TYPE_CHOICE,
                                 .choices = WORDS("quenched", "clover", "domain-wall")};

/* The templates are small enough for a laptop, and their steps are safe from a hot start. */
/* clang-format off */
static const char *const TEMPLATES[] = {
    TEXT({"name": "quenched", "lattice": [8, 8, 8, 8], "start": "hot", "warmup": 20,
          "gauge": {"action": "wilson", "beta": 5.8},
          "trajectory": {"length": 1.0, "levels": [{"integrator": "omf4", "steps": 5}]},
          "save": {"every": 10},
          "measure": {"every": 10, "flow": {"eps": 0.05, "steps": 40}}}),
    TEXT({"name": "clover", "lattice": [4, 4, 4, 8], "start": "hot", "warmup": 10,
          "gauge": {"action": "symanzik", "beta": 3.3},
          "quarks": [
            {"name": "light", "kind": "clover", "flavours": 2, "mass": -0.1, "csw": 1.0,
             "stout": {"steps": 1, "rho": 0.12}},
            {"name": "strange", "kind": "clover", "flavours": 1, "mass": 0.0, "csw": 1.0,
             "stout": {"steps": 1, "rho": 0.12}}],
          "trajectory": {"length": 1.0, "group_smeared": true,
                         "levels": [{"integrator": "omf4", "steps": 4}]},
          "save": {"every": 10},
          "measure": {"every": 5, "flow": {"eps": 0.05, "steps": 30},
                      "pion": {"tolerance": 1e-8}}}),
    TEXT({"name": "domain-wall", "lattice": [4, 4, 4, 4], "start": "hot", "warmup": 10,
          "gauge": {"action": "iwasaki", "beta": 2.13},
          "quarks": [
            {"name": "light", "kind": "mobius", "flavours": 2, "mass": 0.05,
             "ls": 4, "m5": 1.8, "b": 1.5, "c": 0.5},
            {"name": "strange", "kind": "mobius", "flavours": 1, "mass": 0.15,
             "ls": 4, "m5": 1.8, "b": 1.5, "c": 0.5}],
          "trajectory": {"length": 1.0, "levels": [{"integrator": "omf4", "steps": 4}]},
          "save": {"every": 10},
          "measure": {"every": 5, "flow": {"eps": 0.05, "steps": 30},
                      "pion": {"tolerance": 1e-8}}})};
/* clang-format on */

static enum status read_template(const char *name, struct json **file, struct error *error) {
  struct json *word = json_object();
  json_put_string(word, "kind", name);
  const enum status status = schema_check(&KIND, json_first(word), error);
  json_free(word);
  TRY(error_prefix(error, status, "KIND"));
  const char *text = TEMPLATES[schema_word_index(KIND.choices, name)];
  return json_parse(text, strlen(text), file, error);
}

/* Links from a file get no warm-up by default, but they were chosen for the source's action. */
static enum status warm_up_other_action(const struct invocation *invocation, struct json *file,
                                        struct error *error) {
  struct ensemble source, copy;
  TRY(error_prefix(error, ensemble_validate(file, &source, error), "%s", invocation->arguments[0]));
  struct json *settings;
  TRY(command_settings(invocation, &settings, error));
  struct json *changed = json_copy(file);
  /* Settings that are bad are refused later, with the rest of the options. */
  if (!json_get(settings, "warmup") && ensemble_merge(changed, settings, error) == STATUS_OK &&
      ensemble_validate(changed, &copy, error) == STATUS_OK && copy.start.kind == START_FILE &&
      !ensemble_has_same_action(&source, &copy)) {
    json_free(json_take(file, "warmup"));
    json_put_integer(file, "warmup", MAX(source.warmup, ensemble_default_warmup(&copy)));
  }
  json_free(changed);
  json_free(settings);
  return STATUS_OK;
}

/* Reads a template, or else an ensemble file of that name, which needs no seed. */
static enum status read_source(const struct invocation *invocation, struct json **file,
                               struct error *error) {
  const char *name = invocation->arguments[0];
  if (schema_word_index(KIND.choices, name) >= 0 || disk_is_absent(name))
    return read_template(name, file, error);
  TRY(json_read_file(name, file, error));
  if (json_kind(*file) == JSON_OBJECT && !json_get(*file, "seed"))
    json_put_integer(*file, "seed", 0);
  return warm_up_other_action(invocation, *file, error);
}

enum status ensemble_write_new(const struct invocation *invocation, struct json *file,
                               struct error *error) {
  if (invocation->lattice[0]) {
    struct json *lattice = json_set(file, "lattice", json_array());
    for (int axis = 0; axis < 4; axis++)
      json_put_integer(lattice, NULL, invocation->lattice[axis]);
  }
  TRY(ensemble_customise(file, invocation, error));
  struct ensemble ensemble;
  TRY(ensemble_validate(file, &ensemble, error));
  TRY(ensemble_check_tolerances(&ensemble, NULL, error));
  if (invocation->argument_count < 2) {
    char *text = json_print_indented(file);
    const bool printed = text && puts(text) >= 0;
    free(text);
    return printed ? STATUS_OK : error_set(error, STATUS_SYSTEM, "cannot write the output");
  }
  const char *path = invocation->arguments[1];
  if (disk_size(path) >= 0)
    return error_set(error, STATUS_INPUT, "%s exists; remove it, or name another file", path);
  TRY(disk_replace_json(path, json_copy(file), error));
  if (invocation->json)
    show_json_line(file);
  else
    printf("wrote %s\n", printable_of(path).text);
  return STATUS_OK;
}

static enum rpc_code init_command(struct invocation *invocation, struct error *error) {
  struct json *file = NULL;
  enum status status = read_source(invocation, &file, error);
  if (status == STATUS_OK)
    status = ensemble_write_new(invocation, file, error);
  json_free(file);
  return rpc_code_of(status);
}

static const struct option_row INIT_OPTIONS[] = {
    ENSEMBLE_OPTIONS,
    {"lattice", "X,Y,Z,T", INTO(lattice), .max = MAX_EXTENT,
     .help = "the lattice, in place of the template's"},
    {0}};

const struct command INIT_COMMAND = {
    "init KIND [FILE]",
    "write or print an ensemble file to start from; KIND is quenched, clover, domain-wall, or an "
    "ensemble file to copy with a new seed",
    NEEDS_NOTHING, INIT_OPTIONS, .run = init_command};
