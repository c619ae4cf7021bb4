/* Checks each force of the trajectory. It prints how fast the action changes along the momenta, by
 * a finite difference, over what the force predicts. Every ratio must be 1. */
#include "dynamics.h"

constexpr double STEP = 1e-3, TIGHT_TOLERANCE = 1e-12;

/* The pseudofermion's action depends on the links through the hops, and through the clover term. */
enum Moved { HOPS = 1, CLOVER = 2, BOTH = HOPS | CLOVER };

static void displace(Dynamics &md, double dt, Moved moved) {
  md.restore_links();
  if (moved & CLOVER)
    md.drift(dt);
  md.update_clover();
  md.restore_links();
  if (moved & HOPS)
    md.drift(dt);
  md.update_sloppy_links();
}

/* H is conserved, so the action gains what the kick takes from the kinetic energy. That is
 * quadratic, so its difference is exact. */
static double ratio(Dynamics &md, Moved moved, const std::function<double()> &action,
                    const std::function<void(double)> &kick) {
  displace(md, STEP, moved);
  const double ahead = action();
  displace(md, -STEP, moved);
  const double behind = action();
  displace(md, 0, BOTH);
  md.solve(TIGHT_TOLERANCE);
  kick(STEP);
  const double gained = md.kinetic_energy();
  kick(-2 * STEP);
  const double lost = md.kinetic_energy();
  kick(STEP);
  return (ahead - behind) / (lost - gained);
}

static void forces(const Job &job) {
  Dynamics md(job);
  const double heatbath = md.refresh();
  const auto pseudofermion = [&] {
    md.solve(TIGHT_TOLERANCE);
    return md.pseudofermion_action();
  };
  const auto quark = [&](double hop, double clover, double logdet) {
    return [=, &md](double dt) { md.kick_quark({hop * dt, clover * dt, logdet * dt}); };
  };
  const auto gauge = [&](double dt) { md.kick_gauge(dt); };
  std::map<std::string, double> ratios;
  ratios["heatbath"] = pseudofermion() / heatbath;
  ratios["gauge"] = ratio(
      md, BOTH, [&] { return md.gauge_action(); }, gauge);
  ratios["logdet"] = ratio(
      md, BOTH, [&] { return md.logdet_action(); }, quark(0, 0, 1));
  ratios["pseudofermion_hop"] = ratio(md, HOPS, pseudofermion, quark(1, 0, 0));
  ratios["pseudofermion_clover"] = ratio(md, CLOVER, pseudofermion, quark(0, 1, 0));
  ratios["pseudofermion"] = ratio(md, BOTH, pseudofermion, quark(1, 1, 0));
  job.print(ratios);
}

const Rows CHECK_ROWS = {{"forces", forces}};
