#include "daemon/run/mailbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The chain never waits for the socket thread, so beyond this many notifications are dropped. */
enum { MAX_LETTERS = 65536 };

static struct {
  pthread_mutex_t lock;
  struct snapshot snapshot;
  int64_t edition;
  struct letter *first, **end;
  atomic_int count, subscribers[TOPIC_COUNT], dropped[TOPIC_COUNT];
  void (*ring)(void);
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* It is copied for every kick, and is mostly room for labels. */
static void copy_snapshot(struct snapshot *to, const struct snapshot *from) {
  memcpy(to, from,
         offsetof(struct snapshot, forces) + (size_t)from->force_count * sizeof *from->forces);
}

void mailbox_publish(const struct snapshot *snapshot) {
  pthread_mutex_lock(&mailbox.lock);
  copy_snapshot(&mailbox.snapshot, snapshot);
  mailbox.edition++;
  pthread_mutex_unlock(&mailbox.lock);
}

void mailbox_refresh(struct snapshot_copy *copy) {
  pthread_mutex_lock(&mailbox.lock);
  if (copy->edition != mailbox.edition)
    copy_snapshot(&copy->snapshot, &mailbox.snapshot);
  copy->edition = mailbox.edition;
  pthread_mutex_unlock(&mailbox.lock);
}

void mailbox_on_post(void (*ring)(void)) {
  mailbox.ring = ring;
}

void mailbox_post(struct letter *letter) {
  letter->next = NULL;
  pthread_mutex_lock(&mailbox.lock);
  *(mailbox.first ? mailbox.end : &mailbox.first) = letter;
  mailbox.end = &letter->next;
  mailbox.count++;
  pthread_mutex_unlock(&mailbox.lock);
  mailbox.ring();
}

struct letter *mailbox_collect(void) {
  pthread_mutex_lock(&mailbox.lock);
  struct letter *first = mailbox.first;
  mailbox.first = NULL;
  mailbox.count = 0;
  pthread_mutex_unlock(&mailbox.lock);
  return first;
}

void mailbox_subscribe(unsigned before, unsigned after) {
  for (int topic = 0; topic < TOPIC_COUNT; topic++)
    mailbox.subscribers[topic] += (int)(after >> topic & 1) - (int)(before >> topic & 1);
}

bool mailbox_has_subscribers(enum topic topic) {
  return mailbox.subscribers[topic] > 0;
}

void mailbox_notify(enum topic topic, const struct json *params) {
  if (!mailbox_has_subscribers(topic))
    return;
  struct letter *letter = mailbox.count < MAX_LETTERS ? malloc(sizeof *letter) : NULL;
  char *text = letter ? json_print(params) : NULL;
  if (!text) {
    free(letter);
    mailbox.dropped[topic]++;
    return;
  }
  *letter = (struct letter){NULL, text, topic, atomic_exchange(&mailbox.dropped[topic], 0)};
  mailbox_post(letter);
}
