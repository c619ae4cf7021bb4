#include "daemon/server.h"

#include "proto/limits.h"
#include "proto/rpc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

enum { FLUSH_MILLISECONDS = 2000 }; /* how long a stop waits for clients that do not read */

/* Lives until its pipe is closed and its last job is answered, since leaving cancels nothing. */
struct client {
  uv_pipe_t pipe;
  char *line; /* received so far */
  size_t length, capacity;
  int unanswered, unwritten; /* messages */
  bool overlong;             /* the rest of this line is skipped */
  bool finished;             /* nothing more will be read */
  bool closed;
};

struct outgoing {
  uv_write_t write;
  char *text;
};

static struct {
  uv_loop_t loop;
  uv_thread_t thread;
  uv_pipe_t listener;
  uv_async_t job_finished, stop_ordered;
  uv_timer_t flush_deadline;
  const struct service *service;
  int clients;
  bool stopping;
  char incoming[1 << 16];
} server;

static void free_if_unused(struct client *client) {
  if (!client->closed || client->unanswered > 0)
    return;
  free(client->line);
  free(client);
}

static void on_closed(uv_handle_t *handle) {
  struct client *client = handle->data;
  server.clients--;
  client->closed = true;
  free_if_unused(client);
}

static void disconnect(struct client *client) {
  uv_handle_t *handle = (uv_handle_t *)&client->pipe;
  if (uv_is_closing(handle))
    return;
  /* This copy of the descriptor is left for the process's exit to close. */
  uv_os_fd_t descriptor;
  if (server.stopping && uv_fileno(handle, &descriptor) == 0)
    fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  uv_close(handle, on_closed);
}

/* A client that has closed its sending side still gets its answers. */
static void disconnect_if_served(struct client *client) {
  if (client->finished && client->unanswered == 0 && client->unwritten == 0)
    disconnect(client);
}

static void finish_reading(struct client *client) {
  uv_read_stop((uv_stream_t *)&client->pipe);
  client->finished = true;
  disconnect_if_served(client);
}

/* A failed write does not disconnect: jobs that the client sent before it left are still read. */
static void on_written(uv_write_t *write, int result) {
  (void)result;
  struct outgoing *outgoing = (struct outgoing *)write;
  struct client *client = write->handle->data;
  free(outgoing->text);
  free(outgoing);
  client->unwritten--;
  disconnect_if_served(client);
}

/* Takes over `text`. */
static void send_line(struct client *client, char *text) {
  uv_stream_t *stream = (uv_stream_t *)&client->pipe;
  if (text && uv_stream_get_write_queue_size(stream) > MAX_UNREAD_BYTES)
    disconnect(client);
  struct outgoing *outgoing = malloc(sizeof *outgoing);
  if (text && outgoing && !uv_is_closing((uv_handle_t *)stream)) {
    const size_t length = strlen(text);
    text[length] = '\n';
    const uv_buf_t buffer = {.base = text, .len = length + 1};
    outgoing->text = text;
    if (uv_write(&outgoing->write, stream, &buffer, 1, on_written) == 0) {
      client->unwritten++;
      return;
    }
  }
  free(outgoing);
  free(text);
}

static void refuse(struct client *client, enum rpc_code code, const char *format, int limit) {
  char message[128];
  snprintf(message, sizeof message, format, limit);
  send_line(client, rpc_error(NULL, code, message));
}

static void on_reply(void *context, char *reply) {
  struct client *client = context;
  client->unanswered--;
  if (client->closed) {
    free(reply);
    free_if_unused(client);
    return;
  }
  send_line(client, reply);
  disconnect_if_served(client);
}

static void extend_line(struct client *client, const char *data, size_t length) {
  if (client->overlong || length == 0)
    return;
  const size_t needed = client->length + length;
  if (needed > client->capacity && needed <= MAX_MESSAGE_BYTES) {
    char *line = realloc(client->line, 2 * needed);
    if (line) {
      client->line = line;
      client->capacity = 2 * needed;
    }
  }
  if (needed > client->capacity || needed > MAX_MESSAGE_BYTES) {
    client->overlong = true;
    client->length = 0;
    refuse(client, RPC_INVALID_REQUEST, "the request is too large: the limit is %d bytes a line",
           MAX_MESSAGE_BYTES);
    return;
  }
  memcpy(client->line + client->length, data, length);
  client->length = needed;
}

