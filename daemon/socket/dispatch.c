#include "daemon/socket/dispatch.h"

#include <stdlib.h>
#include <string.h>

/* A message whose reply is not complete yet. */
struct exchange {
  struct sender *sender;
  bool batch;
  bool changes_ledger;
  int calls, waiting;
  size_t reply_bytes;
  LIST_ENTRY(exchange) link; /* among its sender's */
  char *replies[];           /* one per call; NULL where none is due */
};

struct call {
  struct waiter waiter; /* first, so that it leads back here */
  struct exchange *exchange;
  int index;
  bool wants_reply;
  struct json *id;
  size_t held_bytes; /* while it waits */
};

/* Watchers leave the rest of the waiting calls to those who drive. */
enum { MAX_WATCHERS_CALLS = MAX_WAITING_CALLS / 4 };

static char *join_replies(struct exchange *exchange) {
  if (!exchange->batch)
    return exchange->replies[0];
  char *text = exchange->reply_bytes ? malloc(exchange->reply_bytes + exchange->calls + 2) : NULL;
  char *end = text;
  for (int i = 0; i < exchange->calls; i++) {
    if (text && exchange->replies[i])
      end = stpcpy(stpcpy(end, end == text ? "[" : ","), exchange->replies[i]);
    free(exchange->replies[i]);
  }
  if (text)
    stpcpy(end, "]");
  return text;
}

/* Joins neighbouring replies that must wait, since many small texts pin twice their size. */
static void pack_replies(struct exchange *exchange) {
  char **replies = exchange->replies;
  for (int first = 0, end; first < exchange->calls; first = end + 1) {
    size_t bytes = 0;
    for (end = first; end < exchange->calls && replies[end]; end++)
      bytes += strlen(replies[end]) + 1;
    char *text = end - first > 1 ? malloc(bytes) : NULL, *at = text;
    for (int i = first; text && i < end; i++) {
      at = stpcpy(i > first ? stpcpy(at, ",") : at, replies[i]);
      free(replies[i]);
      replies[i] = i == first ? text : NULL;
    }
  }
}

static void deliver_if_complete(struct exchange *exchange) {
  struct sender *sender = exchange->sender;
  if (exchange->waiting > 0) {
    sender->on_held_bytes(sender);
    return;
  }
  LIST_REMOVE(exchange, link);
  sender->held_bytes -= exchange->reply_bytes;
  sender->deliver(sender, join_replies(exchange));
  free(exchange);
}

static void put_reply(struct exchange *exchange, int index, char *reply) {
  const size_t length = reply ? strlen(reply) : 0;
  exchange->replies[index] = reply;
  exchange->reply_bytes += length;
  exchange->sender->held_bytes += length;
}

/* Says whether it has refused the call. */
static bool refuse_if_batch_is_full(struct call *call) {
  struct answer *answer = &call->waiter.answer;
  if (call->exchange->reply_bytes <= MAX_UNREAD_BYTES / 2)
    return false;
  answer->code = RPC_BUSY;
  error_set(&answer->error, STATUS_STATE, "the reply to this batch is too large; split the batch");
  return true;
}

static bool is_heard(const struct call *call) {
  return call->wants_reply && !call->exchange->sender->deaf;
}

/* Turns the call's answer into its reply, and frees it. */
static void end_call(struct call *call) {
  struct answer *answer = &call->waiter.answer;
  struct exchange *exchange = call->exchange;
  const bool wanted = is_heard(call);
  if (wanted && answer->shared && !refuse_if_batch_is_full(call))
    answer->result = json_verbatim(answer->shared->text);
  shared_text_release(answer->shared);
  char *reply = NULL;
  if (wanted && answer->code == RPC_OK) {
    reply = rpc_result(call->id, answer->result);
  } else {
    json_free(answer->result);
    reply = wanted ? rpc_error(call->id, answer->code, answer->error.message) : NULL;
  }
  put_reply(exchange, call->index, reply);
  exchange->sender->held_bytes -= call->held_bytes;
  json_free(call->id);
  free(call);
}

