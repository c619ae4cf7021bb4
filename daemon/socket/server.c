#include "daemon/socket/server.h"

#include "daemon/socket/peer.h"

#include <stdlib.h>
#include <sys/syscall.h>

enum { FLUSH_MILLISECONDS = 2000 }; /* how long a stop waits for clients that do not read */

/* The `data` of the loop leads back here. */
struct server {
  uv_loop_t loop;
  uv_thread_t thread;
  uv_pipe_t listener;
  uv_async_t mail, stop_ordered;
  uv_timer_t flush_deadline;
  struct peers peers;
};

static void on_connection(uv_stream_t *listener, int result) {
  if (result == 0)
    peers_accept(&((struct server *)listener->loop->data)->peers, listener);
}

static void ring(void *mail) {
  uv_async_send(mail);
}

static void on_mail(uv_async_t *handle) {
  struct peers *peers = &((struct server *)handle->loop->data)->peers;
  for (struct letter *letter = mailbox_collect(peers->service->mailbox), *next; letter;
       letter = next) {
    next = letter->next;
    if (!letter->params) {
      dispatch_answer((struct waiter *)letter);
      continue;
    }
    peers_notify(peers, letter);
    free(letter->params);
    free(letter);
  }
}

static void on_flush_deadline(uv_timer_t *timer) {
  peers_disconnect(&((struct server *)timer->loop->data)->peers);
}

static void on_stop_ordered(uv_async_t *handle) {
  struct server *server = handle->loop->data;
  on_mail(handle);
  peers_wind_down(&server->peers);
  uv_close((uv_handle_t *)&server->listener, NULL);
  uv_close((uv_handle_t *)&server->mail, NULL);
  uv_close((uv_handle_t *)handle, NULL);
  uv_timer_start(&server->flush_deadline, on_flush_deadline, FLUSH_MILLISECONDS, 0);
  uv_unref((uv_handle_t *)&server->flush_deadline);
}

/* Since Linux 6.12, a thread with a shorter time slice may push a computing one aside at once.
 * Earlier kernels ignore the wish. glibc has no wrapper, and its headers clash with the kernel's.
 */
static void ask_for_short_slices(void) {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t nanoseconds, deadline, period;
  } attributes;
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
    return;
  attributes.nanoseconds = 100000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void run_loop(void *context) {
  struct server *server = context;
  ask_for_short_slices();
  uv_run(&server->loop, UV_RUN_DEFAULT);
  peers_disconnect(&server->peers);
  uv_close((uv_handle_t *)&server->flush_deadline, NULL);
  uv_run(&server->loop, UV_RUN_DEFAULT);
  uv_loop_close(&server->loop);
}

static enum status checked(int result, struct error *error) {
  if (result == 0)
    return STATUS_OK;
  return error_set(error, STATUS_SYSTEM, "cannot serve the socket: %s", uv_strerror(result));
}

static enum status start(struct server *server, int descriptor, struct error *error) {
  TRY(checked(uv_loop_init(&server->loop), error));
  server->loop.data = server;
  TRY(checked(uv_async_init(&server->loop, &server->mail, on_mail), error));
  server->peers.service->mailbox->ring = ring;
  server->peers.service->mailbox->context = &server->mail;
  TRY(checked(uv_async_init(&server->loop, &server->stop_ordered, on_stop_ordered), error));
  TRY(checked(uv_timer_init(&server->loop, &server->flush_deadline), error));
  TRY(checked(uv_pipe_init(&server->loop, &server->listener, false), error));
  TRY(checked(uv_pipe_open(&server->listener, descriptor), error));
  TRY(checked(uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection), error));
  return checked(uv_thread_create(&server->thread, run_loop, server), error);
}

enum status server_start(struct server **started, int descriptor, struct service *service,
                         struct error *error) {
  struct server *server = calloc(1, sizeof *server);
  if (!server)
    return error_set(error, STATUS_SYSTEM, "out of memory");
  server->peers.service = service;
  const enum status status = start(server, descriptor, error);
  if (status == STATUS_OK)
    *started = server;
  else
    free(server);
  return status;
}

void server_stop(struct server *server) {
  uv_async_send(&server->stop_ordered);
  uv_thread_join(&server->thread);
  free(server->peers.service->status.text);
  free(server);
}
