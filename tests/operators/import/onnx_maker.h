#pragma once

// Writes small ONNX models with protobuf.

#include <onnx/onnx_pb.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "weir/model.h"

namespace weir::onnx_test {

using Names = std::vector<std::string>;
using Ints = std::vector<int64_t>;
struct Words {
  Names values;
};
using Setting = std::variant<int, float, std::string, Ints, std::vector<float>, Words, Tensor,
                             onnx::GraphProto>;
using Settings = std::map<std::string, Setting>;

Tensor Floats(const Shape& shape, const std::vector<float>& values);
Tensor Longs(const Shape& shape, const Ints& values);

// With its elements in raw_data.
onnx::TensorProto ProtoOf(const Tensor& tensor, const std::string& name = "");

class GraphMaker {
 public:
  GraphMaker& Input(const std::string& name, const TensorType& type = TensorType(DType::kF32));
  GraphMaker& Output(const std::string& name, const TensorType& type = {});
  GraphMaker& Initializer(const std::string& name, const Tensor& value);
  GraphMaker& Initializer(const onnx::TensorProto& value);
  GraphMaker& Node(const std::string& type, const Names& inputs, const Names& outputs,
                   const Settings& settings = {});
  // Both apply to the last node.
  GraphMaker& Named(const std::string& name);
  GraphMaker& InDomain(const std::string& domain);

  const onnx::GraphProto& graph() const { return graph_; }
  onnx::ModelProto Proto(int opset = 20) const;
  std::string Bytes(int opset = 20) const { return Proto(opset).SerializeAsString(); }
  Model Import(int opset = 20) const;

 private:
  onnx::GraphProto graph_;
};

Model ImportBytes(std::string_view bytes);

}  // namespace weir::onnx_test
