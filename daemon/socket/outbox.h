/* An outbox holds what is still to be written to one client. Lines are packed into blocks, so that
 * many short ones take no more memory than their text. It is for the socket thread. */
#pragma once

#include <stdbool.h>
#include <uv.h>

/* Set the first two members, and zero the rest. */
struct outbox {
  uv_stream_t *stream;
  void (*on_written)(uv_stream_t *stream); /* after a write that had to wait */
  struct block *first, *last;
  uv_write_t write;
  bool writing; /* the first block is with libuv */
  bool broken;  /* a write has failed, so lines are dropped */
  size_t bytes, notification_bytes;
};

/* Writes as much as the client takes at once, and copies the rest. */
void outbox_send(struct outbox *outbox, const char *text, size_t length, bool notification);

/* Frees every block but the one that libuv is writing, which goes when the stream is closed. */
void outbox_drop(struct outbox *outbox);
