/* Finds a method by its name, and describes it as help text or in OpenRPC. */
#include "base/suggest.h"
#include "core/model/ensemble_keys.h"
#include "proto/rpc/methods.h"

#include <string.h>

static const char *const KIND_NAMES[] = {[QUERY] = "query", [JOB] = "job"};

enum status method_find(const char *name, enum method *method, struct error *error) {
  for (*method = 0; *method < METHOD_COUNT; ++*method)
    if (strcmp(METHODS[*method].name, name) == 0)
      return STATUS_OK;
  struct suggestion suggestion = {.word = name};
  for (int i = 0; i < METHOD_COUNT; i++)
    suggest_offer(&suggestion, METHODS[i].name);
  return suggest_refuse(&suggestion, "method", error);
}

struct type method_params(enum method method) {
  const struct method_info *info = &METHODS[method];
  return (struct type){TYPE_OBJECT,
                       .keys = info->measurement ? info->measurement->params.keys : NULL,
                       .more_keys = info->params};
}

void method_help(enum method method, FILE *out) {
  const struct method_info *info = &METHODS[method];
  fprintf(out, "%s (%s): %s\n", info->name, KIND_NAMES[info->kind], info->summary);
  const struct type params = method_params(method);
  schema_help(&params, 2, out);
  fprintf(out, "Result: %s\n", info->result);
}

static struct json *describe(const struct method_info *info) {
  struct json *method = json_object();
  json_put_string(method, "name", info->name);
  json_put_string(method, "summary", info->summary);
  struct json *tag = json_put(json_put(method, "tags", json_array()), NULL, json_object());
  json_put_string(tag, "name", KIND_NAMES[info->kind]);
  json_put_string(method, "paramStructure", "by-name");
  struct json *params = json_put(method, "params", json_array());
  const struct type type = method_params(info - METHODS);
  EACH_KEY (at, &type, NO_VARIANT) {
    const struct key *key = at.key;
    struct json *param = json_put(params, NULL, json_object());
    json_put_string(param, "name", key->name);
    json_put_bool(param, "required", key->fallback == KEY_REQUIRED);
    json_put(param, "schema", schema_describe_key(key));
  }
  struct json *result = json_put(method, "result", json_object());
  json_put_string(result, "name", "result");
  json_put_string(result, "description", info->result);
  json_put_string(json_put(result, "schema", json_object()), "type", "object");
  return method;
}

struct json *methods_describe(void) {
  struct json *document = json_object();
  json_put_string(document, "openrpc", "1.2.6");
  struct json *info = json_put(document, "info", json_object());
  json_put_string(info, "title", "hmcd");
  json_put_string(info, "version", HMCD_VERSION);
  struct json *methods = json_put(document, "methods", json_array());
  for (int i = 0; i < METHOD_COUNT; i++)
    json_put(methods, NULL, describe(&METHODS[i]));
  struct json *components = json_put(document, "components", json_object());
  json_put(json_put(components, "schemas", json_object()), "ensemble",
           schema_describe(&ENSEMBLE_TYPE));
  return document;
}
