/* Sends messages between any two ranks, for the exchange of a file's pieces. */
#include "comm/comm.h"

#include "comm/arena.h"

#include <mpi.h>

enum { TAG = 100 }; /* the halos use smaller tags */

struct messages {
  MPI_Request *next; /* an index would crash the MPI check of clang-tidy 14 */
  MPI_Request requests[];
};

struct messages *messages_create(int most, struct error *error) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a request may be a pointer
  const size_t bytes = sizeof(struct messages) + (size_t)most * sizeof(MPI_Request);
  struct messages *messages = host_allocate(bytes, error);
  if (messages)
    messages->next = messages->requests;
  return messages;
}

void messages_start(struct messages *messages, enum direction direction, int rank, void *data,
                    size_t bytes) {
  MPI_Request *request = messages->next++;
  if (direction == SEND)
    MPI_Isend(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, request);
  else
    MPI_Irecv(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, request);
}

void messages_finish(struct messages *messages) {
  while (messages->next > messages->requests)
    MPI_Wait(--messages->next, MPI_STATUS_IGNORE);
}

void message_pass(enum direction direction, int rank, void *data, size_t bytes) {
  if (direction == SEND)
    MPI_Send(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD);
  else
    MPI_Recv(data, (int)bytes, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
