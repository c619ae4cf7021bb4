#include "daemon/build.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

enum { HASH_BYTES = 6, BUILD_NAME_SIZE = 64 };

static size_t padded(size_t bytes) {
  return (bytes + 3) / 4 * 4;
}

static const unsigned char *find_hash(const unsigned char *notes, size_t bytes) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
    ElfW(Nhdr) note;
    memcpy(&note, notes + at, sizeof note);
    at += sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz >= HASH_BYTES)
      return notes + at;
    at += padded(note.n_descsz);
  }
  return NULL;
}

static int name_program(struct dl_phdr_info *program, size_t size, void *name) {
  (void)size;
  for (int i = 0; i < program->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
    if (segment->p_type != PT_NOTE)
      continue;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers. */
    const unsigned char *notes = (const unsigned char *)(program->dlpi_addr + segment->p_vaddr);
    const unsigned char *hash = find_hash(notes, segment->p_memsz);
    if (hash)
      snprintf(name, BUILD_NAME_SIZE, HMCD_VERSION "+%02x%02x%02x%02x%02x%02x", hash[0], hash[1],
               hash[2], hash[3], hash[4], hash[5]);
  }
  return 1; /* the program comes first; skip the libraries */
}

const char *build_name(void) {
  static char name[BUILD_NAME_SIZE] = HMCD_VERSION;
  dl_iterate_phdr(name_program, name);
  return name;
}
