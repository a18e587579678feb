weir_add_part(weir_executor
  SOURCES *.cc checks/*.cc plan/*.cc profiler/*.cc training/*.cc tuner/*.cc
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