static bool is_blank(const char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r')
      return false;
  return true;
}

static void end_line(struct client *client) {
  if (!is_blank(client->line, client->length)) {
    client->unanswered++;
    dispatch_message(server.service, client->line, client->length, on_reply, client);
  }
  client->length = 0;
  client->overlong = false;
}

static void on_need_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
  (void)handle;
  (void)suggested;
  *buffer = uv_buf_init(server.incoming, sizeof server.incoming);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
  struct client *client = stream->data;
  if (count < 0) {
    end_line(client); /* the last one needs no newline */
    finish_reading(client);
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
}

static bool is_owner(const struct client *client) {
  uv_os_fd_t descriptor;
  struct ucred peer;
  socklen_t size = sizeof peer;
  return uv_fileno((const uv_handle_t *)&client->pipe, &descriptor) == 0 &&
         getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

static void on_connection(uv_stream_t *listener, int result) {
  struct client *client = result == 0 ? calloc(1, sizeof *client) : NULL;
  if (!client)
    return;
  uv_stream_t *stream = (uv_stream_t *)&client->pipe;
  uv_pipe_init(&server.loop, &client->pipe, false);
  stream->data = client;
  server.clients++;
  if (uv_accept(listener, stream) != 0 || !is_owner(client)) {
    disconnect(client);
  } else if (server.clients > MAX_CLIENTS) {
    refuse(client, RPC_BUSY, "too many clients: the limit is %d", MAX_CLIENTS);
    finish_reading(client);
  } else {
    uv_read_start(stream, on_need_buffer, on_read);
  }
}

static void on_job_finished(uv_async_t *handle) {
  (void)handle;
  dispatch_finished_jobs();
}

/* Only the handles of clients have `data`. */
static void wind_down(uv_handle_t *handle, void *context) {
  (void)context;
  if (handle->data)
    finish_reading(handle->data);
  else if (handle->type != UV_TIMER)
    uv_close(handle, NULL);
}

static void close_handle(uv_handle_t *handle, void *context) {
  (void)context;
  if (handle->data)
    disconnect(handle->data);
  else if (!uv_is_closing(handle))
    uv_close(handle, NULL);
}

static void on_flush_deadline(uv_timer_t *timer) {
  uv_walk(timer->loop, close_handle, NULL);
}

static void on_stop_ordered(uv_async_t *handle) {
  server.stopping = true;
  dispatch_finished_jobs();
  uv_walk(handle->loop, wind_down, NULL);
  uv_timer_start(&server.flush_deadline, on_flush_deadline, FLUSH_MILLISECONDS, 0);
  uv_unref((uv_handle_t *)&server.flush_deadline);
}

static void run_loop(void *context) {
  (void)context;
  uv_run(&server.loop, UV_RUN_DEFAULT);
  uv_walk(&server.loop, close_handle, NULL);
  uv_run(&server.loop, UV_RUN_DEFAULT);
  uv_loop_close(&server.loop);
}

static enum status checked(int result, struct error *error) {
  if (result == 0)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM, "cannot serve the socket: %s", uv_strerror(result));
}

enum status server_start(int descriptor, const struct service *service, struct error *error) {
  server.service = service;
  TRY(checked(uv_loop_init(&server.loop), error));
  TRY(checked(uv_async_init(&server.loop, &server.job_finished, on_job_finished), error));
  TRY(checked(uv_async_init(&server.loop, &server.stop_ordered, on_stop_ordered), error));
  TRY(checked(uv_timer_init(&server.loop, &server.flush_deadline), error));
  TRY(checked(uv_pipe_init(&server.loop, &server.listener, false), error));
  TRY(checked(uv_pipe_open(&server.listener, descriptor), error));
  TRY(checked(uv_listen((uv_stream_t *)&server.listener, SOMAXCONN, on_connection), error));
  return checked(uv_thread_create(&server.thread, run_loop, NULL), error);
}

void server_notify(void) {
  uv_async_send(&server.job_finished);
}

void server_stop(void) {
  uv_async_send(&server.stop_ordered);
  uv_thread_join(&server.thread);
}