static void hold_call(struct call *call) {
  call->held_bytes = sizeof *call + strlen(json_string(call->id)) + strlen(json_spelling(call->id));
  call->exchange->sender->held_bytes += call->held_bytes;
  call->exchange->waiting++;
  call->exchange->sender->service->watchers_calls += call->exchange->sender->watcher;
}

void dispatch_answer(struct waiter *waiter) {
  struct call *call = (struct call *)waiter;
  struct exchange *exchange = call->exchange;
  end_call(call);
  exchange->waiting--;
  exchange->sender->service->watchers_calls -= exchange->sender->watcher;
  deliver_if_complete(exchange);
}

void dispatch_abandon(struct sender *sender) {
  sender->deaf = true;
  mailbox_subscribe(sender->service->mailbox, &sender->topics, 0);
  if (!LIST_EMPTY(&sender->waiting))
    queue_forget_client(sender->service->queue, &sender->asked);
  for (struct exchange *exchange = LIST_FIRST(&sender->waiting); exchange;
       exchange = LIST_NEXT(exchange, link)) {
    for (int i = 0; i < exchange->calls; i++) {
      free(exchange->replies[i]);
      exchange->replies[i] = NULL;
    }
    sender->held_bytes -= exchange->reply_bytes;
    exchange->reply_bytes = 0;
  }
}

/* Says whether it has refused the call. It goes by the method's name alone, so that a watcher's job
 * gets no further with bad parameters than with good ones. */
static bool refuse_watcher(const struct service *service, const struct json *message,
                           struct answer *answer) {
  enum method method;
  if (answer->code == RPC_INVALID_REQUEST || method_find(json_string(json_get(message, "method")),
                                                         &method, &(struct error){""}) != STATUS_OK)
    return false;
  if (METHODS[method].kind == JOB || method_has(method, METHOD_CONTROLS)) {
    answer->code = RPC_FORBIDDEN;
    error_set(&answer->error, STATUS_STATE,
              "%s is not allowed: this run is shared for watching only (--share watch)",
              METHODS[method].name);
    return true;
  }
  if (method != METHOD_JOB_WAIT || service->watchers_calls < MAX_WATCHERS_CALLS)
    return false;
  answer->code = RPC_BUSY;
  error_set(&answer->error, STATUS_STATE, "too many calls of watchers are waiting: the limit is %d",
            MAX_WATCHERS_CALLS);
  return true;
}

/* Says whether the call has to wait. */
static bool run_query(const struct request *request, struct call *call) {
  struct sender *sender = call->exchange->sender;
  /* Only unread replies limit how long one client can keep the socket thread busy. */
  if (!method_has(request->method, METHOD_HAS_EFFECT) && !is_heard(call))
    return false;
  struct query query = {.service = sender->service,
                        .request = request,
                        .waiter = &call->waiter,
                        .topics = &sender->topics};
  query_run(&query);
  call->exchange->changes_ledger |= query.changes_ledger;
  return query.waits;
}

/* A job that the settings have refused is read again in its turn, if they may differ by then. */
static bool may_pass_later(struct service *service, const struct request *request) {
  if (!request->fits_table || METHODS[request->method].kind != JOB)
    return false;
  if (queue_may_take(service->queue, request))
    return true;
  /* An hmc.configure may have ended this very moment. */
  mailbox_refresh(service->mailbox, &service->seen);
  return request->settings_edition != service->seen.snapshot.settings_edition;
}

