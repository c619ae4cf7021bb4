/* The jobs that make named fields, and move them to and from files. */
#include "base/file.h"
#include "core/io/field_file.h"
#include "core/model/label.h"
#include "daemon/jobs/multigrid_jobs.h"
#include "daemon/run/describe.h"
#include "daemon/run/monitor.h"
#include "daemon/run/start_file.h"
#include "proto/ensemble/ensemble_file.h"
#include "proto/ensemble/file_keys.h"
#include "proto/rpc/field_keys.h"
#include "proto/rundir/output.h"

enum status gauge_load_job(struct job *job) {
  const struct request *request = job->request;
  struct resident *links;
  struct gauge_file_info info;
  TRY(job_new(job, job->fields->outputs, 0, LINK_MATRICES, &links));
  TRY(gauge_file_read(links->halves, request->file, request->read, &info, job->error));
  describe_gauge_file(request->file, &info);
  struct named_field *named = (struct named_field *)links;
  named->label = info.header.label;
  named->label_version = links->halves->version;
  job->result = result_gauge_file(&info);
  return STATUS_OK;
}

static enum status vet_output(const struct job *job, struct path *path) {
  const char *file = job->request->file;
  TRY(output_check(file, job->run->dir.path.text, path, job->error));
  if (file_same(path->text, job->run->options->ensemble_file))
    return error_set(job->error, STATUS_INPUT, "%s is the run's own ensemble file", file);
  if (file_same(path->text, start_file_find(job->ensemble, job->run->options).text))
    return error_set(job->error, STATUS_INPUT, "%s is the run's own start file", file);
  file_remove_leftovers(path->text);
  return STATUS_OK;
}

static enum status output_path(const struct job *job, struct path *path) {
  *path = (struct path){""};
  TRY(error_prefix(job->error, ON_RANK_0(vet_output(job, path), job->error), "file"));
  comm_broadcast(path, sizeof *path);
  return STATUS_OK;
}

/* Links that a chain made still belong to its stream after they were loaded. */
static void keep_stream(const struct job *job, struct gauge_label *label) {
  const struct gauge_label *loaded = store_label(job->store, job->request->gauge);
  if (!loaded || !loaded->has_seed)
    return;
  label_take_stream(label, loaded);
  label->trajectory = loaded->trajectory;
}

enum status gauge_save_job(struct job *job) {
  struct field *links;
  TRY(job_gauge(job, &links));
  struct path path;
  TRY(output_path(job, &path));
  const struct save_params *wanted = &job->request->write;
  struct gauge_write_options options = {wanted->format, wanted->precision};
  memcpy(options.label.ensemble, job->ensemble->name, NAME_SIZE);
  const bool of_chain = links == chain_links(job->chain);
  if (of_chain) {
    links = chain_completed_links(job->chain);
    ensemble_label(job->ensemble, chain_trajectory(job->chain), &options.label);
  } else {
    keep_stream(job, &options.label);
  }
  if (wanted->lfn[0]) {
    memcpy(options.label.lfn, wanted->lfn, sizeof wanted->lfn);
    TRY(lfn_expand(&options.label, job->error));
  }
  struct gauge_file_info info;
  TRY(gauge_file_write(links, path.text, &options, &info, job->error));
  const struct chain_summary *summary = of_chain ? &job->run->snapshot.summary : NULL;
  monitor_saved(job->run, path.text, FORMAT_NAMES[options.format], options.precision, summary);
  job->result = result_gauge_file(&info);
  if (summary)
    result_put_checksum(job->result, "checksum", summary->checksum);
  const char *ending = format_of_ending(path.text);
  if (ending && strcmp(ending, FORMAT_NAMES[options.format]) != 0)
    json_put_string(json_get(job->result, "notes"), NULL,
                    "its name ends like another format; only the key \"format\" chooses one");
  return STATUS_OK;
}

static enum status describe(struct job *job, const struct resident *field) {
  job->result = result_field(field->type, resident_bytes(field));
  return STATUS_OK;
}

