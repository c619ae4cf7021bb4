/* Every row of the ensemble file's tables is read, written and compared as its role says. The tests
 * go through the rows, so a new key is covered too. */
#include "support.h"

#include "proto/ensemble/ensemble_file.h"

#include <stdlib.h>

/* This file has every object, so every row is reached. */
static const char FILE_TEXT[] =
    "{\"lattice\": [4, 4, 4, 4], \"seed\": 1, \"start\": {\"file\": \"a\", \"trajectory\": 2,"
    " \"ignore_plaquette\": true}, \"warmup\": 3, \"gauge\": {\"beta\": 5},"
    " \"quarks\": [{\"name\": \"u\", \"kappa\": 0.12, \"csw\": 1, \"stout\": {\"steps\": 1, "
    "\"rho\": 0.1}, \"multigrid_below\": 0.05, \"force_tolerances\": [1e-7]},"
    " {\"name\": \"r\", \"stout\": {\"steps\": 1, \"rho\": 0.1}, \"mass\": 0.1, \"csw\": 1, "
    "\"regulator\": {\"kind\": 1, \"rho\": 0.1}},"
    " {\"name\": \"d\", \"stout\": {\"steps\": 1, \"rho\": 0.1}, \"mass\": 0.1, \"csw\": 1, "
    "\"mu\": 0.3, \"epsbar\": 0.2,"
    " \"rational\": {\"degree\": 3, \"range\": [0.1, 8]}},"
    " {\"name\": \"w\", \"kind\": \"mobius\", \"mass\": 0.1, \"ls\": 4, \"m5\": 1.8, \"b\": 1.5, "
    "\"c\": 0.5,"
    " \"stout\": {\"steps\": 2, \"rho\": 0.1}}],"
    " \"dsdr\": {\"m5\": 1.8, \"eps_f\": 0.02, \"eps_b\": 0.5, \"hasenbusch\": [0.1],"
    " \"stout\": {\"steps\": 1, \"rho\": 0.1}},"
    " \"tolerance\": {\"force\": 1e-9, \"action\": 1e-12},"
    " \"boundary\": {\"time\": \"open\"}, \"trajectory\": {\"friction\": 0.3},"
    " \"multigrid\": {\"block\": [1, 2, 2, 2]},"
    " \"measure\": {\"flow\": {\"every\": 2, \"until\": \"t0\", \"steps\": 9}, \"condensate\": {}, "
    "\"reweighting\": {},"
    " \"gauge\": {\"stout\": {\"steps\": 1, \"rho\": 0.1}}, \"logdet\": {}, \"pion\": {}, "
    "\"spectrum\": {}, \"sign\": "
    "{\"quarks\": [\"u\"]}},"
    " \"parent\": {\"dir\": \"p\", \"name\": \"p\", \"seed\": 2, \"trajectory\": 2}}";

static struct ensemble original;

static void read_original(void) {
  struct json *file;
  ASSERT_OK(json_parse(FILE_TEXT, strlen(FILE_TEXT), &file, &test_error));
  ASSERT_OK(ensemble_read(file, &original, &test_error));
  json_free(file);
}

START_TEST(a_written_file_reads_back_as_the_same_bytes) {
  read_original();
  struct json *file = ensemble_to_json(&original);
  struct ensemble again;
  ASSERT_OK(ensemble_read(file, &again, &test_error));
  json_free(file);
  ck_assert_mem_eq(&again, &original, sizeof again);
}
END_TEST

static bool same_operators(const struct ensemble *a, const struct ensemble *b) {
  bool same = true;
  for (int q = 0; q < a->quark_count; q++) {
    const struct operator_identity x = quark_operator_identity(&a->quarks[q]),
                                   y = quark_operator_identity(&b->quarks[q]);
    same &= memcmp(x.bytes, y.bytes, sizeof x.bytes) == 0;
  }
  return same;
}

