#include "daemon/socket/peer.h"

#include "daemon/socket/outbox.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
  RESERVED_DESCRIPTORS = 64, /* for the run's files and for MPI, whatever the clients do */
  KEPT_LINE_BYTES = 16 << 10,
  MAX_WATCHERS = MAX_CLIENTS / 4, /* the other places are kept for those who drive */
};

/* A client lives until its pipe is closed and its last call has come back from the queue. */
struct client {
  struct sender sender; /* first, so that it leads back here */
  struct peers *peers;
  uv_pipe_t pipe;
  struct outbox outbox;
  char *line; /* received so far */
  size_t length, capacity;
  int unanswered;   /* how many of its messages await a reply */
  int64_t sequence; /* of the last notification */
  size_t memory;    /* its share of the peers' `memory` */
  bool overlong;    /* the rest of this line is skipped */
  bool finished;    /* nothing more will be read */
  bool closed;
  LIST_ENTRY(client) link;
};

/* `action` may disconnect any client, which then keeps its link until the loop's next turn. */
static void each_client(struct peers *peers, void (*action)(struct client *, const void *),
                        const void *context) {
  for (struct client *client = LIST_FIRST(&peers->connected); client;
       client = LIST_NEXT(client, link))
    if (!uv_is_closing((uv_handle_t *)&client->pipe))
      action(client, context);
}

static void free_if_unused(struct client *client) {
  if (!client->closed || client->unanswered > 0)
    return;
  free(client->line);
  free(client);
}

static void on_closed(uv_handle_t *handle) {
  struct client *client = handle->data;
  client->closed = true;
  free_if_unused(client);
}

static void disconnect(struct client *client) {
  struct peers *peers = client->peers;
  uv_handle_t *handle = (uv_handle_t *)&client->pipe;
  if (uv_is_closing(handle))
    return;
  LIST_REMOVE(client, link);
  peers->count--;
  peers->watchers -= client->sender.watcher;
  peers->memory -= client->memory;
  outbox_drop(&client->outbox);
  dispatch_abandon(&client->sender);
  /* This copy of the descriptor is left for the process's exit to close. */
  uv_os_fd_t descriptor;
  if (peers->stopping && uv_fileno(handle, &descriptor) == 0)
    fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  uv_close(handle, on_closed);
}

/* A client that has closed its sending side still gets its answers and notifications. */
static void disconnect_if_served(struct client *client) {
  if (client->finished && client->unanswered == 0 && client->outbox.bytes == 0 &&
      !client->sender.topics)
    disconnect(client);
}

/* A client that has gone looks like one that only closed its sending side, until it is polled. */
static void disconnect_if_gone(struct client *client, const void *context) {
  (void)context;
  struct pollfd end = {0};
  if (client->finished && uv_fileno((uv_handle_t *)&client->pipe, &end.fd) == 0 &&
      poll(&end, 1, 0) > 0)
    disconnect(client);
}

static void finish_reading(struct client *client) {
  uv_read_stop((uv_stream_t *)&client->pipe);
  client->finished = true;
  disconnect_if_served(client);
}

static bool goes_before(const struct client *a, const struct client *b) {
  const bool a_yields = a->sender.watcher && a->memory, b_yields = b->sender.watcher && b->memory;
  return a_yields == b_yields ? a->memory > b->memory : a_yields;
}

/* When all clients together hold too much memory, the greatest is disconnected, watchers first. */
static void count_memory(struct client *client) {
  struct peers *peers = client->peers;
  if (uv_is_closing((uv_handle_t *)&client->pipe))
    return;
  peers->memory -= client->memory;
  client->memory = client->outbox.bytes + client->capacity + client->sender.held_bytes;
  peers->memory += client->memory;
  if (client->sender.held_bytes > MAX_UNREAD_BYTES)
    disconnect(client);
  while (peers->memory > MAX_CLIENT_BYTES) {
    struct client *greatest = LIST_FIRST(&peers->connected);
    for (struct client *other = greatest; other; other = LIST_NEXT(other, link))
      greatest = goes_before(other, greatest) ? other : greatest;
    disconnect(greatest);
  }
}

