find_package(Threads REQUIRED)

hmcd_layer(client
  address.c via.c transport.c connection.c
  clock.c text.c terminal.c screen.c sparkline.c progress.c dashboard.c
  commands.c status.c top.c history.c watch.c jobs.c replay.c proxy.c files.c
  tune.c report.c ensembles.c init.c fork.c verify.c audit.c save_schedule.c
  metrics.c exposition.c)
target_link_libraries(hmcd_client PUBLIC hmcd_proto PRIVATE Threads::Threads m)

# `hmcctl report` finds the Python package by this path, in the build tree as under a prefix.
set(HMCD_PYTHON /usr/bin/python3 CACHE STRING "The interpreter of hmcctl report")
set(python_dir ${CMAKE_INSTALL_DATADIR}/hmcd/python)
file(RELATIVE_PATH bin_to_python ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/hmcd/python)
set_source_files_properties(report.c PROPERTIES COMPILE_DEFINITIONS
  "HMCD_PYTHON=\"${HMCD_PYTHON}\";HMCD_BIN_TO_PYTHON=\"${bin_to_python}\"")
set(built ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_python})
cmake_path(NORMAL_PATH built)
file(MAKE_DIRECTORY ${built})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/hmcd ${built}/hmcd SYMBOLIC)
install(DIRECTORY hmcd DESTINATION ${python_dir} FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)

add_executable(hmcctl main.c)
target_link_libraries(hmcctl PRIVATE hmcd_client)
# The client uses none of MPI, and must start where its libraries are missing.
target_link_options(hmcctl PRIVATE LINKER:--as-needed)
