#include "daemon/jobs/replay_steps.h"

static enum status take_step(struct chain *chain, const struct md_step *step, struct field *force,
                             struct trace *trace, struct error *error) {
  switch (step->method) {
  case METHOD_MD_KICK:
    return chain_kick(chain, step->dt, step->terms, error);
  case METHOD_MD_DRIFT:
    return chain_drift(chain, step->dt, NULL, error);
  case METHOD_MOMENTUM_UPDATE:
    TRY(chain_force(chain, step->terms, chain_links(chain), force, &(struct force_event){0},
                    error));
    return chain_kick_by(chain, force, step->dt, trace ? trace_force_index(trace, step->label) : 0,
                         error);
  default:
    return chain_energy(chain, &(struct energy){0}, error);
  }
}

enum status replay_steps(struct chain *chain, const struct md_steps *steps,
                         struct judgement judgement, struct field *force, struct trace *trace,
                         struct trajectory_record *record, struct error *error) {
  enum status status = chain_begin(chain, &(struct energy){0}, error);
  for (int i = 0; i < steps->count && status == STATUS_OK; i++) {
    if (trace)
      trace->manual_step = i + 1;
    status = take_step(chain, &steps->steps[i], force, trace, error);
  }
  if (status == STATUS_OK)
    return chain_end(chain, judgement, record, error);
  if (chain_is_open(chain)) /* a force that fails discards nothing */
    chain_discard(chain, error);
  return status;
}
