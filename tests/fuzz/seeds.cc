// A few inputs for each target, which between them use each part of its formats. `./dev fuzz` adds
// the models of the other tests.

#include <fmt/format.h>

#include "framework/formats/npy.h"
#include "framework/formats/protobuf_format.h"
#include "framework/formats/safetensors.h"
#include "tests/framework/formats/numpy_archives.h"
#include "tests/framework/formats/samples.h"
#include "tests/fuzz/targets.h"
#include "tests/operators/import/onnx_maker.h"
#include "tests/operators/import/paddle_maker.h"
#include "tests/support/fuzz_seeds.h"

namespace weir::fuzz {
namespace {

using onnx_test::GraphMaker;
using onnx_test::Ints;
using onnx_test::Longs;
using paddle_test::Counting;

std::string WithWeights(const std::string& model, std::string_view weights) {
  return fmt::format("{}{}{}", model, kWeightsMark, weights);
}

std::string Npy(std::string_view descr, std::string_view order, std::string_view shape) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", descr, order, shape);
  return std::string("\x93NUMPY\1") + '\0' + LittleEndianBytes<uint16_t>(header.size()) + header +
         std::string(BytesOf(Counting({12})));
}

std::string Safetensors(const NamedTensors& tensors, const SafetensorsMetadata& metadata = {}) {
  std::string bytes;
  SerializeSafetensors(tensors, [&](std::string_view piece) { bytes += piece; }, metadata);
  return bytes;
}

constexpr char kLayers[] = R"(weir 1
weights "weights"
metadata "note" = "a\tb\x80"
input x: f32[batch, 2, 6, 6], filter: f32[4, 2, 3, 3], table: f32[5, 4]
parameter w: f32[4, 2]
persistable rows: i64[3] = {4, 0, -1}
c = conv(x, filter, pads = [1, 1, 1, 1], strides = [2, 2]) @name(first) @source(Conv, "n 1")
r = leaky_relu(c, alpha = 0.25)
t = transpose(r, perm = [0, 2, 3, 1])
p = matmul(t, w)
y = softmax(p, axis = -1)
picked = gather(table, rows, axis = 0)
output y, picked
)";

constexpr char kControl[] = R"(weir 1
input x: i32[2], limit: i64[]
go = constant(value = bool[] {true})
y = while(go, x) {
  input so_far
  length = size(so_far)
  again = less(length, limit)
  item = if(again) {
    three = constant(value = i32[] {3})
    part = div(so_far, three)
    output part
  } else {
    output x
  }
  longer = concat(so_far, item, axis = 0)
  output again, longer
}
output y
)";

std::string OnnxLayers() {
  onnx::TensorProto bias = onnx_test::ProtoOf(Counting({2}), "b");
  bias.clear_raw_data();
  bias.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair{"location", "weights"}, {"offset", "4"}}) {
    auto& entry = *bias.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  GraphMaker g;
  g.Input("x", {DType::kF32, {"batch", 1, 5, 5}}).Initializer("w", Counting({2, 1, 3, 3}));
  g.Initializer(bias).Initializer("sizes", Longs({2}, {0, -1}));
  g.Node("Conv", {"x", "w", "b"}, {"c"}, {{"pads", Ints{1, 1, 1, 1}}});
  g.Node("MaxPool", {"c"}, {"p"}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
  g.Node("Reshape", {"p", "sizes"}, {"flat"}).Node("Softmax", {"flat"}, {"y"}).Output("y");
  return WithWeights(g.Bytes(), BytesOf(Counting({3})));
}

std::string OnnxLoopInFunction() {
  GraphMaker body;
  body.Input("i", {DType::kI64, {}}).Input("go", {DType::kBool, {}}).Input("state");
  body.Node("Add", {"state", "a"}, {"next"}).Node("Neg", {"next"}, {"item"});
  body.Output("go").Output("next").Output("item");
  GraphMaker inner;
  inner.Node("Constant", {}, {"count"}, {{"value", Longs({}, {3})}});
  inner.Node("Loop", {"count", "", "a"}, {"last", "all"}, {{"body", body.graph()}});

  GraphMaker g;
  g.Input("x", {DType::kF32, {2}}).Node("Repeat", {"x"}, {"y"}).InDomain("local").Output("y");
  onnx::ModelProto model = g.Proto();
  onnx::FunctionProto& function = *model.add_functions();
  function.set_name("Repeat");
  function.set_domain("local");
  function.add_input("a");
  function.add_output("all");
  *function.mutable_node() = inner.graph().node();
  *function.mutable_opset_import() = model.opset_import();
  return model.SerializeAsString();
}

std::string LegacyPaddle() {
  paddle_test::LegacyMaker maker;
  maker.Input("x", {DType::kF32, {2, 3}}).Stored("w", Counting({3, 2}));
  maker.Declare("p", {DType::kF32, {2, 2}}).Declare("y", {DType::kF32, {2, 2}});
  maker.Op("matmul_v2", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"p"}}},
           {{"trans_x", false}, {"trans_y", false}});
  maker.Op("transpose2", {{"X", {"p"}}}, {{"Out", {"y"}}}, {{"axis", Ints{1, 0}}}).Output("y");
  return WithWeights(maker.Bytes(), maker.Parameters());
}

