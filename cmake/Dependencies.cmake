find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)

# Recent protobuf needs its own package file to bring in Abseil; Debian's has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(ONNX REQUIRED)
# Only the messages are needed, not the schemas. Older packages leave out the namespace.
set(WEIR_ONNX_PROTO $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)

# Only Highway's headers are used: Weir chooses the instruction set itself.
find_path(WEIR_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

if(WEIR_WITH_ONEDNN)
  find_package(dnnl 3 CONFIG QUIET)
  if(NOT dnnl_FOUND)
    message(FATAL_ERROR
      "oneDNN 3 was not found. Install it, or configure with -DWEIR_WITH_ONEDNN=OFF.")
  endif()
endif()
