file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(weir_cli ${cli_sources})
set_target_properties(weir_cli PROPERTIES OUTPUT_NAME weir)
# The command uses private code, so it holds the parts itself, and serves plugins as libweir does.
weir_export_api(weir_cli)
target_link_libraries(weir_cli PRIVATE weir_settings weir_parts fmt::fmt CLI11::CLI11
  nlohmann_json::nlohmann_json)
target_compile_definitions(weir_cli PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# Parsing a command line takes no time to speak of, but optimising CLI11 does.
set_source_files_properties(cli/arguments.cc PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")

add_executable(weir_new_shapes bench/new_shapes.cc)
target_link_libraries(weir_new_shapes PRIVATE weir_settings weir::weir)

add_executable(weir_generate models/generate.cc)
target_link_libraries(weir_generate PRIVATE weir_settings weir::weir)
