/* This module computes the checksums of the gauge formats. Sites may be added in any order. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum checksum_kind {
  CHECKSUM_NONE,
  CHECKSUM_WORD_SUM, /* NERSC: 32-bit words are added, into word[0] */
  CHECKSUM_SCIDAC,   /* each site's CRC-32 is rotated by its position mod 29 and 31, and XORed */
  CHECKSUM_MILC,     /* as SciDAC, with each 32-bit word in place of a CRC */
};

struct checksum {
  enum checksum_kind kind;
  uint32_t word[2];
};

static inline uint32_t word_at(const unsigned char *bytes, bool big_endian) {
  uint32_t word;
  memcpy(&word, bytes, sizeof word);
  return big_endian ? be32toh(word) : le32toh(word);
}

static inline double double_at(const unsigned char *bytes, bool big_endian) {
  uint64_t bits;
  memcpy(&bits, bytes, sizeof bits);
  bits = big_endian ? be64toh(bits) : le64toh(bits);
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Adds site number `position` of a file, whose sites have `count` bytes each. */
void checksum_add(struct checksum *sum, const unsigned char *bytes, size_t count, int64_t position,
                  bool big_endian);

bool checksum_equal(struct checksum a, struct checksum b);

struct checksum_text {
  char text[24];
};
struct checksum_text checksum_text(struct checksum sum);