static void on_held_bytes(struct sender *sender) {
  count_memory((struct client *)sender);
}

/* A failed write does not disconnect: jobs that the client sent before it left are still read. */
static void note_writing(struct client *client) {
  client->sender.deaf = client->outbox.broken;
  if (client->outbox.broken)
    mailbox_subscribe(client->peers->service->mailbox, &client->sender.topics, 0);
  count_memory(client);
}

static void on_written(uv_stream_t *stream) {
  note_writing(stream->data);
  disconnect_if_served(stream->data);
}

/* Takes over `text`. */
static void send_line(struct client *client, char *text, bool notification) {
  if (text && client->outbox.bytes > MAX_UNREAD_BYTES)
    disconnect(client);
  if (text) {
    const size_t length = strlen(text);
    text[length] = '\n';
    outbox_send(&client->outbox, text, length + 1, notification);
  }
  free(text);
  note_writing(client);
}

static void refuse(struct client *client, enum rpc_code code, const char *format, int limit) {
  char message[128];
  snprintf(message, sizeof message, format, limit);
  send_line(client, rpc_error(NULL, code, message), false);
}

static void on_reply(struct sender *sender, char *reply) {
  struct client *client = (struct client *)sender;
  client->unanswered--;
  if (client->closed) {
    free(reply);
    free_if_unused(client);
    return;
  }
  send_line(client, reply, false);
  disconnect_if_served(client);
}

static void extend_line(struct client *client, const char *data, size_t length) {
  if (client->overlong || length == 0)
    return;
  const size_t needed = client->length + length;
  if (needed > client->capacity && needed <= MAX_MESSAGE_BYTES) {
    const size_t capacity = MIN(2 * needed, MAX_MESSAGE_BYTES);
    char *line = realloc(client->line, capacity);
    if (line) {
      client->line = line;
      client->capacity = capacity;
    }
  }
  if (needed > client->capacity || needed > MAX_MESSAGE_BYTES) {
    client->overlong = true;
    dispatch_note_unread(&client->sender, client->line ? client->line : "", client->length,
                         "it is too large");
    client->length = 0;
    refuse(client, RPC_INVALID_REQUEST, "the request is too large: the limit is %d bytes a line",
           MAX_MESSAGE_BYTES);
    return;
  }
  memcpy(client->line + client->length, data, length);
  client->length = needed;
  count_memory(client);
}

static bool is_blank(const char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r')
      return false;
  return true;
}

static void end_line(struct client *client) {
  if (!is_blank(client->line, client->length) && !uv_is_closing((uv_handle_t *)&client->pipe)) {
    client->unanswered++;
    dispatch_message(client->line, client->length, &client->sender);
  }
  client->length = 0;
  client->overlong = false;
  if (client->capacity > KEPT_LINE_BYTES) {
    free(client->line);
    client->line = NULL;
    client->capacity = 0;
  }
  count_memory(client);
}

static void on_need_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
  struct peers *peers = ((struct client *)handle->data)->peers;
  (void)suggested;
  *buffer = uv_buf_init(peers->incoming, sizeof peers->incoming);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
  struct client *client = stream->data;
  if (count < 0) {
    end_line(client); /* the last line needs no newline */
    queue_start_submitted(client->peers->service->queue);
    finish_reading(client);
    disconnect_if_gone(client, NULL);
    return;
  }
  const char *at = buffer->base, *end = at + count;
  while (at < end && !uv_is_closing((uv_handle_t *)stream)) {
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    extend_line(client, at, (size_t)((newline ? newline : end) - at));
    if (!newline)
      break;
    end_line(client);
    at = newline + 1;
  }
  queue_start_submitted(client->peers->service->queue);
}

static enum rights rights_of(const struct client *client) {
  uv_os_fd_t descriptor;
  if (uv_fileno((const uv_handle_t *)&client->pipe, &descriptor) != 0)
    return RIGHTS_NONE;
  return sharing_rights_of_peer(client->peers->service->sharing, descriptor);
}

