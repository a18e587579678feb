#include "framework/formats/protobuf_format.h"

#include <climits>
#include <utility>
#include <variant>

#include "framework/formats/bytes.h"
#include "framework/formats/program.pb.h"
#include "framework/storage.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

constexpr std::string_view kMagic = "WEIR";
// The magic as it is encoded, and the tag of the version. ONNX files start with another byte.
constexpr std::string_view kPrefix = "\x0a\x04WEIR\x15";
// Protobuf handles no larger message, and logs when it is given one.
constexpr size_t kMaxBytes = INT_MAX - 1024;

static_assert(static_cast<int>(DType::kBool) == pb::DTYPE_BOOL, "the two enums must stay alike");

void Encode(const TensorType& type, pb::TensorType& message) {
  message.set_dtype(static_cast<pb::DType>(type.dtype));
  if (!type.dims) return;
  message.set_has_rank(true);
  for (const Dim& dim : *type.dims) {
    pb::Dim& encoded = *message.add_dims();
    if (dim.is_number()) encoded.set_number(dim.value());
    if (dim.is_named()) encoded.set_name(dim.name());
  }
}

template <typename Declaration, typename Message>
void EncodeDeclaration(const Declaration& declaration, Message& message) {
  message.set_name(declaration.name);
  Encode(declaration.type, *message.mutable_type());
}

struct AttributeEncoder {
  void operator()(bool value) const { message->set_bool_value(value); }
  void operator()(int64_t value) const { message->set_int_value(value); }
  void operator()(double value) const { message->set_float_value(value); }
  void operator()(const std::string& value) const { message->set_string_value(value); }
  void operator()(const Attribute::Ints& values) const { List(values, *message->mutable_ints()); }
  void operator()(const Attribute::Floats& values) const {
    List(values, *message->mutable_floats());
  }
  void operator()(const Attribute::Strings& values) const {
    List(values, *message->mutable_strings());
  }
  void operator()(const Tensor& tensor) const {
    pb::Tensor& encoded = *message->mutable_tensor();
    if (!tensor.defined()) return;
    encoded.set_dtype(static_cast<pb::DType>(tensor.dtype()));
    for (const int64_t size : tensor.shape()) encoded.add_shape(size);
    encoded.set_data(std::string(BytesOf(Storage::Peek(tensor))));
  }

  template <typename Values, typename Message>
  static void List(const Values& values, Message& list) {
    for (const auto& value : values) list.add_values(value);
  }

  pb::Attribute* message;
};

void Encode(const Op& op, pb::Op& message) {
  message.set_type(op.type);
  for (const std::string& input : op.inputs) message.add_inputs(input);
  for (const std::string& output : op.outputs) message.add_outputs(output);
  for (const auto& [name, attribute] : op.attributes) {
    pb::Attribute* encoded = message.add_attributes();
    encoded->set_name(name);
    std::visit(AttributeEncoder{encoded}, attribute.value());
  }
  message.set_name(op.name);
  for (const int block : op.blocks) message.add_blocks(block);
  message.set_role(static_cast<int32_t>(op.role));
  for (const SourceNode& source : op.sources) {
    pb::SourceNode& encoded = *message.add_sources();
    encoded.set_name(source.name);
    encoded.set_type(source.type);
  }
}

void Encode(const Program& program, pb::Program& message) {
  for (const Block& block : program.blocks()) {
    pb::Block& encoded = *message.add_blocks();
    encoded.set_parent(block.parent);
    for (const Variable& input : block.inputs) EncodeDeclaration(input, *encoded.add_inputs());
    for (const Variable& output : block.outputs) EncodeDeclaration(output, *encoded.add_outputs());
    for (const Op& op : block.ops) Encode(op, *encoded.add_ops());
  }
  for (const Persistable& persistable : program.persistables()) {
    pb::Persistable& encoded = *message.add_persistables();
    EncodeDeclaration(persistable, encoded);
    encoded.set_is_parameter(persistable.is_parameter);
  }
  for (const auto& [key, value] : program.metadata()) {
    pb::Metadata& encoded = *message.add_metadata();
    encoded.set_key(key);
    encoded.set_value(value);
  }
}

[[noreturn]] void Damaged(std::string_view detail) {
  Fail("the file is damaged: {}. Copy or save it again.", detail);
}

DType Decode(pb::DType dtype) {
  if (!pb::DType_IsValid(dtype)) Damaged("it has an unknown dtype");
  return static_cast<DType>(dtype);
}

TensorType Decode(const pb::TensorType& message) {
  TensorType type(Decode(message.dtype()));
  if (!message.has_rank()) return type;
  Dims& dims = type.dims.emplace();
  for (const pb::Dim& dim : message.dims()) {
    dims.push_back(dim.size_case() == pb::Dim::kNumber ? Dim(dim.number()) : Dim(dim.name()));
  }
  return type;
}

