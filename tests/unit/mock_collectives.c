#include "mock_collectives.h"

#include "comm/comm.h"
#include "kernels/collectives.h"

#include <mpi.h>
#include <string.h>

struct mock mock;

/* The exchanges that have not moved yet, the oldest first. */
static struct {
  int count;
  struct waiting {
    struct message messages[MAX_MESSAGES];
    int count, channel;
  } exchanges[16];
} late;

static bool has_fault(unsigned fault) {
  return mock.fault == fault && comm_rank() == comm_size() - 1;
}

static void move_oldest(void) {
  enum { TAG = 77 };
  const struct waiting *oldest = late.exchanges;
  MPI_Request requests[2 * MAX_MESSAGES], *next = requests;
  for (const struct message *m = oldest->messages; m < oldest->messages + oldest->count; m++) {
    PMPI_Irecv(m->incoming, (int)m->bytes, MPI_BYTE, m->from, TAG, MPI_COMM_WORLD, next++);
    PMPI_Isend(m->outgoing, (int)m->bytes, MPI_BYTE, m->to, TAG, MPI_COMM_WORLD, next++);
  }
  PMPI_Waitall((int)(next - requests), requests, MPI_STATUSES_IGNORE);
  if (has_fault(MOCK_WRONG_DATA))
    *(char *)oldest->messages->incoming ^= 1;
  memmove(late.exchanges, late.exchanges + 1, (size_t)--late.count * sizeof *oldest);
}

static void move_all(void) {
  while (late.count > 0)
    move_oldest();
}

static void join(int channel) {
  int through = 0;
  for (int i = 0; i < late.count; i++)
    through = late.exchanges[i].channel == channel ? i + 1 : through;
  while (through-- > 0)
    move_oldest();
}

static void exchange(const struct message messages[], int count, int channel) {
  if (late.count == sizeof late.exchanges / sizeof *late.exchanges)
    move_oldest();
  struct waiting *latest = &late.exchanges[late.count++];
  *latest = (struct waiting){.count = count, .channel = channel};
  memcpy(latest->messages, messages, (size_t)count * sizeof *messages);
  if (channel == IN_LINE)
    move_all();
}

static void sum(int64_t *words, size_t count) {
  move_all();
  comm_sum(words, (int)count);
  words[count - 1] += has_fault(MOCK_WRONG_SUM);
}

static enum status invite(struct invitation *invitation, struct error *error) {
  if (invitation)
    *invitation = (struct invitation){"come"};
  return has_fault(MOCK_NO_LIBRARY) ? error_set(error, STATUS_INPUT, "no library") : STATUS_OK;
}

static enum status open_group(const struct group_of_ranks *group, struct error *error) {
  mock.open = !has_fault(MOCK_NO_START) && strcmp(group->invitation.bytes, "come") == 0;
  return mock.open ? STATUS_OK : error_set(error, STATUS_SYSTEM, "no start");
}

static void close_group(void) {
  move_all();
  mock.open = false;
}

const struct collectives *real_collectives(void) __asm__("__real_device_collectives");
const struct collectives *chosen_collectives(void) __asm__("__wrap_device_collectives");
void real_free(void *memory, size_t bytes) __asm__("__real_device_free");
void waiting_free(void *memory, size_t bytes) __asm__("__wrap_device_free");

const struct collectives *chosen_collectives(void) {
  static const struct collectives methods = {invite, open_group, close_group, exchange, join, sum};
  return mock.present || mock.open ? &methods : real_collectives();
}

/* A GPU waits for all its work before it frees memory. */
void waiting_free(void *memory, size_t bytes) {
  if (memory)
    move_all();
  real_free(memory, bytes);
}
