/* Times the transfers of multigrid, its set-up on three levels, and its solve of D x = b. */
#include "solves.h"

#include <transfer.h>

#include <algorithm>

using namespace quda;

constexpr int LEVELS = 3, VECTORS = 24, CHIRAL_SPINS = 2;

/* QUDA blocks the spins of near-null vectors, so those need a chiral basis. */
constexpr QudaGammaBasis CHIRAL_BASIS = QUDA_DEGRAND_ROSSI_GAMMA_BASIS;

/* The job's `bits` are those of the basis, and the fields have 32. */
template <bool prolong> static void transfer(const Job &job) {
  const Storage storage = storage_of(job);
  QudaInvertParam quark = wilson_quark(storage);
  ColorSpinorField fine = noise(quark, QUDA_SINGLE_PRECISION, ALL_SITES);
  quark.gamma_basis = CHIRAL_BASIS;
  auto vectors = noise_list(VECTORS, quark, storage.sloppy, ALL_SITES);
  int block[QUDA_MAX_DIM] = {4, 4, 4, 4, 1, 1};
  const Transfer basis(vectors, VECTORS, 1, true, block, CHIRAL_SPINS, storage.sloppy,
                       QUDA_TRANSFER_AGGREGATE);
  ColorSpinorField coarse =
      vectors[0].create_coarse(block, CHIRAL_SPINS, VECTORS, QUDA_SINGLE_PRECISION);
  basis.R(coarse, fine);
  time_kernel(job, [&] { prolong ? basis.P(fine, coarse) : basis.R(coarse, fine); });
}

static QudaInverterType setup_solver(const Job &job) {
  const std::string name = job.word("setup", "cg");
  if (name != "cg" && name != "bicgstab")
    errorQuda("setup is cg or bicgstab, not %s", name.c_str());
  return name == "cg" ? QUDA_CG_INVERTER : QUDA_BICGSTAB_INVERTER;
}

/* Every level works on even sites. The middle one is solved by GCR with a cycle of its own. */
static void plan_level(const Job &job, int level, QudaMultigridParam &plan) {
  const bool fine = level == 0, coarsest = level == LEVELS - 1;
  std::fill_n(plan.geo_block_size[level], QUDA_MAX_DIM, 1);
  std::fill_n(plan.geo_block_size[level], 4, fine ? 4 : 2);
  plan.spin_block_size[level] = fine ? CHIRAL_SPINS : 1;
  plan.n_vec[level] = VECTORS;
  plan.precision_null[level] = plan.smoother_halo_precision[level] = QUDA_HALF_PRECISION;
  plan.location[level] = QUDA_CUDA_FIELD_LOCATION;

  plan.setup_inv_type[level] = setup_solver(job);
  plan.setup_maxiter[level] = job.number(fine ? "fine_setup" : "coarse_setup", 500);
  plan.setup_tol[level] = job.number("setup_tolerance", 5e-6);
  plan.n_vec_batch[level] = job.number("batch", 1);
  if (!job.number("mma", 1)) /* QUDA's default is tensor cores, where it has them. */
    plan.setup_use_mma[level] = QUDA_BOOLEAN_FALSE;

  plan.cycle_type[level] = QUDA_MG_CYCLE_RECURSIVE;
  plan.coarse_grid_solution_type[level] = QUDA_MATPC_SOLUTION;
  plan.smoother[level] = QUDA_CA_GCR_INVERTER;
  plan.smoother_solve_type[level] = QUDA_DIRECT_PC_SOLVE;
  plan.smoother_tol[level] = 0.25;
  plan.nu_pre[level] = 0;
  plan.nu_post[level] = job.number(fine ? "fine_smooth" : "coarse_smooth", 4);
  plan.omega[level] = 1;

  plan.coarse_solver[level] = coarsest ? QUDA_CA_GCR_INVERTER : QUDA_GCR_INVERTER;
  plan.coarse_solver_tol[level] = job.number("coarse_tolerance", 0.25);
  plan.coarse_solver_maxiter[level] =
      coarsest ? job.number("coarsest_steps", 32) : job.number("coarse_steps", 8);
  plan.coarse_solver_ca_basis_size[level] = 8;
}

/* The plan keeps a pointer to `quark`. */
static QudaMultigridParam plan_for(const Job &job, QudaInvertParam &quark) {
  quark.solve_type = QUDA_DIRECT_SOLVE;
  quark.gamma_basis = CHIRAL_BASIS;
  QudaMultigridParam plan = newQudaMultigridParam();
  plan.struct_size = sizeof plan;
  plan.invert_param = &quark;
  plan.n_level = LEVELS;
  plan.compute_null_vector = QUDA_COMPUTE_NULL_VECTOR_YES;
  plan.generate_all_levels = QUDA_BOOLEAN_TRUE;
  plan.run_verify = QUDA_BOOLEAN_FALSE;
  for (int level = 0; level < LEVELS; level++) {
    plan.eig_param[level] = nullptr;
    plan.vec_infile[level][0] = plan.vec_outfile[level][0] = '\0';
    plan_level(job, level, plan);
  }
  return plan;
}

using Hierarchy = std::unique_ptr<void, decltype(&destroyMultigridQuda)>;

/* A few iterations tune the same kernels as many. */
static void tune_set_up(QudaMultigridParam plan) {
  std::fill_n(plan.setup_maxiter, LEVELS, 30);
  destroyMultigridQuda(newMultigridQuda(&plan));
}

/* Prints the rows `multigrid_setup` and `multigrid_solve`. Both have the solve's residual, since a
 * set-up counts only if it leads to a solution. */
static void multigrid(const Job &job) {
  const Storage storage = {QUDA_SINGLE_PRECISION, QUDA_HALF_PRECISION, job.storage("links", 12),
                           QUDA_RECONSTRUCT_12};
  QudaInvertParam quark = clover_quark(storage, LIGHTER_KAPPA);
  quark.matpc_type = QUDA_MATPC_EVEN_EVEN;
  quark.solution_type = QUDA_MAT_SOLUTION;
  quark.inv_type = QUDA_GCR_INVERTER;
  quark.gcrNkrylov = 16;
  QudaInvertParam inner = quark;
  QudaMultigridParam plan = plan_for(job, inner);
  tune_set_up(plan);
  Hierarchy hierarchy(nullptr, destroyMultigridQuda);
  const auto set_up = [&] {
    hierarchy.reset();
    hierarchy.reset(newMultigridQuda(&plan));
  };
  const double setup_seconds = task_seconds(set_up, 1);

  quark.solve_type = QUDA_DIRECT_PC_SOLVE;
  quark.inv_type_precondition = QUDA_MG_INVERTER;
  quark.preconditioner = hierarchy.get();
  quark.tol_precondition = 0.1;
  quark.maxiter_precondition = 1;
  quark.pipeline = 8;
  quark.reliable_delta = 1e-5; /* about what 32 bits can follow */
  quark.maxiter = 300;
  ColorSpinorField b = noise(quark, QUDA_DOUBLE_PRECISION, ALL_SITES), x = b, applied = b;
  const auto solve = [&] { invertQuda(x.data(), b.data(), &quark); };
  const auto result = time_solve(quark, solve, [&] {
    precise_operator(quark, ALL_SITES)->M(applied, x);
    return relative_residual(b, applied);
  });
  job.print({{"seconds", setup_seconds}, {"residual", result.at("residual")}}, "multigrid_setup");
  job.print(result, "multigrid_solve");
}

const Rows MULTIGRID_ROWS = {
    {"prolong", transfer<true>},
    {"restrict", transfer<false>},
    {"multigrid", multigrid},
};
