weir_add_part(weir_framework SOURCES *.cc ir/*.cc passes/*.cc LIBRARIES fmt::fmt)

weir_add_part(weir_formats SOURCES formats/*.cc
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
