/* These are the steps of conjugate gradients on K = F^+ F + shift M^+ M, whose scalars stay on the
 * device. They take values of any size, each of which is one item.
 *
 * An iteration takes all its sums at once, after q = K p. They give alpha, and predict the next
 * |r|^2, which gives beta. The next iteration sums the real |r|^2 again, so no error builds up
 * (Chen and Carson, arXiv:1905.01549). The prediction needs r^+ q. That is p^+ K p - beta q'^+ p
 * for the previous q', which the kernel that makes p has at hand. The last term vanishes in exact
 * arithmetic, but without it low modes take several times the iterations. Likewise alpha is r^+ p
 * and not |r|^2 over p^+ K p, or CG would never recover from a step that rounding has spoilt. */
#pragma once

#include "kernels/site/krylov.h"
#include "kernels/site/shifts.h"

/* CG's coefficients form Lanczos's tridiagonal matrix T, whose eigenvalues lie within the spectrum.
 * The pivots of T - x are all positive for an x below them, and all negative for an x above. */
struct spectrum_watch {
  double ends[2];    /* the low and the high x; a high one of 0 turns the watch off */
  double carried[2]; /* from one pivot to the next */
  int outlier;       /* T has an eigenvalue beyond an end */
};

struct cg_state {
  struct progress progress;
  double previous_r2, previous_alpha;
  double alpha, beta;
  int restarts; /* that the device has made by itself */
  double shift;
  double scale; /* the iterated system is the real one times this */
  struct spectrum_watch watch;
};

/* These are |r|^2, Re q'^+ p, Re r^+ p, p^+ K p and |q|^2. */
enum cg_sum { CG_RESIDUAL, CG_OVERLAP, CG_SLOPE, CG_ENERGY, CG_IMAGE };

/* Turns the sums into the coefficients. It has a single item. */
struct cg_control_args {
  struct cg_state *state;
  struct multishift_state *multishift; /* or NULL */
  int64_t *digits;
  enum precision precision; /* of the iteration */
};

/* An iteration's step is r -= alpha q and x += alpha p. To move fewer bytes, x takes two steps in
 * every second iteration, where `earlier` has the previous direction. Here x and r are never in
 * fixed point. */
struct cg_step {
  struct view x, r, q, p, earlier;
  const struct cg_state *state;
};

/* next = r + beta p. If `blocks` has data, it is M, and mapped = M next. The sums are |r|^2,
 * Re q^+ next, Re r^+ next, and the shift times the squared norm of `mapped`, or else of `next`.
 * A launch by regions packs the faces of that same spinor. */
struct cg_direction {
  struct view next, blocks, mapped;
};

/* Takes the step and sets the next direction, which may overwrite `earlier`. */
struct cg_update_args {
  struct cg_step step;
  struct cg_direction direction;
};

/* The next two kernels begin and end a reliable update. They take no number from the host, so that
 * one CUDA graph serves all updates. */

/* Takes the last step, with the sum |r|^2, but stores only total = x / scale in 64 bits. With
 * `add` the total gains that. */
struct cg_collect_args {
  struct cg_step step;
  struct view total;
  bool add;
};

/* Sets r = scale residual from 64 bits, x = 0 and the next direction. If p and q have no data, that
 * is r.
 */
struct cg_resume_args {
  struct view x, r, q, p, residual;
  const struct cg_state *state;
  struct cg_direction direction;
};

#define CG_KERNELS(KERNEL, TEAM_KERNEL)                                                            \
  KERNEL(cg_control, 0, 0, 1, 0, 0)                                                                \
  KERNEL(cg_update, 4, 0, 2, 4, 4)                                                                 \
  KERNEL(cg_collect, 1, 0, 2, 4, 4)                                                                \
  KERNEL(cg_resume, 4, 0, 2, 4, 4)
DECLARE_BATCH_KERNELS(CG_KERNELS)
