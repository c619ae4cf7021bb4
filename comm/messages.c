#include "comm/messages.h"

#include "comm/arena.h"

#include <mpi.h>

enum { TAG = 100 }; /* above those of the halos */

struct messages {
  int count;
  MPI_Request requests[];
};

struct messages *messages_create(int most, struct error *error) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a request may be a pointer
  return host_allocate(sizeof(struct messages) + (size_t)most * sizeof(MPI_Request), error);
}

void messages_start(struct messages *messages, enum direction direction, int rank, void *data,
                    size_t bytes) {
  MPI_Request *request = &messages->requests[messages->count++];
  if (direction == SEND)
    MPI_Isend(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, request);
  else
    MPI_Irecv(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, request);
}

void messages_finish(struct messages *messages) {
  if (messages->count > 0)
    MPI_Waitall(messages->count, messages->requests, MPI_STATUSES_IGNORE);
  messages->count = 0;
}

void message_pass(enum direction direction, int rank, void *data, size_t bytes) {
  if (direction == SEND)
    MPI_Send(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD);
  else
    MPI_Recv(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
