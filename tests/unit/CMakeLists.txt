find_package(MPI REQUIRED COMPONENTS C)
pkg_check_modules(UNIT IMPORTED_TARGET check libcjson lapacke)
if(NOT UNIT_FOUND)
  message(STATUS "hmcd: no unit tests, since they need Check")
  return()
endif()

add_library(unit_support STATIC averages.c mock_collectives.c reference.c support.c)
target_link_libraries(unit_support PUBLIC hmcd_core hmcd_proto PkgConfig::UNIT MPI::MPI_C)
target_link_options(unit_support INTERFACE LINKER:--wrap=device_collectives,--wrap=device_free)

set(environment
  HMCD_TEST_DATA=${PROJECT_SOURCE_DIR}/tests/data OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none)

# split_test(TEST NAME GRID [VARIABLE=VALUE...]) runs test_NAME on that process grid, as TEST.
function(split_test test name grid)
  string(REPLACE "," "*" product ${grid})
  math(EXPR ranks ${product})
  list(APPEND environment HMCD_TEST_GRID=${grid} ${ARGN})
  add_test(NAME ${test}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_${name}>)
  set_tests_properties(${test} PROPERTIES
    ENVIRONMENT "${environment}" TIMEOUT 600 PROCESSORS 2 LABELS unit)
endfunction()

# unit_test(NAME [GRID...]) runs test_NAME.c on one rank, and on each process grid given.
function(unit_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE unit_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600 LABELS unit)
  foreach(grid ${ARGN})
    split_test(unit.${name}.${grid} ${name} ${grid})
  endforeach()
endfunction()

unit_test(sums 3,1,1,1 1,2,2,1)
unit_test(grid 1,1,1,2)
unit_test(nersc)
unit_test(shares)
unit_test(noise 2,1,1,2)
unit_test(links 2,1,1,1)
unit_test(parallelograms 2,1,1,1 1,2,1,1 1,1,2,1 1,1,1,2)
split_test(unit.parallelograms.corners parallelograms 1,1,1,1 HMCD_TEST_SELF_HALOS=1)
unit_test(clover 2,1,2,1)
unit_test(solver 1,2,1,1)
unit_test(batches 1,1,1,2)
target_link_options(test_batches PRIVATE LINKER:--wrap=device_available_bytes)
unit_test(preconditioning 1,1,1,2)
unit_test(shapes 1,1,1,2)
unit_test(all_reduces 1,1,1,2 2,1,1,1)
unit_test(fixed_point 1,1,1,2)
unit_test(launch_queue 3,1,1,1)
unit_test(halos 2,1,1,1 1,1,1,4)
target_link_options(test_halos PRIVATE
  LINKER:--wrap=device_mark,--wrap=device_wait_for_mark,--wrap=device_copy_aside)
unit_test(dynamics 1,2,1,2)
unit_test(shifts 1,1,2,1)
unit_test(zolotarev)
unit_test(remez)
unit_test(weights 1,1,1,2)
unit_test(production 1,1,1,2)
unit_test(transfers 2,2,1,1 1,6,1,1)
unit_test(multigrid 1,1,1,2)
unit_test(mobius 1,1,1,2)
unit_test(dsdr 1,1,1,2)
set_tests_properties(unit.dsdr unit.dsdr.1,1,1,2 PROPERTIES LABELS long)
split_test(unit.dsdr.quick dsdr 1,1,1,1 HMCD_TEST_QUICK=1 HMCD_TEST_SELF_HALOS=1)
unit_test(tilt)
unit_test(recurrence)
unit_test(slabs)
unit_test(conformance 1,1,1,2)
unit_test(keys)
unit_test(twins)
foreach(precision 64 32 16)
  set(objects plain_twins_${precision})
  add_library(${objects} OBJECT plain_twins.c)
  target_link_libraries(${objects} PRIVATE hmcd_core)
  target_compile_definitions(${objects} PRIVATE PRECISION=${precision})
  target_compile_options(${objects} PRIVATE -U__FMA__ -O1)
  target_link_libraries(test_twins PRIVATE ${objects})
endforeach()

# The smallest reference lattice has room for two ranks only, along t.
unit_test(reference 2,1,1,1 1,1,2,1 1,1,1,2)
unit_test(reference_mobius 1,1,1,2)
# On one rank, the reference values go through halos to itself along all four axes.
set_property(TEST unit.reference unit.reference_mobius
  APPEND PROPERTY ENVIRONMENT HMCD_TEST_SELF_HALOS=1)
unit_test(reference_wilson_family 2,1,1,1 1,2,1,1 1,1,2,1 1,1,1,2 1,1,1,3)
set_property(TEST unit.reference_wilson_family APPEND PROPERTY ENVIRONMENT HMCD_TEST_SELF_HALOS=1)
set_tests_properties(unit.reference_wilson_family.2,1,1,1 unit.reference_wilson_family.1,2,1,1
  unit.reference_wilson_family.1,1,2,1 PROPERTIES LABELS long)
# On two ranks, CI takes the Moebius values with Ls = 4, and the long suite takes all.
split_test(unit.reference_mobius.ls4 reference_mobius 1,1,1,2 HMCD_TEST_MAX_LS=4)
# Ranks that share a GPU take milliseconds for each of their many iterations.
set_tests_properties(unit.mobius.1,1,1,2 unit.reference_mobius.1,1,1,2 unit.reference_mobius.ls4
  PROPERTIES TIMEOUT 2400)

# The other split runs cover the same kernels in a fraction of the time.
set_tests_properties(unit.reference.2,1,1,1 unit.reference.1,1,2,1 unit.reference_mobius.1,1,1,2
  PROPERTIES LABELS long)

# On one rank these values too go through halos to itself, along every axis of over two sites.
unit_test(reference_staggered 1,1,1,2 1,1,2,1)
set_property(TEST unit.reference_staggered APPEND PROPERTY ENVIRONMENT HMCD_TEST_SELF_HALOS=1)
set_tests_properties(unit.reference_staggered.1,1,1,2 unit.reference_staggered.1,1,2,1
  PROPERTIES LABELS long)
unit_test(staggered 2,1,1,1)

unit_test(ensembles)
unit_test(ensembles_flavours)
set_tests_properties(unit.ensembles unit.ensembles_flavours PROPERTIES LABELS long TIMEOUT 7200)

# These take NCCL's path through the transport: on a CPU, with a mock.
split_test(unit.batches.nccl batches 1,1,2,1 HMCD_TEST_HALOS=nccl)
split_test(unit.transfers.nccl transfers 1,6,1,1 HMCD_TEST_HALOS=nccl)