std::string JsonPaddle() {
  paddle_test::JsonMaker maker;
  const int x = maker.Input("x", {DType::kF32, {2, 3}});
  const int condition = maker.Input("c", {DType::kBool, {1}});
  const int sum = maker.Op("1.add", {x, maker.Stored("w", Counting({3}))});
  maker.Begin();
  const std::string taken = maker.End({maker.Op("1.reshape", {sum, maker.List({3, -1})})});
  maker.Begin();
  const std::string other = maker.End({x});
  maker.Output("y", maker.Op("1.if", {condition}, {}, {{DType::kF32, {3, 2}}}, {taken, other}));
  return WithWeights(maker.Bytes(), maker.Parameters());
}

}  // namespace

Strings ArraySeeds() {
  onnx::TensorProto typed;
  typed.set_data_type(onnx::TensorProto::INT8);
  typed.add_dims(1);
  typed.add_int32_data(-3);
  return {Npy("<f4", "False", "(3, 4)"),
          Npy(">i2", "True", "(2, 3, 4)"),
          Npy("|b1", "False", "()"),
          FromHex(kStoredHex),
          FromHex(kDeflatedHex),
          FromHex(kZip64Hex),
          onnx_test::ProtoOf(Counting({2, 3}), "x").SerializeAsString(),
          typed.SerializeAsString()};
}

Strings WeightsSeeds() {
  return {Safetensors({{"a", Counting({2, 3})}, {"\xFF", Tensor(DType::kBool, {0, 2})}}),
          Safetensors({{"w", Counting({2})}}, {{"format", "weir-checkpoint"},
                                               {"version", "1"},
                                               {"checksum", ""},
                                               {"step", "7"},
                                               {"epoch_loss", "0.5"},
                                               {"epoch_examples", "64"},
                                               {"run: seed", "0"}})};
}

Strings TuningSeeds() {
  return {R"json({"format": "weir-tuning", "version": 1, "machine": {"threads": "2"}, "choices": [
      {"problem": "relu(f32[9])", "kernel": "onednn", "ms": 0.5, "automatic_ms": 1}]})json"};
}

Strings WeirSeeds() {
  const std::string weights = Safetensors({{"w", Counting({4, 2})}});
  const std::string_view control = kControl;
  return {WithWeights(kLayers, weights), kControl,
          SerializeProtobuf(LoadFromBytes(std::as_bytes(std::span(control))).program, "")};
}

Strings OnnxSeeds() { return {OnnxLayers(), OnnxLoopInFunction()}; }

Strings PaddleSeeds() { return {LegacyPaddle(), JsonPaddle()}; }

}  // namespace weir::fuzz
