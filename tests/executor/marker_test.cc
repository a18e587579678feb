// Markers, and the phases that they give a profile.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>

#include "tests/support/expect_error.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The ops' roles as numbers, with markers as "fB", "fE", "bB" and "bE", after they are inserted.
std::string Marked(const std::vector<int>& roles) {
  Program program;
  for (const int role : roles)
    program.AppendOp(0, {.type = "relu", .role = static_cast<OpRole>(role)});
  InsertPhaseMarkers(program);
  const Program once = program;
  InsertPhaseMarkers(program);
  EXPECT_EQ(program, once);

  std::string text;
  for (const Op& op : program.global_block().ops) {
    text += text.empty() ? "" : " ";
    text += op.type != "marker" ? std::to_string(static_cast<int>(op.role))
                                : op.attributes.at("marker_role").AsString().substr(0, 1) +
                                      op.attributes.at("marker_pos").AsString();
  }
  return text;
}

TEST(Markers, GoWhereTheRolesSay) {
  EXPECT_EQ(Marked({16, 0, 256, 257, 1, 2, 2}), "fB 16 0 256 fE bB 257 1 bE 2 2");
  EXPECT_EQ(Marked({0, 1, 1}), "fB 0 fE bB 1 1 bE");
  EXPECT_EQ(Marked({0, 4096, 0, 1, 4096, 0, 18, 1}), "fB 0 4096 0 fE bB 1 4096 0 bE 18 1");
  EXPECT_EQ(Marked({0, 8, 1, 4, 2}), "fB 0 fE 8 bB 1 4 bE 2");
  EXPECT_EQ(Marked({0, 0}), "fB 0 0 fE");
  EXPECT_EQ(Marked({}), "fB fE");
}

constexpr char kByHand[] = R"(
  input x: f32[4, 4]
  marker() @name(begin)
  a = matmul(x, x)
  unused = marker(marker_pos = "E") @name(end)
  b = neg(a)
  unused = marker(marker_role = "backward", marker_pos = "B")
  c = exp(b)
  y = tanh(c)
  marker(marker_role = "backward", marker_pos = "E")
  output y
)";

TEST(Markers, SurviveEveryPassAndKeepWorkOnItsSide) {
  const Model model = ModelFromText(kByHand);
  const Feeds feeds = RandomFeeds(model.program);
  EXPECT_THAT(
      WorkingTypes(Executor().Explain(model.program, model.scope, feeds)),
      ElementsAre("marker", "matmul", "marker", "neg", "marker", "fused_elementwise", "marker"));
  EXPECT_THAT(WorkingTypes(Executor().Explain(model.program, model.scope, feeds, {"x"})),
              ElementsAre("marker", "marker", "marker", "marker"));

  const Model layer = WithRandomWeights(
      "input x: f32[4, 4], w: f32[4, 4]; marker(); a = matmul(x, w); marker(marker_pos = \"E\");"
      "y = relu(a); output y");
  EXPECT_THAT(
      WorkingTypes(Executor().Explain(layer.program, layer.scope, RandomFeeds(layer.program))),
      ElementsAre("marker", "linear", "marker", "relu"));
}

TEST(Markers, NeverWriteTheirOutput) {
  const Model model = ModelFromText(kByHand);
  EXPECT_TRUE(FailsWith([&] { Executor().Run(model.program, model.scope, {}, {"unused"}); },
                        {"no variable \"unused\""}));
  const Model named =
      ModelFromText("input x: f32[]; x = marker(); x = marker(marker_pos = \"E\"); output x");
  EXPECT_THAT(
      FloatsOf(Executor().Run(named.program, named.scope, {{"x", Tensor::Scalar(3.0F)}})[0]),
      ElementsAre(3));
}

TEST(Markers, AreSavedAndKeptByHand) {
  const ScratchFolder folder;
  Model model = ModelFromText(kByHand);
  for (const char* name : {"m.weir", "m.weirpb"}) {
    Save(model, folder / name);
    EXPECT_EQ(Load(folder / name).program, model.program);
  }
  const Program before = model.program;
  InsertPhaseMarkers(model.program);
  EXPECT_EQ(model.program, before);
}

TEST(Markers, FaultsNameTheMarker) {
  const auto refuses = [](const std::string& ops, const char* phrase) {
    return FailsWith([&] { ModelFromText("input x; " + ops + "; output x"); },
                     {"marker \"m\"", phrase});
  };
  EXPECT_TRUE(
      refuses("marker(marker_role = \"optimize\") @name(m)", "marker_role is \"optimize\""));
  EXPECT_TRUE(refuses("marker(marker_pos = \"b\") @name(m)", "marker_pos is \"b\""));
  EXPECT_TRUE(refuses("marker(marker_pos = 1) @name(m)", "wrong kind"));
  EXPECT_TRUE(refuses("marker(position = \"B\") @name(m)", "no attribute \"position\""));
  EXPECT_TRUE(refuses("marker() @name(m)", "never ends"));
  EXPECT_TRUE(refuses("marker(marker_pos = \"E\") @name(m)", "has not begun"));
  EXPECT_TRUE(refuses("marker(); marker() @name(m)", "has begun already"));
  EXPECT_TRUE(refuses("marker(); marker(marker_role = \"backward\", marker_pos = \"E\") @name(m)",
                      "backward phase that has not begun"));
  EXPECT_TRUE(refuses("a, b = marker() @name(m)", "2 outputs"));
}

