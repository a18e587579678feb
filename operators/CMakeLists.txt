weir_add_part(weir_operators SOURCES *.cc defs/*.cc fusions/*.cc LIBRARIES fmt::fmt)
weir_add_part(weir_import SOURCES import/*.cc import/onnx/*.cc
  LIBRARIES fmt::fmt ${WEIR_ONNX_PROTO} protobuf::libprotobuf)
