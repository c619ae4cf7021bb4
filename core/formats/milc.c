/* MILC's own format has the byte order of the machine that wrote it. It holds a magic number, four
 * extents, 64 bytes of date, the order of the sites and two checksums, and then the links. */
#include "core/formats/header.h"

enum { MAGIC = 20103 };
enum { AT_EXTENTS = 4, AT_DATE = 20, AT_SITE_ORDER = 84, AT_CHECKSUMS = 88, HEADER_BYTES = 96 };

static bool recognise(const struct file_prefix *prefix) {
  return word_at(prefix->bytes, true) == MAGIC || word_at(prefix->bytes, false) == MAGIC;
}

static enum status read_header(const struct file_prefix *prefix, struct gauge_header *header,
                               struct error *error) {
  if (prefix->count < HEADER_BYTES)
    return error_set(error, STATUS_INPUT, "it is truncated within its MILC header");
  struct payload *payload = &header->payload;
  const bool big = word_at(prefix->bytes, true) == MAGIC;
  header->format = FORMAT_MILC;
  payload->offset = HEADER_BYTES;
  payload->big_endian = big;
  payload->checksum = CHECKSUM_MILC;
  for (size_t mu = 0; mu < 4; mu++) {
    const int extent = (int)word_at(prefix->bytes + AT_EXTENTS + 4 * mu, big);
    if (extent < 1 || extent > MAX_FILE_EXTENT)
      return error_set(error, STATUS_INPUT,
                       "its MILC header gives n%c as %d, which is not a lattice extent", "xyzt"[mu],
                       extent);
    payload->lattice[mu] = extent;
  }
  if (word_at(prefix->bytes + AT_SITE_ORDER, big) != 0)
    return error_set(error, STATUS_INPUT,
                     "it is a MILC checkpoint, whose sites are in the order of a list; have MILC "
                     "write it with save_serial or save_parallel");
  for (size_t k = 0; k < 2; k++)
    header->checksum.word[k] = word_at(prefix->bytes + AT_CHECKSUMS + 4 * k, big);
  /* Some other codes that write this format leave both at zero. */
  header->has_checksum = header->checksum.word[0] || header->checksum.word[1];
  return header_infer_precision(payload, prefix->file, error);
}

static void put_word(struct frame *frame, size_t place, uint32_t word) {
  word = htole32(word);
  memcpy(frame->head + place, &word, sizeof word);
}

/* MILC only prints the date. A fixed one keeps the bytes the same whenever they are written. */
static void print(const struct gauge_header *header, struct frame *frame) {
  static const char DATE[] = "Thu Jan  1 00:00:00 1970";
  put_word(frame, 0, MAGIC);
  for (size_t mu = 0; mu < 4; mu++)
    put_word(frame, AT_EXTENTS + 4 * mu, (uint32_t)header->payload.lattice[mu]);
  memcpy(frame->head + AT_DATE, DATE, sizeof DATE);
  for (size_t k = 0; k < 2; k++)
    put_word(frame, AT_CHECKSUMS + 4 * k, header->checksum.word[k]);
  frame->head_bytes = HEADER_BYTES;
}

const struct format_module MILC_MODULE = {recognise, read_header, print, .checksum = CHECKSUM_MILC};
