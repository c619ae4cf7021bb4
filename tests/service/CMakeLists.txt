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

add_library(interpose MODULE interpose.c)
target_link_libraries(interpose PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(interpose PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE "test_" "service." name ${name})
  add_test(NAME ${name} COMMAND ${python} -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 900 LABELS service ENVIRONMENT HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

# Whole sessions, brief enough to run under the sanitizers.
set_property(TEST service.hmcctl service.examples service.gauge_tools service.other_writers
  service.mobius_jobs service.proxy APPEND PROPERTY LABELS short)

add_test(NAME long.large_file COMMAND ${python} -m pytest -q -rs -p no:cacheprovider
  ${PROJECT_SOURCE_DIR}/tests/long/test_large_file.py)
set_tests_properties(long.large_file PROPERTIES TIMEOUT 1800 LABELS long
  ENVIRONMENT "HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")

add_test(NAME long.kills COMMAND ${python} -m pytest -q -rsP -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_kills.py)
set_tests_properties(long.kills PROPERTIES TIMEOUT 3600 LABELS long
  ENVIRONMENT "HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};HMCD_TEST_KILLS=200")

add_test(NAME long.clone COMMAND ${python} -m pytest -q -rs -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_packaging.py::test_build_from_a_clone)
set_tests_properties(long.clone PROPERTIES TIMEOUT 900 LABELS long
  ENVIRONMENT "HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};HMCD_TEST_LONG=1")

add_test(NAME long.fourier_hmc COMMAND ${python} -m pytest -q -rsP -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_fourier_hmc.py)
set_tests_properties(long.fourier_hmc PROPERTIES TIMEOUT 1800 LABELS long
  ENVIRONMENT "HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};HMCD_TEST_LONG=1")

add_test(NAME long.single_coarse_site COMMAND ${python} -m pytest -q -rs -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_multigrid_chain.py::test_ranks_with_a_single_coarse_site)
set_tests_properties(long.single_coarse_site PROPERTIES TIMEOUT 900 LABELS long
  ENVIRONMENT "HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};HMCD_TEST_LONG=1")

add_test(NAME long.workflows COMMAND ${python} -m pytest -q -rs -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_workflows.py)
set_tests_properties(long.workflows PROPERTIES TIMEOUT 3600 LABELS long
  ENVIRONMENT "HMCD_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};HMCD_TEST_WORKFLOWS=200")
