weir_add_part(weir_framework SOURCES *.cc backward/*.cc ir/*.cc passes/*.cc LIBRARIES fmt::fmt)

weir_add_part(weir_formats SOURCES formats/*.cc
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json protobuf::libprotobuf ZLIB::ZLIB)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/formats/program.pb)
add_custom_command(OUTPUT ${generated}.cc ${generated}.h
  COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/formats/program.proto
  DEPENDS formats/program.proto
  VERBATIM)
target_sources(weir_formats PRIVATE ${generated}.cc ${generated}.h)
# Warnings in protoc's code are not Weir's to fix.
set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -w)
