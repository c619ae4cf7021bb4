find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

# These two need neither a device nor MPI. Of the kernels they take only inline arithmetic.
hmcd_layer(core/model USES base grid kernels/headers comm/headers LINKS m)
# A row of a table leaves out the members that do not apply to it.
target_compile_options(hmcd_core_model PUBLIC -Wno-missing-field-initializers)
hmcd_layer(core/formats USES core/model LINKS EXPAT::EXPAT ZLIB::ZLIB)

# Each of these uses those before it.
set(below comm core/formats)
foreach(layer fields gauge io dirac solvers multigrid terms quarks measure hmc tune)
  hmcd_layer(core/${layer} USES ${below} LINKS PkgConfig::LAPACKE)
  set(below core/${layer})
endforeach()
target_link_libraries(hmcd_core_solvers PRIVATE PkgConfig::MPFR)
add_library(hmcd_core ALIAS hmcd_core_tune)