Profile ProfileOf(const Model& model, const std::vector<std::string>& fetches = {}) {
  const Executor executor(CPUPlace(), {.enable_profile = true, .profile_warmup = 0});
  for (int run = 0; run < 3; ++run) {
    executor.Run(model.program, model.scope, RandomFeeds(model.program), fetches);
  }
  return executor.profile();
}

std::vector<std::string> PhaseNames(const Profile& profile) {
  std::vector<std::string> names;
  for (const PhaseTiming& phase : profile.phases) names.push_back(phase.name);
  return names;
}

Model TrainingStep() {
  Model model = WithRandomWeights(R"(
    input x: f32[4, 4], w: f32[4, 4], target: f32[4, 4]
    y = matmul(x, w) @name(layer)
    output y
  )");
  const std::string loss = AppendLoss(model.program, Loss::kMeanSquaredError, "y", "target");
  const std::string gradient = AppendBackward(model, loss)[0].gradient;
  model.program.AppendOp(0, {"assign", {"w", gradient}, {}, {}, "update", {}, OpRole::kOptimize});
  model.program.SetOutputs(0, {{loss}});
  return model;
}

TEST(Phases, AProfiledTrainingProgramGetsThemByItself) {
  const Model model = TrainingStep();
  const Program before = model.program;
  const Profile profile = ProfileOf(model);
  EXPECT_EQ(model.program, before);
  EXPECT_THAT(PhaseNames(profile), ElementsAre("forward", "backward", "optimize"));

  std::map<std::string, double> ms_by_phase;
  int gradients_of_layer = 0;
  for (const OpTiming& op : profile.ops) {
    const OpRole role = op.step.role;
    const bool forward = role == OpRole::kForward || role == OpRole::kLoss;
    EXPECT_EQ(op.phase, forward ? "forward" : (role == OpRole::kOptimize ? "optimize" : "backward"))
        << op.step.name;
    ms_by_phase[op.phase] += op.avg_ms;
    gradients_of_layer += op.step.forward_op == "layer" && op.step.type == "matmul" ? 1 : 0;
  }
  EXPECT_EQ(gradients_of_layer, 1);
  // Within one stage, one clock reading ends a step and starts the next.
  EXPECT_NEAR(profile.phases[0].avg_ms, ms_by_phase["forward"], 1e-9);
  EXPECT_NEAR(profile.phases[1].avg_ms, ms_by_phase["backward"], 1e-9);
  EXPECT_GE(profile.phases[2].avg_ms + 1e-9, ms_by_phase["optimize"]);
  EXPECT_LE(profile.phases[0].avg_ms + profile.phases[1].avg_ms + profile.phases[2].avg_ms,
            profile.run_ms);
}

TEST(Phases, AppearInEveryReport) {
  const Profile profile = ProfileOf(TrainingStep());
  EXPECT_THAT(profile.Table(), HasSubstr("Gradient of"));
  EXPECT_THAT(profile.Table(), HasSubstr("% Run"));
  const nlohmann::json report = nlohmann::json::parse(profile.Json());
  EXPECT_EQ(report["phases"][1]["name"], "backward");
  EXPECT_EQ(report["phases"][1]["avg_ms"], profile.phases[1].avg_ms);
  EXPECT_EQ(report["ops"].back()["phase"], "optimize");
  EXPECT_EQ(report["ops"].back()["op_role"], 2);

  const nlohmann::json events = nlohmann::json::parse(profile.ChromeTrace())["traceEvents"];
  const auto lies_in = [](const nlohmann::json& inner, const nlohmann::json& outer) {
    const double start = inner["ts"].get<double>() - outer["ts"].get<double>();
    return start >= -1e-6 &&
           start + inner["dur"].get<double>() <= outer["dur"].get<double>() + 1e-6;
  };
  int steps = 0;
  for (const nlohmann::json& event : events) {
    if (!event.contains("args") || !event["args"].contains("phase")) continue;
    ++steps;
    EXPECT_TRUE(std::any_of(events.begin(), events.end(), [&](const nlohmann::json& span) {
      return span["name"] == event["args"]["phase"] && lies_in(event, span);
    })) << event;
  }
  EXPECT_EQ(steps, 3 * profile.ops.size());
}

TEST(Phases, FollowMarkersThatWereInsertedByHand) {
  const Profile profile = ProfileOf(ModelFromText(kByHand));
  EXPECT_THAT(PhaseNames(profile), ElementsAre("forward", "backward"));
  std::vector<std::string> phases;
  for (const OpTiming& op : profile.ops) phases.push_back(op.phase);
  EXPECT_THAT(phases,
              ElementsAre("forward", "forward", "forward", "", "backward", "backward", "backward"));
  EXPECT_TRUE(ProfileOf(ModelFromText("input x: f32[2]; y = neg(x); output y")).phases.empty());
}

}  // namespace
}  // namespace weir