Tensor Decode(const pb::Tensor& message) {
  const DType dtype = Decode(message.dtype());
  if (dtype == DType::kUnknown) return {};
  Shape shape;
  for (const int64_t size : message.shape()) shape.push_back(size);
  if (static_cast<size_t>(shape.element_count()) * SizeOf(dtype) != message.data().size()) {
    Damaged("a tensor's bytes do not fit its shape");
  }
  Tensor tensor = Tensor::Uninitialized(dtype, shape);
  message.data().copy(static_cast<char*>(tensor.mutable_data()), tensor.bytes());
  NormalizeBools(dtype, tensor.mutable_data(), tensor.bytes());
  return tensor;
}

template <typename Repeated>
auto ToVector(const Repeated& values) {
  return std::vector<typename Repeated::value_type>(values.begin(), values.end());
}

Attribute Decode(const pb::Attribute& message) {
  switch (message.value_case()) {
    case pb::Attribute::kBoolValue:
      return message.bool_value();
    case pb::Attribute::kIntValue:
      return message.int_value();
    case pb::Attribute::kFloatValue:
      return message.float_value();
    case pb::Attribute::kStringValue:
      return message.string_value();
    case pb::Attribute::kInts:
      return ToVector(message.ints().values());
    case pb::Attribute::kFloats:
      return ToVector(message.floats().values());
    case pb::Attribute::kStrings:
      return ToVector(message.strings().values());
    case pb::Attribute::kTensor:
      return Decode(message.tensor());
    case pb::Attribute::VALUE_NOT_SET:
      break;
  }
  Damaged(fmt::format("attribute {} has no value", Quoted(message.name())));
}

Op Decode(const pb::Op& message) {
  Op op{.type = message.type(),
        .inputs = ToVector(message.inputs()),
        .outputs = ToVector(message.outputs()),
        .name = message.name(),
        .blocks = ToVector(message.blocks()),
        .role = static_cast<OpRole>(message.role())};
  for (const pb::Attribute& attribute : message.attributes()) {
    op.attributes[attribute.name()] = Decode(attribute);
  }
  for (const pb::SourceNode& source : message.sources()) {
    op.sources.push_back({source.name(), source.type()});
  }
  return op;
}

void DecodeBlock(const pb::Block& message, int index, Program& program) {
  if (index == 0 ? message.parent() != -1 : message.parent() < 0 || message.parent() >= index) {
    Damaged(fmt::format("block {} has the parent {}", index, message.parent()));
  }
  if (index > 0) program.AddBlock(message.parent());
  for (const pb::Variable& input : message.inputs()) {
    program.AddInput(index, {input.name(), Decode(input.type())});
  }
  std::vector<Variable> outputs;
  for (const pb::Variable& output : message.outputs()) {
    outputs.push_back({output.name(), Decode(output.type())});
  }
  program.SetOutputs(index, std::move(outputs));
  for (const pb::Op& op : message.ops()) program.AppendOp(index, Decode(op));
}

Program Decode(const pb::Program& message) {
  if (message.blocks().empty()) Damaged("it has no blocks");
  Program program;
  for (int i = 0; i < message.blocks_size(); ++i) DecodeBlock(message.blocks(i), i, program);
  for (const pb::Persistable& entry : message.persistables()) {
    program.AddPersistable({entry.name(), Decode(entry.type()), entry.is_parameter()});
  }
  for (const pb::Metadata& entry : message.metadata()) {
    program.SetMetadata(entry.key(), entry.value());
  }
  return program;
}

// Before the rest is parsed, since a later version may lay that out differently.
void CheckPrefix(std::string_view bytes) {
  if (!kPrefix.starts_with(bytes.substr(0, kPrefix.size()))) {
    Fail("this is not Weir's protobuf. Write it with \"weir convert\".");
  }
  if (bytes.size() < kPrefix.size() + sizeof(uint32_t)) {
    Fail("the file is truncated. Copy or save it again.");
  }
  const auto version = LittleEndianAt<uint32_t>(bytes, kPrefix.size());
  if (version == 0) Damaged("its format version is 0");
  if (version > kFormatVersion) {
    Fail("the file has format version {}, but this Weir reads up to version {}. Upgrade Weir.",
         version, kFormatVersion);
  }
}

}  // namespace

bool HasProtobufMagic(std::string_view first_bytes) { return first_bytes.starts_with(kPrefix); }

ProgramFile ParseProtobuf(std::string_view bytes) {
  CheckPrefix(bytes);
  pb::ProgramFile message;
  if (bytes.size() > kMaxBytes ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !message.has_program()) {
    Fail("the file is truncated or damaged. Copy or save it again.");
  }
  return {.model = {.program = Decode(message.program())}, .weights = message.weights()};
}

std::string SerializeProtobuf(const Program& program, const std::string& weights) {
  pb::ProgramFile message;
  message.set_magic(std::string(kMagic));
  message.set_version(kFormatVersion);
  message.set_weights(weights);
  Encode(program, *message.mutable_program());
  if (message.ByteSizeLong() > kMaxBytes) {
    Fail("the program is over protobuf's limit of 2 GiB. Make its large constants persistables.");
  }
  return message.SerializeAsString();
}

}  // namespace weir
