find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)

# The formats themselves, which need neither MPI nor a device.
set(formats checksum header ildg ildg_print lime milc nersc npy openqcd payload site_order text xml)
list(TRANSFORM formats REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/formats/\\0.c")
set(HMCD_FORMAT_SOURCES ${formats} PARENT_SCOPE)

hmcd_layer(core
  dirac/clover.c dirac/clover_derived.c
  fields/field.c fields/lattice.c fields/site_name.c fields/spinor.c fields/staging.c
  ${formats} formats/gauge_file.c formats/gauge_info.c formats/gauge_stream.c formats/survey.c
  formats/transfer.c
  gauge/action.c gauge/defect.c gauge/links.c gauge/momentum.c
  hmc/chain.c hmc/check.c hmc/dynamics.c hmc/ensemble.c hmc/integrator.c hmc/term.c
  measure/gauge.c measure/quark.c
  solvers/cg.c solvers/invert.c)
target_link_libraries(hmcd_core PUBLIC hmcd_comm PRIVATE EXPAT::EXPAT ZLIB::ZLIB)
