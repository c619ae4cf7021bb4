# Lists what `cmake --install` installs, and sets CPack up to make a tarball and a .deb of it.

option(HMCD_MANUALS "Make the manual pages and the schema, by running programs of this build" ON)

add_custom_target(installable ALL)
add_dependencies(installable hmcd hmcctl hmcd-bench)

# On a cluster, MPI and the other libraries lie where the loader does not look by itself.
set_target_properties(hmcd hmcctl hmcd-bench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hmcd hmcctl hmcd-bench)

set(data_dir ${CMAKE_INSTALL_DATADIR}/hmcd)
if(HMCD_MANUALS)
  add_subdirectory(deploy/package)
endif()

install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.svg)

# The examples keep their paths in the checkout, by which they and the docs refer to each other.
foreach(folder etc etc/published client/examples deploy/prometheus deploy/slurm deploy/snakemake)
  # Subfolders are left out, since running an example leaves its results in them.
  file(GLOB files LIST_DIRECTORIES false CONFIGURE_DEPENDS ${folder}/[!.]*)
  foreach(file ${files})
    file(STRINGS ${file} interpreter LIMIT_INPUT 2 REGEX "^#!")
    if(interpreter)
      install(PROGRAMS ${file} DESTINATION ${data_dir}/${folder})
    else()
      install(FILES ${file} DESTINATION ${data_dir}/${folder})
    endif()
  endforeach()
endforeach()
file(RELATIVE_PATH docs_to_data ${CMAKE_INSTALL_FULL_DOCDIR} ${CMAKE_INSTALL_FULL_DATADIR}/hmcd)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/doc-links)
foreach(folder etc client deploy)
  file(CREATE_LINK ${docs_to_data}/${folder} ${PROJECT_BINARY_DIR}/doc-links/${folder} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/doc-links/${folder} TYPE DOC)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/deploy/package/open_folders.cmake)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "lattice-QCD Hybrid Monte Carlo service")
set(CPACK_PACKAGE_DESCRIPTION
  "hmcd is an MPI program that generates gauge ensembles on GPUs or CPUs, and
takes JSON jobs on a local socket. hmcctl drives it, and checks and converts
gauge files.")
set(CPACK_PACKAGE_CONTACT "not stated" CACHE STRING "The .deb's maintainer, as NAME <ADDRESS>")

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-numpy, python3-matplotlib")
  # The launcher must be that of the MPI library, whose package does not bring it along.
  get_filename_component(launcher "${MPIEXEC_EXECUTABLE}" REALPATH)
  execute_process(COMMAND dpkg-query --search "${launcher}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" CPACK_DEBIAN_PACKAGE_DEPENDS "${owner}")
endif()

include(CPack)
