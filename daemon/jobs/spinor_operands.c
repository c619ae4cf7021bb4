#include "daemon/jobs/spinor_operands.h"

#include "core/fields/spinor.h"
#include "proto/rpc/field_keys.h"

enum status job_operator(const struct job *job, struct dirac **dirac) {
  struct field *links;
  TRY(job_gauge(job, &links));
  TRY(operator_cache_use(&job->store->operators, links, &job->request->quark, job->error));
  struct quark *quark = job_quark(job);
  TRY(link_map_update(quark->map, job->error));
  *dirac = quark->methods->get_operator(quark,
                                        (struct operator_choice){.shift = job->request->op.shift});
  return STATUS_OK;
}

struct quark *job_quark(const struct job *job) {
  return &operator_cache_current(&job->store->operators)->quark;
}

enum status job_spinor(const struct job *job, const struct operand *operand, int ls, bool even,
                       struct resident **spinor) {
  TRY(job_field(job, operand, 0, spinor));
  const struct resident_type type = (*spinor)->type;
  if (type.kind != FIELD_SPINOR)
    return job_wrong_kind(job, operand, 0, type, "a spinor");
  if (type.ls != ls)
    return job_wrong_kind(job, operand, 0, type, dimensions_phrase(ls).text);
  if (even && type.parity != EVEN &&
      (type.parity == ODD || spinor_norm2(resident_half(*spinor, ODD)) != 0))
    return job_wrong_kind(job, operand, 0, type, "of even parity, or zero on odd sites");
  return STATUS_OK;
}

enum status job_widen(const struct job *job, struct resident **spinor, int parity,
                      enum precision precision) {
  const struct resident *original = *spinor;
  if (original->type.precision == precision &&
      (parity != BOTH_PARITIES || original->type.parity == parity))
    return STATUS_OK;
  struct resident_type type = original->type;
  type.parity = parity;
  type.precision = precision;
  TRY(store_make(job->store, "", type, spinor, job->error));
  resident_copy(*spinor, original);
  return STATUS_OK;
}

enum status job_spinor_output_type(const struct job *job, int i, const struct resident *in,
                                   int parity, enum precision precision,
                                   struct resident_type *type) {
  const struct operand *out = job->fields->outputs;
  const struct resident *old = store_find(job->store, operand_name(job->fields, out, i));
  *type = (struct resident_type){FIELD_SPINOR, (old ? old : in)->type.parity, precision,
                                 .ls = in->type.ls};
  return job_check_type(job, out, i,
                        (struct resident_type){FIELD_SPINOR, parity, precision, .ls = in->type.ls});
}
