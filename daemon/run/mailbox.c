#include "daemon/run/mailbox.h"

#include <stdlib.h>
#include <string.h>

/* The chain never waits for the socket thread, so beyond this many notifications are dropped. */
enum { MAX_LETTERS = 65536 };

/* Only the forces in use are copied, since this happens at every kick and the rest is large. */
static void copy_snapshot(struct snapshot *to, const struct snapshot *from) {
  memcpy(to, from,
         offsetof(struct snapshot, forces) + (size_t)from->force_count * sizeof *from->forces);
}

void mailbox_publish(struct mailbox *mailbox, const struct snapshot *snapshot) {
  pthread_mutex_lock(&mailbox->lock);
  copy_snapshot(&mailbox->snapshot, snapshot);
  mailbox->edition++;
  pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_refresh(struct mailbox *mailbox, struct snapshot_copy *copy) {
  pthread_mutex_lock(&mailbox->lock);
  if (copy->edition != mailbox->edition)
    copy_snapshot(&copy->snapshot, &mailbox->snapshot);
  copy->edition = mailbox->edition;
  pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_post(struct mailbox *mailbox, struct letter *letter) {
  letter->next = NULL;
  pthread_mutex_lock(&mailbox->lock);
  *(mailbox->first ? mailbox->end : &mailbox->first) = letter;
  mailbox->end = &letter->next;
  mailbox->count++;
  pthread_mutex_unlock(&mailbox->lock);
  mailbox->ring(mailbox->context);
}

struct letter *mailbox_collect(struct mailbox *mailbox) {
  pthread_mutex_lock(&mailbox->lock);
  struct letter *first = mailbox->first;
  mailbox->first = NULL;
  mailbox->count = 0;
  pthread_mutex_unlock(&mailbox->lock);
  return first;
}

void mailbox_subscribe(struct mailbox *mailbox, unsigned *topics, unsigned wanted) {
  for (int topic = 0; topic < TOPIC_COUNT; topic++)
    mailbox->subscribers[topic] += (int)(wanted >> topic & 1) - (int)(*topics >> topic & 1);
  *topics = wanted;
}

bool mailbox_has_subscribers(struct mailbox *mailbox, enum topic topic) {
  return mailbox->subscribers[topic] > 0;
}

void mailbox_notify(struct mailbox *mailbox, enum topic topic, struct json *params) {
  const bool wanted = mailbox_has_subscribers(mailbox, topic);
  struct letter *letter = wanted && mailbox->count < MAX_LETTERS ? malloc(sizeof *letter) : NULL;
  char *text = letter ? json_print(params) : NULL;
  json_free(params);
  if (!text) {
    free(letter);
    mailbox->dropped[topic] += wanted;
    return;
  }
  *letter = (struct letter){
      .params = text, .topic = topic, .dropped = atomic_exchange(&mailbox->dropped[topic], 0)};
  mailbox_post(mailbox, letter);
}
