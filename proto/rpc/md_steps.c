#include "proto/rpc/md_steps.h"

#include "proto/rpc/request.h"

#include <math.h>
#include <stdlib.h>

void md_steps_add(struct md_steps *list, const struct md_step *step) {
  if (list->count < MAX_RECORDED_STEPS)
    list->steps[list->count] = *step;
  list->count++;
}

static struct json *step_to_json(const struct md_step *step, const struct term_info *terms) {
  const struct method_info *info = &METHODS[step->method];
  struct json *object = json_object();
  json_put_string(object, "method", info->name);
  if (info->step_size)
    json_put_number(object, info->step_size, step->dt);
  struct json *names = step->terms ? json_put(object, "terms", json_array()) : NULL;
  for (int i = 0; i < MAX_TERMS; i++)
    if (step->terms >> i & 1)
      json_put_string(names, NULL, terms[i].name);
  if (step->field[0])
    json_put_string(object, info->fields.inputs[0], step->field);
  if (step->label[0])
    json_put_string(object, "label", step->label);
  return object;
}

void md_steps_put(struct json *record, const struct md_steps *list,
                  const struct ensemble *ensemble) {
  json_put_integer(record, "step_count", list->count);
  if (list->count > MAX_RECORDED_STEPS)
    return;
  struct term_info terms[MAX_TERMS];
  ensemble_terms(ensemble, terms);
  struct json *steps = json_array();
  for (int i = 0; i < list->count; i++)
    json_put(steps, NULL, step_to_json(&list->steps[i], terms));
  /* The steps go in as one text, since the record is copied several times. */
  char *text = json_print_and_free(steps);
  if (text && strlen(text) <= MAX_RECORDED_STEP_BYTES)
    json_put_verbatim(record, "steps", text);
  free(text);
}

static enum status read_step(const struct json *object, const struct ensemble *ensemble,
                             struct md_step *step, struct error *error) {
  TRY(method_find(json_string(json_get(object, "method")), &step->method, error));
  const char *dt = METHODS[step->method].step_size, *field = METHODS[step->method].fields.inputs[0];
  if (method_has(step->method, METHOD_MOVES) && field && json_get(object, field))
    return error_set(error, STATUS_STATE, "its %s used the field \"%.64s\", which is not stored",
                     METHODS[step->method].name, json_string(json_get(object, field)));
  step->dt = dt ? json_number(json_get(object, dt)) : 0;
  snprintf(step->label, sizeof step->label, "%s", json_string(json_get(object, "label")));
  if (!isfinite(step->dt) || (!dt && step->method != METHOD_MD_ENERGY))
    return error_set(error, STATUS_STATE, "its steps are damaged");
  return request_read_terms(json_get(object, "terms"), ensemble, &step->terms, error);
}

enum status md_steps_read(const struct json *record, const struct ensemble *ensemble,
                          struct md_steps *list, struct error *error) {
  const struct json *steps = json_get(record, "steps");
  list->count = 0;
  if (!steps || json_count(steps) > MAX_RECORDED_STEPS)
    return error_set(error, STATUS_STATE, "its steps are not stored");
  EACH_JSON (object, steps) {
    struct md_step step = {0};
    TRY(read_step(object, ensemble, &step, error));
    md_steps_add(list, &step);
  }
  return STATUS_OK;
}
