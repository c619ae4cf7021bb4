/* Times saving and loading a configuration, against a synced copy and a CRC of the file. */
#include "bench.h"

#include "core/model/ensemble_keys.h"
#include "kernels/device.h"

#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

enum { REPEATS = 5, BLOCK_BYTES = 1 << 20 };
enum task { SAVE, LOAD, COPY, CRC, TASKS };

struct paths {
  char file[PATH_SIZE], copy[PATH_SIZE];
};

/* Copies the file, or takes its CRC if `to` is NULL. */
static enum status read_through(const struct file *from, const struct file *to,
                                struct error *error) {
  static unsigned char block[BLOCK_BYTES];
  uLong crc = 0;
  for (int64_t offset = 0; offset < from->bytes; offset += BLOCK_BYTES) {
    const size_t count = from->bytes - offset < BLOCK_BYTES ? from->bytes - offset : BLOCK_BYTES;
    TRY(file_read(from, block, count, offset, error));
    if (to)
      TRY(file_write(to, block, count, offset, error));
    else
      crc = crc32_z(crc, block, count);
  }
  if (to && fsync(to->descriptor) != 0)
    return error_set(error, STATUS_SYSTEM, "cannot sync the copy");
  return STATUS_OK;
}

static enum status baseline(const struct paths *paths, enum task task, struct error *error) {
  struct file from, to = {.descriptor = -1, .path = paths->copy};
  enum status status = file_open(&from, paths->file, error);
  if (status == STATUS_OK && task == COPY)
    status = file_create(&to, paths->copy, from.bytes, error);
  if (status == STATUS_OK)
    status = read_through(&from, task == COPY ? &to : NULL, error);
  if (status == STATUS_OK && task == COPY)
    status = file_publish(&to, error);
  file_close(&to, STATUS_OK, error);
  return file_close(&from, status, error);
}

static enum status perform(struct field *links, enum gauge_format format, const struct paths *paths,
                           enum task task, struct error *error) {
  struct gauge_file_info info;
  if (task == SAVE)
    return gauge_file_write(links, paths->file,
                            &(struct gauge_write_options){format, format_precision(format, 64)},
                            &info, error);
  if (task == LOAD)
    return gauge_file_read(links, paths->file, (struct gauge_read_options){0}, &info, error);
  return ON_RANK_0(baseline(paths, task, error), error);
}

static enum status time_format(struct field *links, enum gauge_format format,
                               const struct paths *paths, const struct bench_options *options,
                               struct error *error) {
  double seconds[TASKS][REPEATS], typical[TASKS];
  for (int i = 0; i < REPEATS; i++) {
    enum status status = STATUS_OK;
    for (enum task task = 0; task < TASKS && status == STATUS_OK; task++) {
      const double start = device_clock();
      status = perform(links, format, paths, task, error);
      seconds[task][i] = device_clock() - start;
    }
    if (comm_rank() == 0) {
      unlink(paths->file);
      unlink(paths->copy);
    }
    TRY(comm_agree(status, error));
  }
  for (enum task task = 0; task < TASKS; task++)
    typical[task] = median_of(seconds[task], REPEATS);
  const double base = typical[COPY] + typical[CRC];
  if (comm_rank() == 0)
    printf(options->json
               ? "{\"name\": \"%s\", \"lattice\": \"%s\", \"save\": %.4g, \"load\": %.4g, "
                 "\"copy\": %.4g, \"crc\": %.4g, \"save_ratio\": %.3g, \"load_ratio\": %.3g}\n"
               : "%-8s %s: save %.3f s, load %.3f s, synced copy %.3f s, CRC %.3f s; save %.2f "
                 "and load %.2f times the last two\n",
           FORMAT_NAMES[format], shape_name(options->lattice, LS_4D).text, typical[SAVE],
           typical[LOAD], typical[COPY], typical[CRC], typical[SAVE] / base, typical[LOAD] / base);
  return STATUS_OK;
}

enum status bench_files(const struct bench_options *options, struct error *error) {
  struct paths paths;
  snprintf(paths.file, PATH_SIZE, "%s/hmcd-bench.%d", options->folder, (int)getpid());
  snprintf(paths.copy, PATH_SIZE, "%s/hmcd-bench.%d.copy", options->folder, (int)getpid());
  comm_broadcast(&paths, sizeof paths);
  struct chain *chain;
  TRY(warmed_chain(&chain, &(struct ensemble){0}, options->lattice, 0, error));
  enum status status = STATUS_OK;
  for (enum gauge_format format = 0; FORMAT_TYPE.choices[format] && status == STATUS_OK; format++)
    status = time_format(chain_links(chain), format, &paths, options, error);
  chain_destroy(chain);
  return status;
}