/* Changes each number and flag within the object in turn, and returns how many there are. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables
static int vary(const struct type *type, struct json *object, struct json *file, unsigned roles,
                bool in_quark) {
  int varied = 0;
  EACH_KEY (at, type, schema_variant(type, object)) {
    const struct key *key = at.key;
    struct json *value = json_get(object, key->name);
    const struct type *form = schema_form(key->type, value);
    if (json_kind(value) == JSON_OBJECT)
      varied += vary(form, value, file, roles & (key->roles | KEY_OUTPUT),
                     in_quark && !key->not_operator);
    for (struct json *item = json_first(value); form->item && json_kind(item) == JSON_OBJECT;
         item = json_next(item))
      varied += vary(form->item, item, file, roles & key->roles, form->item == &SEA_QUARK_TYPE);
    if (json_kind(value) != JSON_NUMBER && json_kind(value) != JSON_BOOL)
      continue;

    struct json *old = json_take(object, key->name);
    if (form->kind == TYPE_BOOL)
      json_put_bool(object, key->name, !json_true(old));
    else
      json_put_number(object, key->name,
                      form->ends_only || form->max == 2
                          ? form->min + form->max - json_number(old)
                          : json_number(old) + (form->kind == TYPE_REAL ? 1e-7 : 2));
    struct json *copy = json_copy(file);
    struct ensemble changed;
    ASSERT_OK(ensemble_read(copy, &changed, &test_error));
    json_free(copy);
    json_set(object, key->name, old);

    const unsigned own = roles & key->roles;
    ck_assert_msg(!ensemble_equal(&original, &changed), "%s is not stored", key->name);
    const bool new_terms =
        changed.trajectory.levels->term_count != original.trajectory.levels->term_count;
    ck_assert_msg(new_terms || ensemble_runs_alike(&original, &changed) == !(own & KEY_SETTING),
                  "%s", key->name);
    const enum status status = ensemble_is_same_chain(&original, &changed, &test_error);
    ck_assert_msg((status != STATUS_OK) == !!(own & KEY_IDENTITY), "%s", key->name);
    ck_assert(status == STATUS_OK || strstr(test_error.message, key->name));
    ck_assert_msg(same_operators(&original, &changed) ==
                      !(in_quark && own & KEY_IDENTITY && !key->not_operator),
                  "%s", key->name);
    varied++;
  }
  return varied;
}

START_TEST(a_change_of_each_key_is_seen_as_its_role_says) {
  read_original();
  /* Its level lists no terms, so a key may bring one in. */
  struct json *file = ensemble_to_amend(&original);
  ck_assert_int_ge(vary(&ENSEMBLE_TYPE, file, file, KEY_WRITTEN, false), 39);
  json_free(file);
}
END_TEST

/* Lists the keys that may change on resuming, or else those that no operator depends on. */
static void list_names(const struct type *type, bool on_resuming, char *names) {
  EACH_KEY (at, type, ALL_VARIANTS)
    if (on_resuming ? !(at.key->roles & (KEY_IDENTITY | KEY_ALIAS)) : at.key->not_operator)
      sprintf(names + strlen(names), " %s", at.key->name);
}

/* The test above takes each role on trust. A key that the action depends on must be in no list
 * here.
 */
START_TEST(only_these_keys_leave_the_chain_or_the_operator_alone) {
  char free_keys[1024] = "", not_operator[1024] = "";
  list_names(&ENSEMBLE_TYPE, true, free_keys);
  list_names(key_find(&ENSEMBLE_TYPE, NO_VARIANT, "gauge")->type, true, free_keys);
  list_names(&SEA_QUARK_TYPE, true, free_keys);
  list_names(&STOUT_TYPE, true, free_keys);
  ck_assert_str_eq(free_keys, " name warmup trajectory tolerance multigrid save measure parent "
                              "hasenbusch solver solver_precision chronological force_tolerances "
                              "max_iterations multigrid_below force_filter");
  list_names(&SEA_QUARK_TYPE, false, not_operator);
  list_names(&STOUT_TYPE, false, not_operator);
  ck_assert_str_eq(not_operator, " name flavours regulator rational");
}
END_TEST

START_TEST(a_row_with_a_slip_is_refused) {
  const struct key rows[][2] = {
      {{"x", &REAL_TYPE, "1", "has no role"}},
      {{"x", &REAL_TYPE, "1", "names an int", IDENTITY(ensemble, warmup)}},
      {{"x", TYPE(TYPE_LIST, .max = MAX_HASENBUSCH, .item = &REAL_TYPE), "[]", "has no count",
        SETTING(quark_params, hasenbusch)}}};
  const struct type type = {TYPE_OBJECT, .keys = rows[_i]};
  struct json *object = json_object();
  ASSERT_OK(schema_check(&type, object, &test_error));
  ASSERT_FAILS(schema_read(&type, object, "", &original, &test_error), STATUS_SYSTEM,
               "the row of the key \"x\"");
  json_free(object);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, a_written_file_reads_back_as_the_same_bytes);
  tcase_add_test(cases, a_change_of_each_key_is_seen_as_its_role_says);
  tcase_add_test(cases, only_these_keys_leave_the_chain_or_the_operator_alone);
  tcase_add_loop_test(cases, a_row_with_a_slip_is_refused, 0, 3);
}
