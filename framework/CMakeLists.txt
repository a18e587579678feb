weir_add_part(weir_framework SOURCES *.cc backward/*.cc ir/*.cc passes/*.cc LIBRARIES fmt::fmt)

weir_add_part(weir_formats SOURCES formats/*.cc
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json protobuf::libprotobuf ZLIB::ZLIB)
weir_add_schema(weir_formats formats/program.proto)
