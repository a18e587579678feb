#include "tests/operators/import/paddle_maker.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "framework/formats/bytes.h"
#include "framework/tensor_values.h"
#include "tests/support/fuzz_seeds.h"

namespace weir::paddle_test {
namespace {

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  return bytes + static_cast<char>(value);
}

std::string Field(uint64_t number, int64_t value) { return Varint(number * 8) + Varint(value); }

std::string Field(uint64_t number, const std::string& bytes) {
  return Varint(number * 8 + 2) + Varint(bytes.size()) + bytes;
}

std::string FloatField(uint64_t number, double value) {
  return Varint(number * 8 + 5) + LittleEndianBytes(static_cast<float>(value));
}

Ints SizesOf(const TensorType& type) {
  Ints sizes;
  for (const Dim& dim : type.dims.value_or(Dims{})) sizes.push_back(dim.value());
  return sizes;
}

std::string TensorDesc(DType dtype, const Ints& sizes) {
  const std::map<DType, int> codes = {
      {DType::kBool, 0}, {DType::kI32, 2}, {DType::kI64, 3}, {DType::kF32, 5}};
  std::string bytes = Field(1, codes.at(dtype));
  for (const int64_t size : sizes) bytes += Field(2, size);
  return bytes;
}

std::string LegacyValue(const Setting& setting) {
  if (const auto* value = std::get_if<bool>(&setting))
    return Field(2, 6) + Field(10, *value ? 1 : 0);
  if (const auto* value = std::get_if<int>(&setting))
    return Field(2, int64_t{0}) + Field(3, *value);
  if (const auto* value = std::get_if<double>(&setting)) return Field(2, 1) + FloatField(4, *value);
  if (const auto* value = std::get_if<std::string>(&setting)) return Field(2, 2) + Field(5, *value);
  if (const auto* value = std::get_if<SubBlock>(&setting))
    return Field(2, 8) + Field(12, value->index);
  if (const auto* values = std::get_if<Ints>(&setting)) {
    std::string bytes = Field(2, 3);
    for (const int64_t value : *values) bytes += Field(6, value);
    return bytes;
  }
  std::string bytes = Field(2, 4);
  for (const double value : std::get<Reals>(setting)) bytes += FloatField(7, value);
  return bytes;
}

std::string SlotFields(uint64_t number, const Slots& slots) {
  std::string bytes;
  for (const auto& [slot, names] : slots) {
    std::string message = Field(1, slot);
    for (const std::string& name : names) message += Field(2, name);
    bytes += Field(number, message);
  }
  return bytes;
}

std::string Array(const Names& items) { return fmt::format("[{}]", fmt::join(items, ",")); }

std::string Tagged(const std::string& tag, const std::string& payload) {
  return fmt::format(R"({{"#":"{}","D":{}}})", tag, payload);
}

std::string JsonValue(const Setting& setting) {
  if (const auto* value = std::get_if<bool>(&setting))
    return Tagged("0.a_bool", *value ? "true" : "false");
  if (const auto* value = std::get_if<int>(&setting))
    return Tagged("0.a_i32", std::to_string(*value));
  if (const auto* value = std::get_if<std::string>(&setting))
    return Tagged("0.a_str", '"' + *value + '"');
  if (const auto* value = std::get_if<double>(&setting)) {
    if (std::isinf(*value))
      return fmt::format(R"({{"#":"0.a_f64","VD":"{}INF"}})", *value < 0 ? "-" : "");
    return Tagged("0.a_f64", fmt::format("{:.9f}", *value));
  }
  Names items;
  if (const auto* values = std::get_if<Ints>(&setting)) {
    for (const int64_t value : *values) items.push_back(Tagged("0.a_i64", std::to_string(value)));
  } else {
    for (const double value : std::get<Reals>(setting)) items.push_back(JsonValue(value));
  }
  return Tagged("0.a_array", Array(items));
}

std::string JsonType(const TensorType& type) {
  if (type == kArray) return Tagged("1.t_dense_tensor_array", R"([{"#":"0.t_f32"},[],"NCHW"])");
  return Tagged("0.t_dtensor", fmt::format(R"([{{"#":"0.t_{}"}},[{}],"NCHW",[],0])",
                                           ToString(type.dtype), fmt::join(SizesOf(type), ",")));
}

std::string Region(const Names& arguments, const Names& ops) {
  return fmt::format(R"({{"#":"region_0","blocks":[{{"#":"block_0","args":{},"ops":[{}]}}]}})",
                     Array(arguments), fmt::join(ops, ",\n"));
}

bool Matches(const Tensor& actual, const Tensor& expected) {
  return TypeOf(actual) == TypeOf(expected) &&
         std::ranges::equal(ValuesAs<double>(actual), ValuesAs<double>(expected),
                            [](double a, double b) { return a == b || std::abs(a - b) <= 1e-5; });
}

}  // namespace

Tensor F32(const Shape& shape, const Reals& values) { return TensorOf(DType::kF32, shape, values); }
Tensor I64(const Shape& shape, const Reals& values) { return TensorOf(DType::kI64, shape, values); }
Tensor I32(const Shape& shape, const Reals& values) { return TensorOf(DType::kI32, shape, values); }
Tensor Bools(const Shape& shape, const Reals& values) {
  return TensorOf(DType::kBool, shape, values);
}

Tensor Counting(const Shape& shape) {
  Reals values(shape.element_count());
  std::iota(values.begin(), values.end(), 0);
  return F32(shape, values);
}

TensorType TypeOf(const Tensor& tensor) { return TensorType::Of(tensor.dtype(), tensor.shape()); }

std::string RecordHeader(DType dtype, const Ints& sizes) {
  const std::string type = TensorDesc(dtype, sizes);
  return std::string(16, '\0') + LittleEndianBytes(static_cast<int32_t>(type.size())) + type;
}

std::string Record(const Tensor& tensor) {
  return RecordHeader(tensor.dtype(), SizesOf(TypeOf(tensor))) + std::string(BytesOf(tensor));
}

std::string Maker::Parameters() const {
  std::string bytes;
  for (const auto& [name, tensor] : stored_) bytes += Record(tensor);
  return bytes;
}

Model Maker::Load() const {
  const std::string program = Bytes();
  const std::string parameters = Parameters();
  KeepAsSeed("paddle", program, parameters);
  return LoadFromBytes(std::as_bytes(std::span(program)), std::as_bytes(std::span(parameters)));
}

void LegacyMaker::AddVariable(const std::string& name, const TensorType& type,
                              const std::string& flags) {
  const std::string dense = Field(1, 7) + Field(3, Field(1, TensorDesc(type.dtype, SizesOf(type))));
  blocks_[open_.back()] += Field(3, Field(1, name) + Field(2, dense) + flags);
}

LegacyMaker& LegacyMaker::Declare(const std::string& name, const TensorType& type) {
  AddVariable(name, type, "");
  return *this;
}

LegacyMaker& LegacyMaker::Input(const std::string& name, const TensorType& type, bool is_checked) {
  AddVariable(name, type, Field(4, is_checked ? 1 : 0));
  return Op("feed", {{"X", {"feed"}}}, {{"Out", {name}}}, {{"col", inputs_++}});
}

LegacyMaker& LegacyMaker::Stored(const std::string& name, const Tensor& value) {
  AddVariable(name, TypeOf(value), Field(3, 1));
  stored_[name] = value;
  return *this;
}

LegacyMaker& LegacyMaker::Op(const std::string& type, const Slots& inputs, const Slots& outputs,
                             const Settings& settings) {
  std::string op = SlotFields(1, inputs) + SlotFields(2, outputs) + Field(3, type);
  for (const auto& [name, value] : settings) op += Field(4, Field(1, name) + LegacyValue(value));
  blocks_[open_.back()] += Field(4, op);
  return *this;
}

LegacyMaker& LegacyMaker::Output(const std::string& name, int column) {
  return Op("fetch", {{"X", {name}}}, {{"Out", {"fetch"}}}, {{"col", column}});
}

LegacyMaker& LegacyMaker::Begin() {
  blocks_.push_back(Field(1, std::ssize(blocks_)) + Field(2, open_.back()));
  open_.push_back(static_cast<int>(blocks_.size()) - 1);
  return *this;
}

SubBlock LegacyMaker::End() {
  const SubBlock block = {open_.back()};
  open_.pop_back();
  return block;
}

std::string LegacyMaker::Bytes() const {
  const auto holder = [](const std::string& name, int kind) {
    return Field(3, Field(1, name) + Field(2, Field(1, kind)) + Field(3, 1));
  };
  std::string bytes = Field(1, Field(1, int64_t{0}) + Field(2, -1) + holder("feed", 9) +
                                   holder("fetch", 10) + blocks_[0]);
  for (size_t i = 1; i < blocks_.size(); ++i) bytes += Field(1, blocks_[i]);
  return bytes + Field(4, Field(1, 2'004'002));
}

int JsonMaker::Input(const std::string& name, const TensorType& type) {
  return Op("1.data", {}, {{"name", name}}, {type});
}

int JsonMaker::Stored(const std::string& name, const Tensor& value) {
  stored_[name] = value;
  return Parameter(name, TypeOf(value), true);
}

int JsonMaker::Unsaved(const std::string& name, const TensorType& type) {
  return Parameter(name, type, false);
}

int JsonMaker::Parameter(const std::string& name, const TensorType& type, bool is_persistable) {
  open_.back().ops.push_back(
      fmt::format(R"({{"#":"p","A":[0,1,1,"{}"],"O":{{"%":{},"TT":{}}},"OA":[{:d},0,1]}})", name,
                  next_value_, JsonType(type), is_persistable));
  return next_value_++;
}

int JsonMaker::Full(double value, const std::string& dtype) {
  return Op("1.full", {}, {{"shape", Ints{1}}, {"value", value}, {"dtype", dtype}});
}

int JsonMaker::List(const Ints& values) {
  return Op("1.full_int_array", {}, {{"value", values}, {"dtype", "int64"}},
            {{DType::kI64, {std::ssize(values)}}});
}

void JsonMaker::Append(const std::string& tag, const Ids& operands, const Settings& settings,
                       const Names& types, const Names& regions) {
  Names attributes;
  for (const auto& [name, value] : settings) {
    attributes.push_back(fmt::format(R"({{"AT":{},"N":"{}"}})", JsonValue(value), name));
  }
  Names inputs;
  for (const int id : operands) inputs.push_back(fmt::format(R"({{"%":{}}})", id));
  Names outputs;
  for (const std::string& type : types) {
    outputs.push_back(fmt::format(R"({{"%":{},"TT":{}}})", next_value_++, type));
  }
  open_.back().ops.push_back(fmt::format(R"({{"#":"{}","A":{},"I":{},"O":{},"regions":{}}})", tag,
                                         Array(attributes), Array(inputs), Array(outputs),
                                         Array(regions)));
}

int JsonMaker::Op(const std::string& tag, const Ids& operands, const Settings& settings,
                  const std::vector<TensorType>& results, const Names& regions) {
  Names types;
  for (const TensorType& type : results) types.push_back(JsonType(type));
  const int first = next_value_;
  Append(tag, operands, settings, types, regions);
  return first;
}

int JsonMaker::ListOp(const std::string& tag, const Ids& operands, const Settings& settings,
                      const std::vector<TensorType>& parts) {
  Names types;
  for (const TensorType& type : parts) types.push_back(JsonType(type));
  Append(tag, operands, settings, {Tagged("0.t_vec", Array(types))}, {});
  return Op("0.split", {next_value_ - 1}, {}, parts);
}

void JsonMaker::Output(const std::string& name, int value, int column) {
  Op("1.fetch", {value}, {{"name", name}, {"col", column}});
}

JsonMaker::Ids JsonMaker::Begin(const std::vector<TensorType>& arguments) {
  Ids ids;
  open_.emplace_back();
  for (const TensorType& type : arguments) {
    ids.push_back(next_argument_--);
    open_.back().arguments.push_back(
        fmt::format(R"({{"#":{},"TT":{}}})", ids.back(), JsonType(type)));
  }
  return ids;
}

std::string JsonMaker::End(const Ids& results) {
  Op("2.yield", results, {}, {});
  std::string region = Region(open_.back().arguments, open_.back().ops);
  open_.pop_back();
  return region;
}

std::string JsonMaker::Bytes() const {
  return fmt::format(
      R"({{"base_code":{{"magic":"pir","trainable":true,"version":1}},"program":{{"regions":[{}]}}}})",
      Region({}, open_[0].ops));
}

::testing::AssertionResult Gives(const Model& model, const Feeds& feeds, const Tensors& expected) {
  for (const int level : {0, 1}) {
    const Executor executor(CPUPlace(), {.threads = 1, .opt_level = level});
    const Tensors outputs = executor.Run(model.program, model.scope, feeds);
    if (outputs.size() != expected.size())
      return ::testing::AssertionFailure() << outputs.size() << " outputs";
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (Matches(outputs[i], expected[i])) continue;
      return ::testing::AssertionFailure()
             << fmt::format("output {} at level {} is {} {}", i, level, ToString(outputs[i]),
                            ValuesAs<double>(outputs[i]));
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace weir::paddle_test