/* Descriptors are handed out from the lowest free one, so those above a client's are spare.
 * Watchers leave as many as they have taken. */
static bool leaves_descriptors(const struct client *client) {
  uv_os_fd_t descriptor;
  struct rlimit limit;
  if (uv_fileno((const uv_handle_t *)&client->pipe, &descriptor) != 0 ||
      getrlimit(RLIMIT_NOFILE, &limit) != 0)
    return false;
  const int spare = RESERVED_DESCRIPTORS + (client->sender.watcher ? client->peers->watchers : 0);
  return (rlim_t)descriptor + spare < limit.rlim_cur;
}

/* Gives the words for the limit that keeps a new client out, with a place for `number`, or NULL. */
static const char *find_obstacle(const struct client *client, int *number) {
  struct peers *peers = client->peers;
  const bool watcher = client->sender.watcher;
  bool has_descriptors = leaves_descriptors(client);
  const int before = peers->count;
  if (before >= MAX_CLIENTS || !has_descriptors || (watcher && peers->watchers >= MAX_WATCHERS))
    each_client(peers, disconnect_if_gone, NULL);
  has_descriptors |= peers->count < before; /* it takes the place of one that left */
  *number = peers->count;
  if (!has_descriptors)
    return "too many clients: the limit on open files (ulimit -n) allows %d";
  if (peers->count >= MAX_CLIENTS)
    return "too many clients: the limit is %d";
  *number = MAX_WATCHERS;
  return watcher && peers->watchers >= MAX_WATCHERS ? "too many watchers: the limit is %d" : NULL;
}

void peers_accept(struct peers *peers, uv_stream_t *listener) {
  struct client *client = malloc(sizeof *client);
  if (!client)
    return;
  uv_stream_t *stream = (uv_stream_t *)&client->pipe;
  *client = (struct client){
      .sender = {.service = peers->service, .deliver = on_reply, .on_held_bytes = on_held_bytes},
      .peers = peers,
      .outbox = {.stream = stream, .on_written = on_written}};
  uv_pipe_init(listener->loop, &client->pipe, false);
  stream->data = client;
  const enum rights rights = uv_accept(listener, stream) == 0 ? rights_of(client) : RIGHTS_NONE;
  client->sender.watcher = rights == RIGHTS_WATCH;
  int limit = 0;
  const char *obstacle = rights == RIGHTS_NONE ? NULL : find_obstacle(client, &limit);
  peers->count++;
  peers->watchers += client->sender.watcher;
  LIST_INSERT_HEAD(&peers->connected, client, link);
  if (rights != RIGHTS_NONE && !obstacle) {
    uv_read_start(stream, on_need_buffer, on_read);
    return;
  }
  /* It is closed at once, since libuv accepts a whole burst before it calls back for any write. */
  if (obstacle)
    refuse(client, RPC_BUSY, obstacle, limit);
  disconnect(client);
}

static void notify(struct client *client, const void *context) {
  const struct letter *letter = context;
  if (!(client->sender.topics >> letter->topic & 1))
    return;
  client->sequence += 1 + letter->dropped;
  if (client->outbox.notification_bytes > MAX_BACKLOG_BYTES) {
    disconnect(client);
    return;
  }
  send_line(client, rpc_notification(letter->topic, client->sequence, letter->params), true);
  disconnect_if_served(client);
}

void peers_notify(struct peers *peers, const struct letter *letter) {
  each_client(peers, notify, letter);
}

static void wind_down(struct client *client, const void *context) {
  (void)context;
  mailbox_subscribe(client->peers->service->mailbox, &client->sender.topics, 0);
  finish_reading(client);
}

void peers_wind_down(struct peers *peers) {
  peers->stopping = true;
  each_client(peers, wind_down, NULL);
}

void peers_disconnect(struct peers *peers) {
  while (!LIST_EMPTY(&peers->connected))
    disconnect(LIST_FIRST(&peers->connected));
}
