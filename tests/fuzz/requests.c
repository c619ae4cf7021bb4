/* This libFuzzer harness reads a line from a client as the daemon does. tests/fuzz/run builds and
 * runs it. */
#include "proto/ensemble/ensemble_file.h"
#include "proto/json/limits.h"
#include "proto/rpc/rpc.h"
#include "require.h"

#include <string.h>

/* This ensemble has every kind of quark and term, under the names that the examples in docs/ use.
 */
static const char ENSEMBLE[] =
    "{\"lattice\": [4, 4, 4, 8], \"seed\": 1, \"gauge\": {\"beta\": 6}, \"quarks\": ["
    "{\"name\": \"light\", \"kappa\": 0.12, \"csw\": 1},"
    "{\"name\": \"pair\", \"kind\": \"mobius\", \"mass\": 0.05, \"hasenbusch\": [0.3], \"ls\": 4,"
    " \"m5\": 1.8, \"b\": 1.5, \"c\": 0.5},"
    "{\"name\": \"strange\", \"kind\": \"mobius\", \"flavours\": 1, \"mass\": 0.15, \"ls\": 6,"
    " \"m5\": 1.8}]}";

static struct ensemble ensemble;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc, (void)argv;
  struct json *file;
  struct error error;
  require(json_parse(ENSEMBLE, strlen(ENSEMBLE), &file, &error) == STATUS_OK);
  require(ensemble_read(file, &ensemble, &error) == STATUS_OK);
  json_free(file);
  return 0;
}

/* Whatever it quotes of the request, a reply is one line of valid JSON with the caller's id. */
static void check_reply(const struct json *id, enum rpc_code code, const struct error *error) {
  require(code == RPC_OK || error->message[0]);
  char *text = code == RPC_OK ? rpc_result(id, json_object()) : rpc_error(id, code, error->message);
  require(!strchr(text, '\n'));
  struct json *reply;
  require(json_parse(text, strlen(text), &reply, &(struct error){""}) == STATUS_OK);
  require(json_int(json_get(json_get(reply, "error"), "code")) == (int)code);
  const struct json *echo = json_get(reply, "id");
  require(json_kind(echo) == (id ? json_kind(id) : JSON_NULL));
  require(strcmp(json_string(echo), json_string(id)) == 0);
  require(strcmp(json_spelling(echo), json_spelling(id)) == 0);
  json_free(reply);
  free(text);
}

/* The other ranks, or a restart, read a job again from the text of its checked parameters. */
static void check_rereading(enum method method, const struct json *params) {
  char *text = json_print(params);
  struct json *again;
  struct request request;
  struct error error;
  require(json_parse(text, strlen(text), &again, &error) == STATUS_OK);
  require(request_read(method, again, &ensemble, &request, &error) == STATUS_OK);
  require(json_equal(again, params));
  request_free(&request);
  json_free(again);
  free(text);
}

static void read_call(struct json *call) {
  struct rpc_caller caller;
  struct request request;
  struct error error = {""};
  const enum rpc_code code = rpc_read_call(call, &ensemble, &caller, &request, &error);
  if (code == RPC_OK && METHODS[request.method].kind == JOB)
    check_rereading(request.method, json_get(call, "params"));
  check_reply(caller.id, code, &error);
  request_free(&request);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct json *message;
  struct error error = {""};
  if (json_parse((const char *)data, size, &message, &error) != STATUS_OK)
    check_reply(NULL, RPC_PARSE_ERROR, &error);
  else if (json_kind(message) != JSON_ARRAY)
    read_call(message);
  else if (json_count(message) <= MAX_BATCH)
    for (struct json *call = json_first(message); call; call = json_next(call))
      read_call(call);
  json_free(message);
  return 0;
}
