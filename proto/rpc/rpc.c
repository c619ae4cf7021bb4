#include "proto/rpc/rpc.h"

#include "base/suggest.h"

#include <inttypes.h>
#include <string.h>

enum rpc_code rpc_code_of(enum status status) {
  static const enum rpc_code codes[] = {[STATUS_OK] = RPC_OK,
                                        [STATUS_INPUT] = RPC_INVALID_PARAMS,
                                        [STATUS_PATH] = RPC_INVALID_PARAMS,
                                        [STATUS_STATE] = RPC_WRONG_STATE,
                                        [STATUS_NUMERICAL] = RPC_NUMERICAL,
                                        [STATUS_SYSTEM] = RPC_SYSTEM,
                                        [STATUS_INTERRUPTED] = RPC_STOPPING};
  return codes[status];
}

static enum status check_member(const struct json *call, const struct json *member,
                                struct error *error) {
  static const char *const known[] = {"jsonrpc", "id", "method", "params", NULL};
  struct suggestion suggestion = {.word = json_key(member)};
  if (json_get(call, suggestion.word) != member)
    return error_set(error, STATUS_INPUT, "duplicate key \"%s\"", suggestion.word);
  for (const char *const *key = known; *key; key++)
    if (strcmp(*key, suggestion.word) == 0)
      return STATUS_OK;
  for (const char *const *key = known; *key; key++)
    suggest_offer(&suggestion, *key);
  return suggest_refuse(&suggestion, "key", error);
}

static enum status read_envelope(const struct json *call, struct rpc_caller *caller,
                                 struct error *error) {
  /* What is not a request is no notification either, so it is answered. */
  *caller = (struct rpc_caller){.wants_reply = true};
  if (json_kind(call) != JSON_OBJECT)
    return error_set(error, STATUS_INPUT, "a request must be an object");
  const struct json *id = json_get(call, "id");
  if (json_kind(id) == JSON_BOOL || json_kind(id) == JSON_ARRAY || json_kind(id) == JSON_OBJECT)
    return error_set(error, STATUS_INPUT, "\"id\" must be a number, a string or null");
  caller->id = id;
  EACH_JSON (member, call)
    TRY(check_member(call, member, error));
  if (strcmp(json_string(json_get(call, "jsonrpc")), "2.0") != 0)
    return error_set(error, STATUS_INPUT, "\"jsonrpc\" must be the string \"2.0\"");
  if (json_kind(json_get(call, "method")) != JSON_STRING)
    return error_set(error, STATUS_INPUT, "\"method\" must be a string");
  const enum json_kind params = json_kind(json_get(call, "params"));
  if (params == JSON_BOOL || params == JSON_NUMBER || params == JSON_STRING)
    return error_set(error, STATUS_INPUT, "\"params\" must be an object");
  caller->wants_reply = id != NULL;
  return STATUS_OK;
}

enum rpc_code rpc_read_call(struct json *call, const struct ensemble *ensemble,
                            struct rpc_caller *caller, struct request *request,
                            struct error *error) {
  *request = (struct request){0};
  if (read_envelope(call, caller, error) != STATUS_OK)
    return RPC_INVALID_REQUEST;
  enum method method;
  if (method_find(json_string(json_get(call, "method")), &method, error) != STATUS_OK)
    return RPC_UNKNOWN_METHOD;

  /* Client libraries send null or [] for a call without parameters. */
  struct json *params = json_get(call, "params");
  if (json_count(params) == 0) {
    json_free(json_take(call, "params"));
    params = json_put(call, "params", json_object());
  }
  if (json_kind(params) == JSON_ARRAY)
    return rpc_code_of(
        error_set(error, STATUS_INPUT, "\"params\" must be an object: parameters are named"));
  enum status status = request_read(method, params, ensemble, request, error);
  if (status == STATUS_OK && METHODS[method].check_new)
    status = METHODS[method].check_new(&(struct reading){params, ensemble, request, error});
  request->valid = status == STATUS_OK;
  return rpc_code_of(status);
}

static struct json *envelope(const struct json *id) {
  struct json *message = json_object();
  json_put_string(message, "jsonrpc", "2.0");
  if (id)
    json_put(message, "id", json_copy(id));
  else
    json_put_null(message, "id");
  return message;
}

char *rpc_result(const struct json *id, struct json *result) {
  struct json *message = envelope(id);
  json_put(message, "result", result);
  return json_print_and_free(message);
}

struct json *rpc_error_object(enum rpc_code code, const char *message) {
  struct json *error = json_object();
  json_put_integer(error, "code", code);
  json_put_string(error, "message", message);
  return error;
}

char *rpc_error(const struct json *id, enum rpc_code code, const char *message) {
  struct json *reply = envelope(id);
  json_put(reply, "error", rpc_error_object(code, message));
  return json_print_and_free(reply);
}

char *rpc_notification(enum topic topic, int64_t sequence, const char *params) {
  char *text;
  const int length = asprintf(
      &text, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",\"params\":{\"sequence\":%" PRId64 ",%s}",
      TOPIC_NAMES[topic], sequence, params + 1);
  return length < 0 ? NULL : text;
}
