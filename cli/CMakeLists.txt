find_package(Threads REQUIRED)

hmcd_layer(cli EXCLUDE main.c USES proto LINKS Threads::Threads m)

# hmcctl finds the Python package by this path, in the build tree as under a prefix.
set(HMCD_PYTHON /usr/bin/python3 CACHE STRING "The interpreter of hmcctl's commands in Python")
set(python_dir ${CMAKE_INSTALL_DATADIR}/hmcd/python)
file(RELATIVE_PATH bin_to_python ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/hmcd/python)
set_source_files_properties(python.c PROPERTIES COMPILE_DEFINITIONS
  "HMCD_PYTHON=\"${HMCD_PYTHON}\";HMCD_BIN_TO_PYTHON=\"${bin_to_python}\"")
set(built ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_python})
cmake_path(NORMAL_PATH built)
file(MAKE_DIRECTORY ${built})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/client/hmcd ${built}/hmcd SYMBOLIC)
# scan.sbatch finds run.sbatch from hmcctl in the same way.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/deploy ${built}/../deploy SYMBOLIC)
install(DIRECTORY ../client/hmcd DESTINATION ${python_dir} FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)

add_executable(hmcctl main.c)
target_link_libraries(hmcctl PRIVATE hmcd_cli)
