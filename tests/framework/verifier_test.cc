#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

::testing::AssertionResult IsRefused(const std::string& ops,
                                     std::initializer_list<std::string_view> phrases) {
  return FailsWith([&] { ModelFromText("input x: f32[2]\n" + ops + "\noutput y"); }, phrases);
}

TEST(Verifier, ListsAllUnknownOpsAtOnce) {
  EXPECT_TRUE(IsRefused("a = sofmax(x); b = fft(a); y = reorder(b)",
                        {"sofmax", "Did you mean \"softmax\"", "fft", "reorder", "weir ops"}));
}

TEST(Verifier, ChecksOperandsAndAttributes) {
  EXPECT_TRUE(IsRefused("y = add(x)", {"add \"add_0\"", "input 1 (b) is missing"}));
  EXPECT_TRUE(IsRefused("y = relu(x, x)", {"2 inputs", "at most 1"}));
  EXPECT_TRUE(IsRefused("y, z = relu(x)", {"2 outputs"}));
  EXPECT_TRUE(IsRefused("y = concat(x, _, axis = 0)", {"input 1", "missing"}));
  EXPECT_TRUE(IsRefused("y = concat(x, x)", {"\"axis\" is missing"}));
  EXPECT_TRUE(IsRefused("y = softmax(x, dim = 0)", {"no attribute \"dim\"", "\"axis\""}));
  EXPECT_TRUE(IsRefused("y = softmax(x, axis = 0.5)", {"\"axis\"", "an integer"}));
  EXPECT_TRUE(IsRefused("y = relu(x, use_mkldnn = 1)", {"a boolean"}));
}

TEST(Verifier, ChecksThatEachVariableIsWrittenOnceAndFirst) {
  EXPECT_TRUE(IsRefused("y = relu(y)", {"read before it is written"}));
  EXPECT_TRUE(IsRefused("y = relu(x); y = neg(x)", {"written twice"}));
  EXPECT_TRUE(IsRefused("a = if(x) { b = neg(x); output b } else { output x }; y = neg(b)",
                        {"another block"}));
}

TEST(Verifier, ChecksBlocksAgainstTheirOwners) {
  EXPECT_TRUE(IsRefused("y = if(x) { output x, x } else { output x }", {"2 outputs", "0 and 1"}));
  EXPECT_TRUE(IsRefused("y = while(x, x) { input s; output s }", {"the next condition first"}));

  Program program;
  program.AddInput(0, {"x"});
  const int block = program.AddBlock(0);
  program.SetOutputs(block, {{"x"}});
  program.AppendOp(0, {.type = "if", .inputs = {"x"}, .outputs = {"y"}, .blocks = {block, block}});
  EXPECT_TRUE(FailsWith([&] { Verify(program); }, {"cannot own block 1"}));
}

TEST(Program, NamesOpsUniquelyAndChecksIndices) {
  Program program;
  program.AppendOp(0, {.type = "relu", .name = "relu_0"});
  const uint64_t revision = program.revision();
  EXPECT_EQ(program.InsertOp(0, 0, {.type = "relu"}).name, "relu_1");
  EXPECT_NE(program.revision(), revision);
  EXPECT_TRUE(FailsWith([&] { program.AppendOp(0, {.name = "relu_1"}); }, {"two ops are named"}));
  EXPECT_EQ(program.RemoveOp(0, 1).name, "relu_0");
  EXPECT_TRUE(FailsWith([&] { program.RemoveOp(0, 1); }, {"below 1"}));
  EXPECT_TRUE(FailsWith([&] { program.InsertOp(0, 2, {}); }, {"0 to 1"}));
  EXPECT_TRUE(FailsWith([&] { program.AppendOp(3, {}); }, {"no block 3"}));
}

}  // namespace
}  // namespace weir
