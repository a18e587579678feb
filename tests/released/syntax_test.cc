// version_1/syntax uses what no built-in op does, such as lists of floats and of strings, so it is
// read without the verifier. Its protobuf is protoc's, and its weights the Python package's.

#include <gmock/gmock.h>

#include "framework/formats/model_files.h"
#include "framework/formats/text_format.h"
#include "framework/tensor_values.h"
#include "tests/framework/formats/samples.h"
#include "tests/released/files.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

Program ExpectedProgram() {
  Program program;
  program.SetMetadata("author", "Ada");
  program.AddInput(0, {"x", {DType::kF32, {"batch", Dim(), 2}}});
  program.AddInput(0, {"c", TensorType(DType::kBool)});
  program.AddPersistable({"w", {DType::kF32, {2, 2}}});
  program.AddPersistable({"n", {DType::kI64, {}}, false});
  program.AppendOp(0, {.type = "all",
                       .inputs = {"x", "", "w"},
                       .outputs = {"a", "b\xff"},
                       .attributes = {{"b", true},
                                      {"i", -3},
                                      {"f", 0.5},
                                      {"s", "same"},
                                      {"is", Attribute::Ints{1, -1}},
                                      {"fs", Attribute::Floats{1, 2.5}},
                                      {"ss", Attribute::Strings{"p", "q"}},
                                      {"t", Tensor::FromValues<int16_t>({2}, {1, -2})}},
                       .name = "first",
                       .role = OpRole::kBackward,
                       .sources = {{"n7", "Gemm"}}});
  const int else_block = program.AddBlock(0);
  const int then_block = program.AddBlock(0);
  program.AppendOp(then_block, {.type = "relu", .inputs = {"a"}, .outputs = {"r"}});
  program.SetOutputs(then_block, {{"r"}});
  program.SetOutputs(else_block, {{"x"}});
  program.AppendOp(
      0, {.type = "if", .inputs = {"c"}, .outputs = {"y"}, .blocks = {then_block, else_block}});
  program.SetOutputs(0, {{"y"}});
  return program;
}

TEST(Version1Syntax, EveryKindOfAttributeAndTypeIsRead) {
  for (const char* name : {"version_1/syntax/m.weir", "version_1/syntax/m.weirpb"}) {
    const std::string bytes = ReleasedBytes(name);
    const Model model = ReadWeirModel(bytes, ReleasedBytes("version_1/syntax/m.safetensors"),
                                      DetectWeirFormat(bytes).value(), AcceptAnyProgram);
    EXPECT_TRUE(model.program == ExpectedProgram()) << PrintText(model.program, "");
    EXPECT_THAT(model.scope.LocalNames(), ElementsAre("n", "w"));
    EXPECT_THAT(ValuesAs<double>(model.scope.Get("w")), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(ValuesAs<int64_t>(model.scope.Get("n")), ElementsAre(-3));
  }
}

}  // namespace
}  // namespace weir
