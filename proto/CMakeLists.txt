pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

# Each layer uses those before it.
set(below core/formats)
foreach(layer json ensemble rpc rundir)
  hmcd_layer(proto/${layer} USES ${below})
  set(below proto/${layer})
  # An MPI library may load Jansson or json-c, whose json_* names ours must not replace.
  set_target_properties(hmcd_proto_${layer} PROPERTIES C_VISIBILITY_PRESET hidden)
endforeach()
target_link_libraries(hmcd_proto_json PRIVATE PkgConfig::CJSON)
target_compile_definitions(hmcd_proto_json PUBLIC HMCD_VERSION="${PROJECT_VERSION}")
add_library(hmcd_proto ALIAS hmcd_proto_rundir)
