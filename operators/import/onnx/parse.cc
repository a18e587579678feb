#include "operators/import/onnx/parse.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <utility>

#include "framework/storage.h"
#include "operators/import/onnx/functions.h"
#include "operators/import/onnx/outline.h"
#include "operators/import/onnx/payloads.h"
#include "platform/fail.h"
#include "platform/runtime/visit_dtype.h"
#include "platform/strings.h"

namespace weir::onnx_import {
namespace {

constexpr int64_t kOldestOpset = 7;

void Parse(const std::string& outline, google::protobuf::MessageLite& message) {
  if (outline.size() > INT_MAX) {
    Fail("it has over 2 GiB outside raw_data. Save it with its weights as external data.");
  }
  if (!message.ParseFromString(outline)) FailAsDamaged("protobuf cannot parse it");
}

bool IsStandardDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

// The repeated field that holds elements of type T when there is no raw_data.
template <typename T>
const auto& TypedField(const onnx::TensorProto& proto) {
  if constexpr (std::is_same_v<T, float>) {
    return proto.float_data();
  } else if constexpr (std::is_same_v<T, double>) {
    return proto.double_data();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return proto.int64_data();
  } else if constexpr (std::is_same_v<T, uint32_t> || std::is_same_v<T, uint64_t>) {
    return proto.uint64_data();
  } else {
    return proto.int32_data();
  }
}

Tensor FromTypedField(const onnx::TensorProto& proto, DType dtype, const Shape& shape) {
  return VisitDType(dtype, [&]<typename T>() {
    const auto& field = TypedField<T>(proto);
    if (field.size() != shape.element_count()) {
      Fail("it has {} elements, but the shape {} takes {}. Export the model again.", field.size(),
           ToString(shape), shape.element_count());
    }
    Tensor tensor = Tensor::Uninitialized(dtype, shape);
    std::transform(field.begin(), field.end(), tensor.mutable_values<T>().begin(), [](auto value) {
      if constexpr (kIsHalf<T>) {
        return std::bit_cast<T>(static_cast<uint16_t>(value));
      } else {
        return static_cast<T>(value);
      }
    });
    return tensor;
  });
}

Dim DimOf(const onnx::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0) return dim.dim_value();
  return dim.dim_param() == "?" ? Dim() : Dim(dim.dim_param());
}

Value DeclaredValue(const std::string& name, const onnx::TypeProto& declared) {
  Value value = {.name = name, .is_optional = declared.has_optional_type()};
  const onnx::TypeProto& held = value.is_optional ? declared.optional_type().elem_type() : declared;
  value.is_sequence = held.has_sequence_type();
  const onnx::TypeProto& item = value.is_sequence ? held.sequence_type().elem_type() : held;
  if (item.value_case() == onnx::TypeProto::VALUE_NOT_SET) return value;
  if (!item.has_tensor_type()) {
    value.unsupported = "a map, a sparse tensor or a nested sequence";
    return value;
  }
  const onnx::TypeProto::Tensor& type = item.tensor_type();
  value.type.dtype = DTypeOfCode(type.elem_type());
  if (value.type.dtype == DType::kUnknown && type.elem_type() != onnx::TensorProto::UNDEFINED) {
    value.unsupported = "a tensor of " + NameOfCode(type.elem_type());
  }
  if (type.has_shape()) {
    Dims& dims = value.type.dims.emplace();
    for (const auto& dim : type.shape().dim()) dims.push_back(DimOf(dim));
  }
  return value;
}

class Reader {
 public:
  explicit Reader(const ByteSource& source) : payloads_(source) {}

  // `owner` names the initializer or the node's output.
  Value ReadTensor(const onnx::TensorProto& proto, const std::string& owner) {
    const DType dtype = DTypeOfCode(proto.data_type());
    if (dtype == DType::kUnknown) {
      return {.name = owner, .unsupported = "a tensor of " + NameOfCode(proto.data_type())};
    }
    try {
      Shape shape;
      for (const int64_t size : proto.dims()) shape.push_back(size);
      return {owner, TensorType::Of(dtype, shape), ReadElements(proto, dtype, shape)};
    } catch (const Error& error) {
      Fail("the tensor {}: {}", Quoted(owner), error.what());
    }
  }

  Graph ReadGraph(const onnx::GraphProto& proto, bool is_main) {
    Graph graph = {.number = graph_count_++};
    for (const onnx::TensorProto& tensor : proto.initializer()) {
      graph.initializers.push_back(ReadTensor(tensor, tensor.name()));
    }
    for (const onnx::SparseTensorProto& tensor : proto.sparse_initializer()) {
      graph.initializers.push_back(
          {.name = tensor.values().name(), .unsupported = "a sparse tensor"});
    }
    std::unordered_set<std::string_view> initialized;
    for (const Value& initializer : graph.initializers) initialized.insert(initializer.name);
    for (const onnx::ValueInfoProto& input : proto.input()) {
      if (initialized.contains(input.name())) continue;
      graph.inputs.push_back(DeclaredValue(input.name(), input.type()));
    }
    for (const onnx::ValueInfoProto& output : proto.output()) {
      graph.outputs.push_back(DeclaredValue(output.name(), output.type()));
    }
    if (is_main && graph.outputs.empty()) FailAsDamaged("its graph has no output");
    for (int index = 0; index < proto.node_size(); ++index) {
      graph.nodes.emplace_back(ReadNode(proto.node(index))).origin = {graph.number, index};
    }
    SortNodes(graph);
    return graph;
  }

