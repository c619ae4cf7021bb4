# Makes the schema and the manual pages from the tables of keys and options that the programs use.

add_executable(describe-ensemble describe_ensemble.c)
target_link_libraries(describe-ensemble PRIVATE hmcd_proto)
set_target_properties(describe-ensemble PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

set(generated ensemble.schema.json hmcd-ensemble.5)
add_custom_command(OUTPUT ${generated} COMMAND describe-ensemble ${generated}
  DEPENDS describe-ensemble VERBATIM)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ensemble.schema.json DESTINATION ${data_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hmcd-ensemble.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)

find_program(HELP2MAN help2man)
if(HELP2MAN)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/man-page)
  foreach(program hmcd hmcctl)
    set(additions ${CMAKE_CURRENT_SOURCE_DIR}/${program}.h2m)
    add_custom_command(OUTPUT ${program}.1
      COMMAND ${script} ${HELP2MAN} $<TARGET_FILE:${program}> --include ${additions}
              --version-string ${PROJECT_VERSION} --source "hmcd ${PROJECT_VERSION}"
              --output ${program}.1
      DEPENDS ${program} ${script} ${additions} VERBATIM)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    list(APPEND generated ${program}.1)
  endforeach()
else()
  message(STATUS "hmcd: no manual pages for hmcd and hmcctl (they need help2man)")
endif()

add_custom_target(manuals DEPENDS ${generated})
add_dependencies(installable manuals)
