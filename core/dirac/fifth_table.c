#include "core/dirac/fifth_table.h"

#include "kernels/device.h"

/* In 32 bits, entries below this fraction of their row's largest are dropped. They would add
 * nothing but slow subnormal numbers. */
static const double NEGLIGIBLE = 1e-20;

void fifth_table_init(struct fifth_table *table, struct arena *arena, int ls) {
  const size_t bytes = sizeof(struct fifth_entry[FIFTH_KINDS][2][2]) * (size_t)(ls * ls);
  arena_reserve(arena, &table->device, MEMORY_DEVICE, bytes);
  arena_reserve(arena, &table->host, MEMORY_STAGING, bytes);
}

/* Writes Ls terms, `ls` apart, and returns how many are not zero. The zero terms name the columns
 * that a full row would, so that all threads of a team read the same place. */
static int pack_row(const double *row, int ls, struct fifth_entry *entries) {
  double largest = 0;
  for (int k = 0; k < ls; k++) {
    largest = fmax(largest, fabs(row[k]));
    entries[(ptrdiff_t)k * ls] = (struct fifth_entry){.column = k};
  }
  int terms = 0;
  for (int column = 0; column < ls; column++) {
    const double value = row[column];
    if (value != 0)
      entries[(ptrdiff_t)terms++ * ls] = (struct fifth_entry){
          value, fabs(value) < NEGLIGIBLE * largest ? 0 : (float)value, column};
  }
  return terms;
}

/* Returns the terms of the longest row. */
static int pack(const struct fifth_matrix *matrix, bool dagger, int ls,
                struct fifth_entry *entries) {
  int longest = 0;
  for (int s = 0; s < ls; s++) {
    double row[MAX_LS];
    for (int k = 0; k < ls; k++)
      row[k] = dagger ? matrix->e[k][s] : matrix->e[s][k];
    const int terms = pack_row(row, ls, entries + s);
    longest = terms > longest ? terms : longest;
  }
  return longest;
}

void fifth_table_fill(struct fifth_table *table, const struct fifth_params *params) {
  const int ls = params->mobius.ls;
  struct fifth_entry *host = table->host.data, *device = table->device.data;
  size_t used = 0;
  for (enum fifth_kind kind = 0; kind < FIFTH_KINDS; kind++)
    for (enum chirality chirality = PLUS; chirality <= MINUS; chirality++) {
      struct fifth_matrix matrix;
      fifth_matrix(params, kind, chirality, &matrix);
      for (int dagger = 0; dagger < 2; dagger++) {
        struct fifth_view *view = &table->views[kind][dagger];
        view->entries[chirality] = device + used;
        view->terms[chirality] = pack(&matrix, dagger, ls, host + used);
        used += (size_t)(view->terms[chirality] * ls);
      }
    }
  device_upload(device, host, used * sizeof *host);
}
