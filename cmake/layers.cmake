# hmcd_layer(FOLDER [FLAT] [EXCLUDE FILE...] [USES LAYER...] [LINKS LIBRARY...]) makes a library of
# the C files in and below FOLDER, or with FLAT of those in FOLDER itself. The library of core/gauge
# is hmcd_core_gauge, and hmcd_core_gauge_headers gives its headers alone.
#
# A header is included as "FOLDER/name.h" through a link in the build tree. So a layer sees only the
# layers that it uses, and an include against the layering does not compile.
function(hmcd_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer FLAT "" "EXCLUDE;USES;LINKS")
  string(REPLACE "/" "_" name hmcd/${folder})
  set(glob GLOB_RECURSE)
  if(layer_FLAT)
    set(glob GLOB)
  endif()
  set(root ${PROJECT_SOURCE_DIR})
  file(${glob} files RELATIVE ${root} CONFIGURE_DEPENDS
       ${root}/${folder}/*.[ch] ${root}/${folder}/*.cuh)
  list(TRANSFORM layer_EXCLUDE PREPEND ${folder}/)
  list(REMOVE_ITEM files "" ${layer_EXCLUDE})

  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(REMOVE_RECURSE ${include_dir})
  foreach(file ${files})
    if(file MATCHES "\\.c$")
      list(APPEND sources ${root}/${file})
    else()
      cmake_path(GET file PARENT_PATH parent)
      file(MAKE_DIRECTORY ${include_dir}/${parent})
      file(CREATE_LINK ${root}/${file} ${include_dir}/${file} SYMBOLIC)
    endif()
  endforeach()
  add_library(${name}_headers INTERFACE)
  target_include_directories(${name}_headers INTERFACE ${include_dir})

  list(TRANSFORM layer_USES REPLACE "/" "_")
  list(TRANSFORM layer_USES PREPEND hmcd_)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${name}_headers ${layer_USES} PRIVATE ${layer_LINKS})
endfunction()
