pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

hmcd_layer(proto
  json.c json_parse.c schema.c schema_describe.c suggest.c printable.c
  ensemble_keys.c file_keys.c field_keys.c arguments.c ensemble_file.c ensemble_settings.c
  quark_object.c methods.c request.c field_request.c operator_request.c rpc.c results.c stored.c
  history.c job_entry.c ensemble_amend.c multigrid_keys.c measure_keys.c disk.c stored_links.c
  endpoint.c ensemble_edits.c output.c needs.c md_steps.c stored_record.c force_window.c
  notes.c)
target_link_libraries(hmcd_proto PUBLIC hmcd_core PRIVATE PkgConfig::CJSON m)
target_compile_definitions(hmcd_proto PUBLIC HMCD_VERSION="${PROJECT_VERSION}")
# An MPI library may load Jansson or json-c, whose json_* names ours must not replace.
set_target_properties(hmcd_proto PROPERTIES C_VISIBILITY_PRESET hidden)
