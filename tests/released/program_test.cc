#include <gmock/gmock.h>

#include <set>

#include "framework/tensor_values.h"
#include "tests/released/files.h"
#include "tests/released/plane_fit.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"
#include "weir/weir.h"

namespace weir {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::Pointwise;
using ::testing::UnorderedElementsAre;

// The parameter is the extension.
class Version1Program : public ::testing::TestWithParam<std::string> {
 protected:
  static std::string Name(const std::string& stem) {
    return "version_1/program/" + stem + "." + GetParam();
  }
};

INSTANTIATE_TEST_SUITE_P(Both, Version1Program, ::testing::Values("weir", "weirpb"),
                         [](const auto& test) { return test.param; });

TEST_P(Version1Program, KeepsItsDeclarations) {
  const Program program = Load(ReleasedPath(Name("inference"))).program;
  EXPECT_THAT(program.metadata(), ElementsAre(Pair("purpose", "größer \"als\"")));
  EXPECT_THAT(program.inputs(), ElementsAre(Variable{"x", {DType::kF32, {"batch", 2}}},
                                            Variable{"limit", {DType::kF32, {}}}));
  EXPECT_THAT(program.persistables(), ElementsAre(Persistable{"w", {DType::kF32, {3, 2}}},
                                                  Persistable{"b", {DType::kF32, {3}}},
                                                  Persistable{"factor", {DType::kF32, {}}, false}));
  EXPECT_EQ(program.blocks().size(), 4U);
  const Op product = {.type = "matmul",
                      .inputs = {"x", "w"},
                      .outputs = {"onnx::h"},
                      .attributes = {{"transpose_b", true}, {"use_mkldnn", false}},
                      .name = "/dense/MatMul",
                      .sources = {{"n7", "Gemm"}}};
  EXPECT_TRUE(program.global_block().ops.at(0) == product);
}

TEST_P(Version1Program, ComputesWhatItDid) {
  const Model model = Load(ReleasedPath(Name("inference")));
  const auto run = [&](float limit) {
    return Executor().Run(model.program, model.scope,
                          {{"x", Tensor::FromValues<float>({2, 2}, {1, 2, 3, -1})},
                           {"limit", Tensor::Scalar<float>(limit)}});
  };
  // x @ transpose(w) + b is {{6, -4, 2}, {2, 12, -8}}. The activation quarters what is negative.
  const std::vector<Tensor> outputs = run(100);
  ASSERT_EQ(outputs.size(), 2U);
  EXPECT_EQ(ToString(outputs[0]), "i32[4, 2]");
  EXPECT_THAT(ValuesAs<int64_t>(outputs[0]), ElementsAre(6, 2, -1, 12, 2, -2, 7, 9));
  // Their sum is tripled until it reaches the limit, or negated if it has already.
  EXPECT_THAT(ValuesAs<double>(outputs[1]), ElementsAre(19 * 3 * 3));
  EXPECT_THAT(ValuesAs<double>(run(10).at(1)), ElementsAre(-19));
}

TEST_P(Version1Program, AStepKeepsItsRolesAndMarkers) {
  const Program program = Load(ReleasedPath(Name("step"))).program;
  std::set<OpRole> roles;
  std::vector<std::string> markers;
  for (const Op& op : program.global_block().ops) {
    roles.insert(op.role);
    if (op.type != "marker") continue;
    markers.push_back(op.attributes.at("marker_role").AsString() + " " +
                      op.attributes.at("marker_pos").AsString());
  }
  using enum OpRole;
  EXPECT_THAT(roles,
              UnorderedElementsAre(kForward, kLoss, kLossBackward, kBackward, kLrSched, kOptimize));
  EXPECT_THAT(markers, ElementsAre("forward B", "forward E", "backward B", "backward E"));
}

TEST_P(Version1Program, AStepTrains) {
  const Model model = Load(ReleasedPath(Name("step")));
  const Executor executor;
  PlaneFit expected;
  for (int64_t first = 0; first < PlaneFit::kExamples; first += PlaneFit::kBatch) {
    const Feeds feeds = {{"x", PlaneFit::Inputs(first, PlaneFit::kBatch)},
                         {"labels", PlaneFit::Targets(first, PlaneFit::kBatch)},
                         {"batch_share", Tensor::Scalar<float>(1)}};
    const Tensor loss = executor.Run(model.program, model.scope, feeds).at(0);
    EXPECT_NEAR(ValuesAs<double>(loss).at(0), expected.Step(), 1e-5);
  }
  EXPECT_THAT(ValuesAs<double>(model.scope.Get("w")), Pointwise(DoubleNear(1e-5), expected.w()));
  EXPECT_THAT(ValuesAs<double>(model.scope.Get("b")), Pointwise(DoubleNear(1e-5), expected.b()));
}

TEST_P(Version1Program, IsRefusedIfMarkedAsLater) {
  std::string bytes = ReleasedBytes(Name("inference"));
  if (GetParam() == "weir") {
    ASSERT_TRUE(bytes.starts_with("weir 1\n"));
    bytes.replace(0, 6, "weir 99");
  } else {
    ASSERT_TRUE(bytes.starts_with("\x0a\x04WEIR\x15\x01"));
    bytes[7] = 99;
  }
  const ScratchFolder folder;
  const std::string name = "later." + GetParam();
  EXPECT_TRUE(FailsWith([&] { Load(folder.Write(name, bytes)); }, {name, "version 99"}));
}

}  // namespace
}  // namespace weir
