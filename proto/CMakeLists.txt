pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

hmcd_layer(proto USES core/formats LINKS PkgConfig::CJSON m)
target_compile_definitions(hmcd_proto PUBLIC HMCD_VERSION="${PROJECT_VERSION}")
# An MPI library may load Jansson or json-c, whose json_* names ours must not replace.
set_target_properties(hmcd_proto PROPERTIES C_VISIBILITY_PRESET hidden)
