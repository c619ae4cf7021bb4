/* Reads and writes the envelopes of JSON-RPC 2.0: calls, results, errors and notifications. */
#pragma once

#include "proto/rpc/request.h"

enum rpc_code {
  RPC_OK = 0,
  RPC_PARSE_ERROR = -32700,
  RPC_INVALID_REQUEST = -32600,
  RPC_UNKNOWN_METHOD = -32601,
  RPC_INVALID_PARAMS = -32602,
  RPC_WRONG_STATE = -32001,
  RPC_NUMERICAL = -32002,
  RPC_SYSTEM = -32003,
  RPC_STOPPING = -32004,
  RPC_BUSY = -32005,
  RPC_CANCELLED = -32006,
  RPC_FORBIDDEN = -32007,
};

enum rpc_code rpc_code_of(enum status status);

/* Who asked, as far as the reply is concerned. */
struct rpc_caller {
  bool wants_reply;      /* false for a notification */
  const struct json *id; /* points into the call; NULL stands for null */
};

/* Checks one call and reads it by request_read(). Also after a failure, `caller` is set and
 * request_free() must follow. */
enum rpc_code rpc_read_call(struct json *call, const struct ensemble *ensemble,
                            struct rpc_caller *caller, struct request *request,
                            struct error *error);

/* These give a message as text to free(), without the newline. The first takes over `result`. */
char *rpc_result(const struct json *id, struct json *result);
char *rpc_error(const struct json *id, enum rpc_code code, const char *message);

struct json *rpc_error_object(enum rpc_code code, const char *message);

/* `params` is a printed object with members, so that all subscribers share the work of printing. */
char *rpc_notification(enum topic topic, int64_t sequence, const char *params);
