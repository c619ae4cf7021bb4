/* This libFuzzer harness tries every parser of a file's header. tests/fuzz/run builds and runs it.
 */
#include "core/formats/layout.h"
#include "core/formats/npy.h"
#include "require.h"

#include <sys/mman.h>
#include <unistd.h>

/* A message may quote the file, but must not carry its control characters to a terminal. */
static void check_refusal(enum status status, const struct error *error) {
  require(status == STATUS_INPUT && error->message[0]);
  for (const char *c = error->message; *c; c++)
    require(*c >= ' ' && *c <= '~');
}

/* The label of an accepted header, written out again, must give a header that is accepted too. */
static void check_rewriting(const struct gauge_header *header, struct file *file) {
  struct error error;
  for (enum gauge_format format = FORMAT_NERSC; format <= FORMAT_ILDG; format++) {
    struct gauge_header written, read;
    struct frame frame;
    const struct gauge_write_options options = {
        .format = format, .precision = 32, .label = header->label};
    require(header_plan(&options, (int[]){1, 1, 1, 1}, &written, &error) == STATUS_OK);
    header_print(&written, &frame);
    file->bytes = (int64_t)(frame.head_bytes + frame.tail_bytes) + payload_bytes(&written.payload);
    require(ftruncate(file->descriptor, file->bytes) == 0);
    struct payload_io io = payload_begin(file, &written.payload);
    require(payload_write_frame(&io, &frame, &error) == STATUS_OK);
    require(header_read(file, NULL, &read, &error) == STATUS_OK);
    require(read.format == format && read.label.trajectory == header->label.trajectory);
    require(strcmp(read.label.action, header->label.action) == 0);
  }
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct file file = {.descriptor = memfd_create("input", 0), .bytes = (int64_t)size};
  struct error error;
  require(file_write(&file, data, size, 0, &error) == STATUS_OK);

  enum status status = npy_read(&file, &(struct npy_header){0}, &error);
  if (status != STATUS_OK)
    check_refusal(status, &error);

  struct readings readings;
  status = layout_read(&file, size % 2 ? (int[]){1, 1, 2, 2} : NULL, &readings, &error);
  if (status == STATUS_OK) {
    require(payload_end_offset(&readings.headers->payload) <= file.bytes);
    check_rewriting(readings.headers, &file);
  } else {
    check_refusal(status, &error);
  }
  close(file.descriptor);
  return 0;
}
