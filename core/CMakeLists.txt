find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)

hmcd_layer(core
  interrupt.c
  dirac/clover.c dirac/clover_derived.c dirac/derived.c dirac/dirac.c dirac/fifth.c
  dirac/fifth_table.c dirac/hopping.c dirac/mobius.c dirac/valence.c dirac/walls.c
  fields/blas.c fields/field.c fields/itinerary.c fields/lattice.c fields/pool.c fields/resident.c
  fields/site_name.c fields/spinor.c fields/staging.c
  formats/checksum.c formats/payload.c formats/site_order.c formats/text.c formats/xml.c
  formats/header.c formats/hirep.c formats/ildg.c formats/ildg_print.c formats/layout.c
  formats/lime.c formats/milc.c formats/nersc.c formats/npy.c formats/openqcd.c
  formats/field_file.c formats/gauge_file.c formats/gauge_info.c formats/gauge_stream.c
  formats/exchange.c formats/survey.c formats/transfer.c
  gauge/action.c gauge/defect.c gauge/links.c gauge/momentum.c gauge/stout.c
  hmc/account.c hmc/backlog.c hmc/chain.c hmc/check.c hmc/dynamics.c hmc/energy.c hmc/ensemble.c hmc/eofa.c
  hmc/integrator.c hmc/proposal.c hmc/rational.c hmc/term.c hmc/term_set.c hmc/two_flavour.c hmc/weights.c
  hmc/workspace.c
  measure/flow.c measure/gauge.c measure/inertia.c measure/low_modes.c measure/memory.c
  measure/quark.c measure/sign.c
  multigrid/coarse.c multigrid/cycle.c multigrid/galerkin.c multigrid/hierarchy.c
  multigrid/multigrid.c multigrid/plan.c multigrid/prolongator.c multigrid/subspace.c
  multigrid/valence.c
  solvers/bicgstab.c solvers/cg.c solvers/chronology.c solvers/gcr.c solvers/invert.c
  solvers/krylov.c solvers/lanczos.c solvers/multishift.c solvers/normal.c solvers/riders.c
  solvers/smoother.c solvers/solve.c solvers/spectrum.c solvers/tail.c solvers/twisted.c
  solvers/zolotarev.c
  tune/calibration.c tune/recipe.c tune/search.c tune/survey.c tune/tune.c)
target_link_libraries(hmcd_core PUBLIC hmcd_comm PRIVATE EXPAT::EXPAT ZLIB::ZLIB PkgConfig::LAPACKE)
