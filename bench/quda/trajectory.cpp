/* Times whole trajectories, with the algorithm of two_flavours() in bench/prepare.c: omf2 for the
 * quarks, around one step of omf4 for the gauge action. Adjacent kicks are merged, as in hmcd. */
#include "dynamics.h"

#include <gauge_tools.h>

#include <cmath>
#include <random>

constexpr double LENGTH = M_SQRT1_2, FORCE_TOLERANCE = 1e-8, ACTION_TOLERANCE = 1e-10;

/* Omelyan, Mryglod and Folk, Comput. Phys. Commun. 151 (2003) 272. */
constexpr double OMF2_KICK = 0.1931833275037836;
constexpr double KICK_1 = 0.08398315262876693, KICK_2 = 0.6822365335719091;
constexpr double DRIFT_1 = 0.2539785108410595, DRIFT_2 = -0.03230286765269967;
constexpr double KICK_3 = 0.5 - KICK_1 - KICK_2, DRIFT_3 = 1 - 2 * (DRIFT_1 + DRIFT_2);
constexpr double OMF4_DRIFTS[] = {DRIFT_1, DRIFT_2, DRIFT_3, DRIFT_2, DRIFT_1};
constexpr double OMF4_INNER_KICKS[] = {KICK_2, KICK_3, KICK_3, KICK_2};

/* A step of omf4, without its first and last kick. */
static void gauge_step(Dynamics &md, double dt) {
  for (int stage = 0; stage < 5; stage++) {
    md.drift(OMF4_DRIFTS[stage] * dt);
    if (stage < 4)
      md.kick_gauge(OMF4_INNER_KICKS[stage] * dt);
  }
  md.update_sloppy_links();
  md.update_clover();
}

static void integrate(Dynamics &md, int steps, double dt) {
  for (int half = 0; half <= 2 * steps; half++) {
    if (half > 0)
      gauge_step(md, dt / 2);
    const int merged = half == 0 || half == 2 * steps ? 1 : 2;
    const double kick = dt * (half % 2 ? 1 - 2 * OMF2_KICK : merged * OMF2_KICK);
    md.solve(FORCE_TOLERANCE);
    md.kick_quark({kick, kick, kick});
    md.kick_gauge(merged * KICK_1 * dt / 2);
  }
}

static void reject(Dynamics &md) {
  md.restore_links();
  md.update_sloppy_links();
  md.update_clover();
}

/* Returns dH. The last action starts from the solution of the last force, as hmcd's does. */
static double propose(Dynamics &md, int steps, double dt) {
  const auto other_terms = [&] {
    return md.kinetic_energy() + md.gauge_action() + md.logdet_action();
  };
  md.keep_links();
  const double heatbath = md.refresh(), before = other_terms();
  integrate(md, steps, dt);
  md.solve(ACTION_TOLERANCE, true);
  return (md.pseudofermion_action() - heatbath) + (other_terms() - before);
}

static void trajectory(const Job &job) {
  Dynamics md(job);
  const int steps = job.numbers("steps")[0];
  propose(md, 1, LENGTH / steps); /* One step tunes the same kernels as many. */
  reject(md);

  std::mt19937 decisions;
  double count = 0, accepted = 0, dh2 = 0;
  const double seconds = task_seconds([&] {
    md.iterations = md.solver_seconds = 0;
    const double dh = propose(md, steps, LENGTH / steps);
    count++;
    dh2 += dh * dh;
    if (std::uniform_real_distribution()(decisions) < std::exp(-dh))
      accepted++;
    else
      reject(md);
    fprintf(stderr, "dH %.4g, %ld iterations\n", dh, md.iterations);
  });
  job.print({{"seconds", seconds},
             {"solver", md.solver_seconds},
             {"iterations", md.iterations},
             {"acceptance", accepted / count},
             {"rms_dh", std::sqrt(dh2 / count)},
             {"plaquette", quda::plaquette(*gaugePrecise).x}});
}

const Rows TRAJECTORY_ROWS = {{"trajectory", trajectory}};
