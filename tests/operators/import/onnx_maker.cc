#include "tests/operators/import/onnx_maker.h"

#include "operators/import/onnx.h"
#include "tests/support/fuzz_seeds.h"

namespace weir::onnx_test {
namespace {

int CodeOf(DType dtype) {
  using Proto = onnx::TensorProto;
  static const std::map<DType, int> codes = {
      {DType::kUnknown, Proto::UNDEFINED}, {DType::kF32, Proto::FLOAT},
      {DType::kF64, Proto::DOUBLE},        {DType::kF16, Proto::FLOAT16},
      {DType::kBF16, Proto::BFLOAT16},     {DType::kI8, Proto::INT8},
      {DType::kI16, Proto::INT16},         {DType::kI32, Proto::INT32},
      {DType::kI64, Proto::INT64},         {DType::kU8, Proto::UINT8},
      {DType::kU16, Proto::UINT16},        {DType::kU32, Proto::UINT32},
      {DType::kU64, Proto::UINT64},        {DType::kBool, Proto::BOOL}};
  return codes.at(dtype);
}

void Declare(const std::string& name, const TensorType& type, onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  onnx::TypeProto::Tensor& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(CodeOf(type.dtype));
  if (!type.dims) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const Dim& dim : *type.dims) {
    auto& added = *shape.add_dim();
    if (dim.is_number()) added.set_dim_value(dim.value());
    if (dim.is_named()) added.set_dim_param(dim.name());
  }
}

void Fill(const Setting& setting, onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  if (const auto* integer = std::get_if<int>(&setting)) {
    proto.set_type(Proto::INT);
    proto.set_i(*integer);
  } else if (const auto* number = std::get_if<float>(&setting)) {
    proto.set_type(Proto::FLOAT);
    proto.set_f(*number);
  } else if (const auto* text = std::get_if<std::string>(&setting)) {
    proto.set_type(Proto::STRING);
    proto.set_s(*text);
  } else if (const auto* integers = std::get_if<Ints>(&setting)) {
    proto.set_type(Proto::INTS);
    for (const int64_t value : *integers) proto.add_ints(value);
  } else if (const auto* numbers = std::get_if<std::vector<float>>(&setting)) {
    proto.set_type(Proto::FLOATS);
    for (const float value : *numbers) proto.add_floats(value);
  } else if (const auto* words = std::get_if<Words>(&setting)) {
    proto.set_type(Proto::STRINGS);
    for (const std::string& word : words->values) proto.add_strings(word);
  } else if (const auto* tensor = std::get_if<Tensor>(&setting)) {
    proto.set_type(Proto::TENSOR);
    *proto.mutable_t() = ProtoOf(*tensor);
  } else {
    proto.set_type(Proto::GRAPH);
    *proto.mutable_g() = std::get<onnx::GraphProto>(setting);
  }
}

}  // namespace

Tensor Floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::FromValues(shape, values);
}

Tensor Longs(const Shape& shape, const Ints& values) { return Tensor::FromValues(shape, values); }

onnx::TensorProto ProtoOf(const Tensor& tensor, const std::string& name) {
  onnx::TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(CodeOf(tensor.dtype()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  proto.set_raw_data(std::string(static_cast<const char*>(tensor.data()), tensor.bytes()));
  return proto;
}

GraphMaker& GraphMaker::Input(const std::string& name, const TensorType& type) {
  Declare(name, type, *graph_.add_input());
  return *this;
}

GraphMaker& GraphMaker::Output(const std::string& name, const TensorType& type) {
  Declare(name, type, *graph_.add_output());
  return *this;
}

GraphMaker& GraphMaker::Initializer(const std::string& name, const Tensor& value) {
  return Initializer(ProtoOf(value, name));
}

GraphMaker& GraphMaker::Initializer(const onnx::TensorProto& value) {
  *graph_.add_initializer() = value;
  return *this;
}

GraphMaker& GraphMaker::Node(const std::string& type, const Names& inputs, const Names& outputs,
                             const Settings& settings) {
  onnx::NodeProto& node = *graph_.add_node();
  const size_t dot = type.rfind('.');
  if (dot != std::string::npos) node.set_domain(type.substr(0, dot));
  node.set_op_type(type.substr(dot + 1));
  for (const std::string& input : inputs) node.add_input(input);
  for (const std::string& output : outputs) node.add_output(output);
  for (const auto& [name, setting] : settings) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    Fill(setting, attribute);
  }
  return *this;
}

GraphMaker& GraphMaker::Named(const std::string& name) {
  graph_.mutable_node()->rbegin()->set_name(name);
  return *this;
}

GraphMaker& GraphMaker::InDomain(const std::string& domain) {
  graph_.mutable_node()->rbegin()->set_domain(domain);
  return *this;
}

onnx::ModelProto GraphMaker::Proto(int opset) const {
  onnx::ModelProto model;
  model.set_ir_version(8);
  *model.mutable_graph() = graph_;
  model.add_opset_import()->set_version(opset);
  return model;
}

Model GraphMaker::Import(int opset) const { return ImportBytes(Bytes(opset)); }

Model ImportBytes(std::string_view bytes) {
  Model model = ImportOnnx(bytes);
  KeepAsSeed("onnx", bytes);
  return model;
}

}  // namespace weir::onnx_test
