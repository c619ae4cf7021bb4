hmcd_layer(core
  dirac/clover.c dirac/clover_derived.c
  fields/field.c fields/lattice.c fields/slice.c fields/spinor.c
  formats/gauge_file.c formats/nersc.c formats/payload.c
  gauge/action.c gauge/links.c gauge/momentum.c
  hmc/chain.c hmc/check.c hmc/dynamics.c hmc/ensemble.c hmc/integrator.c hmc/term.c
  measure/gauge.c measure/quark.c
  solvers/cg.c solvers/invert.c)
target_link_libraries(hmcd_core PUBLIC hmcd_comm)
