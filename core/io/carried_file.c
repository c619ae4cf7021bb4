#include "core/io/carried_file.h"

#include "base/text.h"
#include "core/io/transfer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define ENDING ".smd"

struct carried_path carried_file_path(const char *links_path, int number) {
  struct carried_path path;
  snprintf(path.text, sizeof path.text, "%s" ENDING "%d", links_path, number);
  return path;
}

bool carried_file_belongs(const char *path, const char *links_path) {
  const size_t length = strlen(links_path);
  if (strncmp(path, links_path, length) != 0)
    return false;
  return !path[length] || (strncmp(path + length, ENDING, strlen(ENDING)) == 0 &&
                           text_int(path + length + strlen(ENDING), 0, INT32_MAX, &(int){0}));
}

static struct frame frame_of(const struct field *field, struct checksum checksum) {
  struct frame frame;
  frame.head_bytes = (size_t)sprintf(frame.head, "hmcd SMD %s\n",
                                     field->kind == FIELD_MOMENTUM ? "momenta" : "pseudofermions");
  frame.tail_bytes = (size_t)sprintf(frame.tail, "%08x %08x\n", checksum.word[0], checksum.word[1]);
  return frame;
}

static struct payload payload_of(const struct field *field) {
  const struct site_shape site = field_site_shape(field->kind);
  struct payload payload = {.offset = (int64_t)frame_of(field, (struct checksum){0}).head_bytes,
                            .parts = site.parts,
                            .part_reals = field->multiplicity * site.reals,
                            .precision = 64,
                            .checksum = CHECKSUM_SCIDAC};
  memcpy(payload.lattice, field->lattice->geometry.global, sizeof payload.lattice);
  return payload;
}

static enum status write_all(struct transfer *transfer, const char *path, struct error *error) {
  TRY(shared_file_create(transfer->file, path, payload_end_offset(transfer->payload), error));
  TRY(transfer_write(transfer, error));
  const struct frame frame = frame_of(transfer->halves, transfer->total);
  return transfer_publish(transfer, &frame, error);
}

static enum status check_size(const struct field *halves, int64_t bytes, struct error *error) {
  const struct payload payload = payload_of(halves);
  const struct frame frame = frame_of(halves, (struct checksum){0});
  if (bytes == payload_end_offset(&payload) + (int64_t)frame.tail_bytes)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "it is truncated, or belongs to other terms");
}

static enum status check_frame(const struct transfer *transfer, struct error *error) {
  const struct frame expected = frame_of(transfer->halves, transfer->total);
  struct frame found;
  TRY(file_read(transfer->file, found.head, expected.head_bytes, 0, error));
  TRY(file_read(transfer->file, found.tail, expected.tail_bytes,
                payload_end_offset(transfer->payload), error));
  if (memcmp(found.head, expected.head, expected.head_bytes) == 0 &&
      memcmp(found.tail, expected.tail, expected.tail_bytes) == 0)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "it is damaged: its data do not have its checksum");
}

static enum status check_presence(const char *path, struct error *error) {
  if (access(path, F_OK) == 0 || errno != ENOENT)
    return STATUS_OK;
  return error_set(error, STATUS_INPUT, "%s is missing", path);
}

static enum status read_all(struct transfer *transfer, const char *path, struct error *error) {
  TRY(shared_file_open(transfer->file, path, error));
  TRY(ON_RANK_0(check_size(transfer->halves, transfer->file->bytes, error), error));
  TRY(transfer_read(transfer, error));
  return ON_RANK_0(check_frame(transfer, error), error);
}

enum status carried_file_write(struct field *halves, int half_count, const char *path,
                               struct error *error) {
  const struct payload payload = payload_of(halves);
  struct file file;
  struct transfer transfer = {&file, &payload, halves, .half_count = half_count};
  return file_close(&file, write_all(&transfer, path, error), error);
}

enum status carried_file_read(struct field *halves, int half_count, const char *path,
                              struct error *error) {
  TRY(ON_RANK_0(check_presence(path, error), error));
  const struct payload payload = payload_of(halves);
  struct file file;
  struct transfer transfer = {&file, &payload, halves, .half_count = half_count};
  return file_close(&file, read_all(&transfer, path, error), error);
}

enum status carried_file_check(struct field *halves, int half_count, const char *path,
                               struct error *error) {
  (void)half_count;
  TRY(check_presence(path, error));
  struct file file;
  enum status status = file_open(&file, path, error);
  if (status == STATUS_OK)
    status = check_size(halves, file.bytes, error);
  return file_close(&file, status, error);
}
