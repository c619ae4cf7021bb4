/* A batch space holds the vectors, sums and states of systems that a solver works on together. Each
 * system has a slot. The first slot is always there, and the others take spare memory when they are
 * first needed. A system's bits do not depend on its batch, so a lack of memory only costs time. */
#pragma once

#include "core/dirac/dirac.h"

enum { MAX_SLOT_VECTORS = 9 };

/* A space that lasts as long as a chain takes no more slots than this, since more gain little. */
enum { LASTING_SLOTS = 8 };

struct batch_layout {
  struct operator_shape shape;
  int vectors;           /* in a slot; the first is odd, and the others are even */
  enum precision widest; /* to which a vector may be recast */
  size_t state_bytes;    /* of a slot, on the device and on the host */
};

/* Neither a space nor its arena may move. */
struct batch_space {
  struct batch_layout layout;
  struct field vectors[MAX_SYSTEMS][MAX_SLOT_VECTORS];
  struct reduction sums;
  struct buffer device_states, host_states;
  struct arena *owner, spare;
  struct faces faces; /* in the spare arena */
  int slots, wanted;  /* as long as that arena has its memory */
  int limit;          /* the most slots to use, which is MAX_SYSTEMS unless a caller lowers it */
};

void batch_space_init(struct batch_space *space, struct arena *arena, struct lattice *lattice,
                      struct batch_layout layout);

/* Collective. Takes slots for so many systems, as far as the limit and the free memory allow. */
void batch_space_reserve(struct batch_space *space, int count);

/* Collective. Returns how many of `count` systems to take next, and has the slots for them. It cuts
 * the systems into batches of like size. */
int batch_space_fit(struct batch_space *space, int count);

/* Returns the device memory of one slot. */
size_t batch_slot_bytes(const struct batch_space *space);

/* A list of slots names those that take part in a step, in rising order. */
struct slots {
  int count;
  int index[MAX_SYSTEMS];
};

/* Declares `slot` as each of them in turn, and `place` as its place among them. */
// NOLINTBEGIN(bugprone-macro-parentheses): both are being declared
#define EACH_SLOT(place, slot, slots)                                                              \
  for (int place = 0, slot; place < (slots)->count && (slot = (slots)->index[place], true); place++)
// NOLINTEND(bugprone-macro-parentheses)

static inline void slots_add(struct slots *slots, int slot) {
  slots->index[slots->count++] = slot;
}

struct slots first_slots(int count);

void *batch_device_state(const struct batch_space *space, int slot);
void *batch_host_state(const struct batch_space *space, int slot);

/* A step says how a kernel or an operator runs for some slots. */
enum { NO_SUMS = -1 };
struct batch_step {
  struct batch_space *space;
  const struct slots *slots;
  struct places places;
  int first_sum; /* of each slot's SYSTEM_SUMS, or NO_SUMS */
  bool halts;    /* nothing runs for a slot whose state begins with a flag that is set */
};

/* Returns a batch for that step. Its systems have their lanes and scratch, and nothing else. */
struct schur_batch batch_of(struct batch_step step);

/* Returns a launch of that step, over a field like `like`. `lanes` must last as long. */
struct launch batch_step_launch(struct batch_step step, const struct field *like,
                                struct batch *lanes);

/* Collective. Adds up the sums of all ranks in one all-reduce, and returns the launch for the
 * control kernel that takes them. */
struct launch batch_control_launch(struct batch_step step, struct batch *lanes);
