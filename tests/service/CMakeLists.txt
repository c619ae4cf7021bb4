# Debian's pytest belongs to the system's interpreter, which need not be the first on PATH.
find_program(PATH_PYTHON python3)
set(python python3)
foreach(candidate ${PATH_PYTHON} /usr/bin/python3)
  execute_process(COMMAND ${candidate} -c "import numpy, pytest"
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(python ${candidate})
  endif()
endforeach()

foreach(preload interpose other_maths)
  add_library(${preload} MODULE ${preload}.c)
  target_link_libraries(${preload} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${preload} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

function(add_pytest name label timeout variable)
  add_test(NAME ${name} COMMAND ${python} -m pytest -q -rs -p no:cacheprovider ${ARGN})
  set(environment HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${variable})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${timeout} LABELS ${label} ENVIRONMENT "${environment}")
endfunction()

# Each file is a test. That of the operators is two, of which one also runs under the sanitizers.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(operator_jobs ${here}/test_operator_jobs.py)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
list(REMOVE_ITEM files ${operator_jobs})
foreach(file ${files})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE "test_" "service." name ${name})
  add_pytest(${name} service 900 "" ${file})
endforeach()
add_pytest(service.operator_jobs service 900 "" ${operator_jobs} -k "not mobius")
add_pytest(service.mobius_jobs service 900 "" ${operator_jobs} -k mobius)

# The slowest tests start first, so that no core waits for them at the end.
set_tests_properties(service.reversibility service.slurm PROPERTIES COST 100)

# These tests are brief enough to run under the sanitizers.
set_property(TEST service.hmcctl service.examples service.gauge_tools service.other_writers
  service.mobius_jobs service.proxy APPEND PROPERTY LABELS short)

add_pytest(long.large_file long 1800 PYTHONPATH=${here}
  ${PROJECT_SOURCE_DIR}/tests/long/test_large_file.py)
add_pytest(long.kills long 3600 HMCD_TEST_KILLS=200 -rsP ${here}/test_kills.py)
add_pytest(long.clone long 900 HMCD_TEST_LONG=1 ${here}/test_packaging.py -k from_a_clone)
add_pytest(long.fourier_hmc long 1800 HMCD_TEST_LONG=1 -rsP ${here}/test_fourier_hmc.py)
add_pytest(long.single_coarse_site long 900 HMCD_TEST_LONG=1
  ${here}/test_multigrid_chain.py::test_ranks_with_a_single_coarse_site)
add_pytest(long.workflows long 3600 HMCD_TEST_WORKFLOWS=200 ${here}/test_workflows.py)
add_pytest(long.wilson_family long 14400 "PYTHONPATH=${here};HMCD_TEST_TIMEOUT=3600" -rsP
  ${PROJECT_SOURCE_DIR}/tests/long/test_wilson_family_ensembles.py)
add_pytest(long.staggered long 7200 PYTHONPATH=${here} -rsP
  ${PROJECT_SOURCE_DIR}/tests/long/test_staggered_ensembles.py)