/* Reads the call into `request`, which the caller frees. Says whether the call has to wait. */
static bool run_call(struct json *message, struct request *request, struct call *call) {
  struct sender *sender = call->exchange->sender;
  struct service *service = sender->service;
  const struct snapshot *snapshot = &service->seen.snapshot;
  struct answer *answer = &call->waiter.answer;
  struct rpc_caller caller;
  mailbox_refresh(service->mailbox, &service->seen);
  answer->code = rpc_read_call(message, &snapshot->ensemble, &caller, request, &answer->error);
  request->settings_edition = snapshot->settings_edition;
  call->wants_reply = caller.wants_reply;
  call->id = json_copy(caller.id);
  if (sender->watcher && refuse_watcher(service, message, answer))
    return false;
  if (answer->code != RPC_OK && !may_pass_later(service, request))
    return false;
  answer->code = RPC_OK;
  call->waiter.method = request->method;
  call->waiter.client = &sender->asked;
  if (refuse_if_batch_is_full(call))
    return false;
  if (METHODS[request->method].kind == QUERY)
    return run_query(request, call);
  call->exchange->changes_ledger |= request->async;
  return queue_submit(service->queue, request, json_get(message, "params"), &call->waiter);
}

void dispatch_note_unread(struct sender *sender, const char *text, size_t length,
                          const char *cause) {
  if (!sender->watcher)
    queue_note_unread(sender->service->queue, text, length, &sender->asked, cause);
}

static void note_refusal(struct sender *sender, const struct json *message, const char *key,
                         const char *cause) {
  if (json_string(json_get(message, "method"))[0]) {
    if (!sender->watcher)
      queue_note_refusal(sender->service->queue, message, key, &sender->asked, cause);
    return;
  }
  char *text = json_print(message);
  dispatch_note_unread(sender, text ? text : "", text ? strlen(text) : 0, cause);
  free(text);
}

static enum rpc_code dispatch_calls(struct json *message, struct sender *sender,
                                    struct error *error) {
  const bool batch = json_kind(message) == JSON_ARRAY;
  const int calls = batch ? json_count(message) : 1;
  if (calls < 1 || calls > MAX_BATCH) {
    error_set(error, STATUS_INPUT, "a batch holds 1 to %d requests, not %d", MAX_BATCH, calls);
    return RPC_INVALID_REQUEST;
  }
  struct exchange *exchange = calloc(1, sizeof *exchange + calls * sizeof(char *));
  if (!exchange)
    return rpc_code_of(error_set(error, STATUS_SYSTEM, "out of memory"));
  *exchange = (struct exchange){.sender = sender, .batch = batch, .calls = calls};
  LIST_INSERT_HEAD(&sender->waiting, exchange, link);
  struct json *member = batch ? json_first(message) : message;
  for (int index = 0; index < calls; index++, member = json_next(member)) {
    struct call *call = malloc(sizeof *call);
    if (!call) {
      put_reply(exchange, index, rpc_error(json_get(member, "id"), RPC_SYSTEM, "out of memory"));
      note_refusal(sender, member, "", "out of memory");
      continue;
    }
    *call = (struct call){.exchange = exchange, .index = index};
    /* Reading a call takes the key out of its parameters. */
    char key[MAX_KEY_BYTES + 1];
    snprintf(key, sizeof key, "%s", json_string(json_get(json_get(member, "params"), "key")));
    struct request request;
    const bool waits = run_call(member, &request, call);
    request_free(&request);
    if (waits) {
      hold_call(call);
      continue;
    }
    if (call->waiter.answer.code != RPC_OK)
      note_refusal(sender, member, key, call->waiter.answer.error.message);
    end_call(call);
  }
  if (exchange->changes_ledger)
    queue_sync(sender->service->queue);
  if (exchange->waiting > 0)
    pack_replies(exchange);
  deliver_if_complete(exchange);
  return RPC_OK; /* NOLINT(clang-analyzer-unix.Malloc): waiting calls hold the exchange. */
}

void dispatch_message(const char *text, size_t length, struct sender *sender) {
  struct json *message;
  struct error error;
  const enum rpc_code code = json_parse(text, length, &message, &error) == STATUS_OK
                                 ? dispatch_calls(message, sender, &error)
                                 : RPC_PARSE_ERROR;
  if (code != RPC_OK) {
    dispatch_note_unread(sender, text, length, error.message);
    sender->deliver(sender, rpc_error(NULL, code, error.message));
  }
  json_free(message);
}
