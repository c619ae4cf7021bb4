/* Writes the table of the ensemble file's keys as a JSON Schema and as a manual page. */
#include "core/model/ensemble_keys.h"
#include "proto/json/schema.h"

#include <stdlib.h>

static const char PAGE_HEAD[] =
    ".TH HMCD-ENSEMBLE 5 \"\" \"hmcd " HMCD_VERSION "\" \"File Formats\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "hmcd-ensemble \\- the JSON file that describes a Markov chain to hmcd\n"
    ".SH DESCRIPTION\n"
    "The file is one object in strict JSON, with the keys below. An indented key belongs to the\n"
    "object above it, or to each object in that list. Unknown keys are refused.\n"
    ".PP\n"
    ".B hmcd FILE \\-\\-check\n"
    "validates a file, with the rules that span several keys.\n"
    ".SH KEYS\n";

static const char PAGE_TAIL[] = ".SH FILES\n"
                                "Under the installation's prefix:\n"
                                ".TP\n"
                                ".I share/hmcd/ensemble.schema.json\n"
                                "These keys as a JSON Schema.\n"
                                ".TP\n"
                                ".I share/hmcd/etc\n"
                                "Examples.\n"
                                ".TP\n"
                                ".I share/doc/hmcd/docs/ensemble.md\n"
                                "The full description, with what may change on resuming.\n"
                                ".SH SEE ALSO\n"
                                ".BR hmcd (1),\n"
                                ".BR hmcctl (1)\n";

/* Keeps roff from taking text for a request, or setting ASCII signs as typographic ones. */
static void print_escaped(const char *text, FILE *out) {
  static const char *const escapes[128] = {
      ['\\'] = "\\e", ['-'] = "\\-", ['^'] = "\\(ha", ['\''] = "\\(aq"};
  fputs("\\&", out);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    if (*c < 128 && escapes[*c])
      fputs(escapes[*c], out);
    else
      fputc(*c, out);
}

/* NOLINTNEXTLINE(misc-no-recursion): the table is a tree. */
static void print_keys(const struct type *type, FILE *out) {
  if (type->kind == TYPE_LIST || type->kind == TYPE_EITHER)
    print_keys(type->kind == TYPE_LIST ? type->item : type->other, out);
  EACH_KEY (at, type, ALL_VARIANTS) {
    const struct key *key = at.key;
    const bool has_default = key->fallback != KEY_REQUIRED && key->fallback != KEY_OPTIONAL;
    fprintf(out, ".TP 4\n\\fB%s\\fR (%s", key->name, has_default ? "default " : "");
    print_escaped(key->fallback, out);
    fputs(")\n", out);
    print_escaped(key->help, out);
    fputs("\n.br\nValue: ", out);
    print_escaped(schema_phrase(key->type).text, out);
    fputs("\n.RS 4\n", out);
    print_keys(key->type, out);
    fputs(".RE\n", out);
  }
}

static bool print_page(FILE *out) {
  fputs(PAGE_HEAD, out);
  print_keys(&ENSEMBLE_TYPE, out);
  return fputs(PAGE_TAIL, out) >= 0;
}

static bool print_schema(FILE *out) {
  struct json *schema = json_object(), *body = schema_describe(&ENSEMBLE_TYPE);
  json_put_string(schema, "$schema", "http://json-schema.org/draft-07/schema#");
  json_put_string(schema, "title", "Ensemble file of hmcd " HMCD_VERSION);
  EACH_JSON (member, body)
    json_put(schema, json_key(member), json_copy(member));
  char *text = json_print_indented(schema);
  const bool printed = text && fprintf(out, "%s\n", text) >= 0;
  free(text);
  json_free(body);
  json_free(schema);
  return printed;
}

static bool write_file(const char *path, bool (*print)(FILE *)) {
  FILE *out = fopen(path, "w");
  const bool printed = out && print(out) && !ferror(out);
  if (out && fclose(out) == 0 && printed)
    return true;
  perror(path);
  return false;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("usage: describe-ensemble SCHEMA MANUAL_PAGE\n", stderr);
    return EXIT_FAILURE;
  }
  const bool written = write_file(argv[1], print_schema) && write_file(argv[2], print_page);
  return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
