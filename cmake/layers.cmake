# hmcd_layer(FOLDER SOURCES...) makes the library hmcd_FOLDER.
#
# Its headers are included as "FOLDER/name.h" through a link in the build tree, so a target sees
# only the folders that it links to and an include against the layering does not compile.
function(hmcd_layer folder)
  set(include_dir ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_dir}/${folder} SYMBOLIC)
  add_library(hmcd_${folder} STATIC ${ARGN})
  target_include_directories(hmcd_${folder} PUBLIC ${include_dir})
endfunction()
