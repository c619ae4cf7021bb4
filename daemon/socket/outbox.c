#include "daemon/socket/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { BLOCK_BYTES = 32 << 10 };

struct block {
  struct block *next;
  size_t used, notification_bytes;
  char text[BLOCK_BYTES];
};

/* Frees the block at `place`, which is the head of the list or follows the block being written. */
static void remove_block(struct outbox *outbox, struct block **place) {
  struct block *block = *place;
  *place = block->next;
  if (outbox->last == block)
    outbox->last = outbox->first;
  outbox->bytes -= block->used;
  outbox->notification_bytes -= block->notification_bytes;
  free(block);
}

void outbox_drop(struct outbox *outbox) {
  outbox->broken = true;
  struct block **place = outbox->first && outbox->writing ? &outbox->first->next : &outbox->first;
  while (*place)
    remove_block(outbox, place);
}

/* Returns how much the client has taken. */
static size_t write_at_once(struct outbox *outbox, const char *text, size_t length) {
  const uv_buf_t buffer = {.base = (char *)text, .len = length};
  const int written = uv_try_write(outbox->stream, &buffer, 1);
  outbox->broken |= written < 0 && written != UV_EAGAIN;
  return (size_t)MAX(written, 0);
}

static void flush(struct outbox *outbox);

static void on_write_done(uv_write_t *write, int result) {
  struct outbox *outbox = write->data;
  outbox->writing = false;
  outbox->broken |= result != 0;
  remove_block(outbox, &outbox->first);
  flush(outbox);
  outbox->on_written(outbox->stream);
}

static void flush(struct outbox *outbox) {
  while (outbox->first && !outbox->writing && !outbox->broken) {
    struct block *block = outbox->first;
    const size_t written = write_at_once(outbox, block->text, block->used);
    if (written == block->used) {
      remove_block(outbox, &outbox->first);
    } else if (!outbox->broken) {
      const uv_buf_t rest = {.base = block->text + written, .len = block->used - written};
      outbox->write.data = outbox;
      outbox->writing = uv_write(&outbox->write, outbox->stream, &rest, 1, on_write_done) == 0;
      outbox->broken = !outbox->writing;
    }
  }
  if (outbox->broken)
    outbox_drop(outbox);
}

/* Gives a block with room that libuv does not hold, or NULL if memory runs out. */
static struct block *open_block(struct outbox *outbox) {
  struct block *last = outbox->last;
  if (last && last->used < BLOCK_BYTES && !(outbox->writing && last == outbox->first))
    return last;
  struct block *block = malloc(sizeof *block);
  if (!block)
    return NULL;
  block->next = NULL;
  block->used = block->notification_bytes = 0;
  *(last ? &last->next : &outbox->first) = block;
  return outbox->last = block;
}

void outbox_send(struct outbox *outbox, const char *text, size_t length, bool notification) {
  size_t done = outbox->first || outbox->broken ? 0 : write_at_once(outbox, text, length);
  while (done < length && !outbox->broken) {
    struct block *block = open_block(outbox);
    outbox->broken = !block;
    if (!block)
      break;
    const size_t count = MIN(length - done, BLOCK_BYTES - block->used);
    memcpy(block->text + block->used, text + done, count);
    done += count;
    block->used += count;
    outbox->bytes += count;
    block->notification_bytes += notification ? count : 0;
    outbox->notification_bytes += notification ? count : 0;
  }
  flush(outbox);
}