static enum status check_coarse_point(const struct job *job, struct resident_type type) {
  const struct fill *fill = &job->fields->fill;
  bool inside = fill->spin < 2 && fill->colour < type.ls;
  for (int mu = 0; mu < 4; mu++)
    inside = inside && fill->site[mu] < type.lattice[mu];
  if (inside)
    return STATUS_OK;
  return error_set(job->error, STATUS_INPUT,
                   "fill.point: it is outside %s, whose spins are its two chiralities",
                   type_phrase(type).text);
}

enum status field_create_job(struct job *job) {
  const struct field_request *request = job->fields;
  struct resident_type type = {
      .kind = request->kind,
      .parity = request->parity,
      .precision = request->precision,
      .ls = request->ls == NOT_GIVEN || request->kind == FIELD_COLOUR ? LS_4D : request->ls};
  if (type.kind == FIELD_COARSE) {
    TRY(job_coarse_type(job, request->level ? request->level : 1, &type));
    TRY(check_coarse_point(job, type));
  }
  struct resident *field;
  TRY(job_new(job, request->outputs, 0, type, &field));
  resident_fill(field, request->parity, &request->fill);
  if (request->fill.kind != FILL_ZERO)
    job_set_basis(job, field);
  return describe(job, field);
}

/* Lists the shape of the coarse level that the job names, or those of all levels. */
static enum status list_coarse_shapes(const struct job *job, struct field_shapes *shapes) {
  const int named = job->fields->level;
  const bool needed = named || job->fields->kind == FIELD_COARSE;
  for (int level = named ? named : 1; level <= (named ? named : MAX_COARSE_SHAPES); level++) {
    const enum status status = job_coarse_type(job, level, &shapes->coarse[shapes->coarse_count]);
    if (status != STATUS_OK)
      return needed && shapes->coarse_count == 0 ? status : STATUS_OK;
    shapes->coarse_count++;
  }
  return STATUS_OK;
}

enum status field_load_job(struct job *job) {
  const struct field_request *request = job->fields;
  const char *path = job->request->file;
  struct field_shapes shapes = {.lattice = job->ensemble->lattice};
  struct resident_type type;
  TRY(list_coarse_shapes(job, &shapes));
  TRY(field_file_type(path, &shapes, &type, job->error));
  if (request->kind != NOT_GIVEN && request->kind != (int)type.kind)
    return error_set(job->error, STATUS_INPUT, "kind: %.400s has the shape of a %s, not of a %s",
                     path, kind_name(type.kind), kind_name(request->kind));
  if (type.kind == FIELD_SPINOR && request->ls != NOT_GIVEN && request->ls != type.ls)
    return error_set(job->error, STATUS_INPUT,
                     "quark: its spinors are %s, but the shape in %.400s is %s",
                     dimensions_phrase(request->ls).text, path, dimensions_phrase(type.ls).text);
  struct resident *field = store_find(job->store, operand_name(request, request->outputs, 0));
  /* One time slice of a spinor may have the same shape. */
  if (type.kind == FIELD_COLOUR && request->kind == NOT_GIVEN &&
      !(field && field->type.kind == FIELD_COLOUR))
    return error_set(job->error, STATUS_INPUT,
                     "%.400s: its shape has five axes, and a spinor has six; for a colour vector "
                     "give the kind \"colour\" or a staggered quark",
                     path);
  if (field && field->type.kind == type.kind) {
    type.parity = field->type.parity;
    type.precision = field->type.precision;
  }
  if (request->parity != NOT_GIVEN)
    type.parity = request->parity;
  if (request->precision != NOT_GIVEN)
    type.precision = request->precision;
  TRY(job_new(job, request->outputs, 0, type, &field));
  TRY(field_file_read(field, path, type.parity, request->parity != NOT_GIVEN, job->error));
  job_set_basis(job, field);
  return describe(job, field);
}

enum status field_save_job(struct job *job) {
  struct resident *field;
  struct path path;
  TRY(job_field(job, job->fields->inputs, 0, &field));
  TRY(output_path(job, &path));
  TRY(field_file_write(field, path.text, job->error));
  monitor_saved(job->run, path.text, "npy", 64, NULL);
  return describe(job, field);
}

enum status field_list_job(struct job *job) {
  job->result = store_describe(job->store);
  return STATUS_OK;
}

enum status field_free_job(struct job *job) {
  const char *name = operand_name(job->fields, job->fields->outputs, 0);
  return error_prefix(job->error, store_free(job->store, name, job->error), "name");
}
