/* From a message to its reply, on the socket thread: queries are answered from the snapshot, jobs
 * go to the mailbox, and a batch is answered when its last member is. */
#ifndef HMCD_DAEMON_DISPATCH_H
#define HMCD_DAEMON_DISPATCH_H

#include "daemon/disk.h"
#include "proto/request.h"
#include "proto/results.h"

struct service {
  const struct setup *setup;
  struct path history_file;
};

/* Called once per message, at once or later. Takes over `reply`, which is NULL if none is due. */
typedef void reply_function(void *client, char *reply);

void dispatch_message(const struct service *service, const char *text, size_t length,
                      reply_function *deliver, void *client);

/* Replies for the jobs that the main thread has finished. */
void dispatch_finished_jobs(void);

/* Queues a job that nobody waits for. From any thread. */
enum status dispatch_own_job(const struct request *request, struct error *error);

#endif
