#include "core/formats/checksum.h"

#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

enum { WORD_BYTES = sizeof(uint32_t) };

static const unsigned PERIODS[2] = {29, 31};

static uint32_t rotated(uint32_t word, unsigned bits) {
  return word << bits | word >> (-bits & 31);
}

static uint32_t word_sum(const unsigned char *bytes, size_t words, bool big_endian) {
  uint32_t sum = 0;
  for (size_t i = 0; i < words; i++)
    sum += word_at(bytes + i * WORD_BYTES, big_endian);
  return sum;
}

/* Adds consecutive words, of which the first is number `first` in the file. */
static void add_rotated(struct checksum *sum, const unsigned char *bytes, size_t words,
                        uint64_t first, bool big_endian) {
  for (int k = 0; k < 2; k++) {
    uint32_t total = 0;
    unsigned bits = (unsigned)(first % PERIODS[k]);
    for (size_t i = 0; i < words; bits = 0)
      for (; bits < PERIODS[k] && i < words; bits++, i++)
        total ^= rotated(word_at(bytes + i * WORD_BYTES, big_endian), bits);
    sum->word[k] ^= total;
  }
}

void checksum_add(struct checksum *sum, const unsigned char *bytes, size_t count, int64_t position,
                  bool big_endian) {
  const size_t words = count / WORD_BYTES;
  if (sum->kind == CHECKSUM_WORD_SUM) {
    sum->word[0] += word_sum(bytes, words, big_endian);
  } else if (sum->kind == CHECKSUM_MILC) {
    add_rotated(sum, bytes, words, (uint64_t)position * words, big_endian);
  } else {
    const uint32_t crc = htole32((uint32_t)crc32_z(0, bytes, count));
    add_rotated(sum, (const unsigned char *)&crc, 1, (uint64_t)position, false);
  }
}

bool checksum_equal(struct checksum a, struct checksum b) {
  return a.word[0] == b.word[0] && a.word[1] == b.word[1];
}

struct checksum_text checksum_text(struct checksum sum) {
  struct checksum_text out;
  if (sum.kind == CHECKSUM_WORD_SUM)
    snprintf(out.text, sizeof out.text, "%08" PRIx32, sum.word[0]);
  else
    snprintf(out.text, sizeof out.text, "%08" PRIx32 " %08" PRIx32, sum.word[0], sum.word[1]);
  return out;
}