  const Payloads& payloads() const { return payloads_; }

 private:
  Tensor ReadElements(const onnx::TensorProto& proto, DType dtype, const Shape& shape) {
    if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
      std::map<std::string, std::string> entries;
      for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
      return payloads_.External(dtype, shape, entries);
    }
    if (proto.has_raw_data()) {
      return payloads_.Embedded(dtype, shape, PayloadRange(proto.raw_data()));
    }
    return FromTypedField(proto, dtype, shape);
  }

  Node ReadNode(const onnx::NodeProto& proto) {
    Node node = {.name = proto.name(),
                 .domain = IsStandardDomain(proto.domain()) ? "" : proto.domain(),
                 .type = proto.op_type(),
                 .inputs = {proto.input().begin(), proto.input().end()},
                 .outputs = {proto.output().begin(), proto.output().end()}};
    const std::string& owner = node.outputs.empty() ? node.name : node.outputs[0];
    for (const onnx::AttributeProto& attribute : proto.attribute()) {
      if (!node.attributes.emplace(attribute.name(), ReadAttribute(attribute, owner)).second) {
        Fail("the node {} has the attribute {} twice. Keep one.", Quoted(node.name),
             Quoted(attribute.name()));
      }
    }
    return node;
  }

  AttributeValue ReadAttribute(const onnx::AttributeProto& proto, const std::string& owner) {
    switch (proto.type()) {
      case onnx::AttributeProto::INT:
        return proto.i();
      case onnx::AttributeProto::FLOAT:
        return proto.f();
      case onnx::AttributeProto::STRING:
        return proto.s();
      case onnx::AttributeProto::INTS:
        return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
      case onnx::AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case onnx::AttributeProto::STRINGS:
        return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      case onnx::AttributeProto::GRAPH:
        return std::make_unique<Graph>(ReadGraph(proto.g(), false));
      case onnx::AttributeProto::TYPE_PROTO:
        return std::make_unique<Value>(DeclaredValue(owner, proto.tp()));
      case onnx::AttributeProto::TENSOR: {
        Value value = ReadTensor(proto.t(), owner);
        if (!value.unsupported.empty()) return Unsupported{value.unsupported};
        return std::move(value.tensor);
      }
      default:
        return Unsupported{"of the kind " + onnx::AttributeProto::AttributeType_Name(proto.type())};
    }
  }

  Payloads payloads_;
  int graph_count_ = 0;
};

int64_t StandardOpset(const onnx::ModelProto& proto) {
  if (proto.opset_import().empty()) FailAsDamaged("it names no opset");
  int64_t version = 0;
  for (const onnx::OperatorSetIdProto& opset : proto.opset_import()) {
    if (!IsStandardDomain(opset.domain())) continue;
    if (opset.version() < kOldestOpset) {
      Fail("it uses opset {}, and Weir reads {} and later. Raise it with onnx.version_converter.",
           opset.version(), kOldestOpset);
    }
    version = std::max(version, opset.version());
  }
  return version;
}

}  // namespace

ParsedModel ParseModel(const ByteSource& source) {
  onnx::ModelProto proto;
  Parse(OutlineOfModel(source), proto);
  if (!proto.has_graph()) FailAsDamaged("it has no graph");
  ParsedModel model = {.has_inlined_functions = InlineFunctions(proto)};
  model.opset = StandardOpset(proto);
  Reader reader(source);
  model.graph = reader.ReadGraph(proto.graph(), true);
  model.data_files = reader.payloads().DataFiles();
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  const std::string producer(Trim(proto.producer_name() + " " + proto.producer_version()));
  if (!producer.empty()) model.metadata["producer"] = producer;
  model.metadata["opset"] = std::to_string(model.opset);
  model.metadata["ir_version"] = std::to_string(proto.ir_version());
  return model;
}

Tensor ParseTensor(const ByteSource& source) {
  onnx::TensorProto proto;
  Parse(OutlineOfTensor(source), proto);
  if (proto.data_type() == onnx::TensorProto::UNDEFINED) FailAsDamaged("it has no element type");
  const Value value = Reader(source).ReadTensor(proto, proto.name());
  if (!value.unsupported.empty()) {
    Fail("it is {}. Convert it to floats, integers or bool.", value.unsupported);
  }
  return Storage::Peek(value.tensor);
}

}  // namespace weir::onnx_import
