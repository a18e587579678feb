// version_1/profile.json is `weir profile --memory` of version_1/program/inference.weir.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "executor/profiler/diff.h"
#include "tests/released/files.h"
#include "tests/support/scratch_folder.h"
#include "weir/weir.h"

namespace weir {
namespace {

using nlohmann::json;
using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Pair;

constexpr char kFile[] = "version_1/profile.json";

std::string ProfileOfToday() {
  const Model model = Load(ReleasedPath("version_1/program/inference.weir"));
  const Executor executor(CPUPlace(), {.enable_profile = true, .profile_memory = true});
  executor.Run(model.program, model.scope,
               {{"x", Tensor::FromValues<float>({2, 2}, {1, 2, 3, -1})},
                {"limit", Tensor::Scalar<float>(100)}});
  Profile profile = executor.profile();
  profile.Diagnose();
  return profile.Json();
}

std::vector<std::string> KeysOf(const json& object) {
  std::vector<std::string> keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  return keys;
}

TEST(Version1Profile, ItsTimesAreRead) {
  const SavedProfile profile = ReadProfile(ReleasedPath(kFile));
  const json file = json::parse(ReleasedBytes(kFile));
  EXPECT_EQ(profile.run_ms, file.at("run_ms").get<double>());
  EXPECT_EQ(profile.median_ms, file.at("p50_ms").get<double>());
  EXPECT_THAT(profile.conditions, Contains(Pair("the shape of \"x\"", "[2,2]")));
  double total_ms = 0;
  for (const SavedProfile::Step& step : profile.steps) total_ms += step.avg_ms;
  for (const json& overhead : file.at("overheads")) total_ms += overhead.at("avg_ms").get<double>();
  EXPECT_NEAR(total_ms, profile.run_ms, 1e-3 * profile.run_ms);
}

TEST(Version1Profile, ItsOpsAreMatchedWithTodays) {
  const ScratchFolder folder;
  const SavedProfile before = ReadProfile(ReleasedPath(kFile));
  const SavedProfile after = ReadProfile(folder.Write("today.json", ProfileOfToday()));
  std::vector<std::string> in_both;
  for (const DiffRow& row : DiffProfiles(before, after)) {
    if (row.before.steps.empty() || row.after.steps.empty()) continue;
    in_both.insert(in_both.end(), row.sources.begin(), row.sources.end());
  }
  EXPECT_THAT(in_both, IsSupersetOf({"n7", "leaky_relu_0", "reduce_sum_0", "mul_0"}));
}

TEST(Version1Profile, NoKeyIsGone) {
  json before = json::parse(ReleasedBytes(kFile));
  // The command adds these.
  for (const char* key : {"model", "place", "opt_level", "inputs", "load_ms"}) before.erase(key);
  const json after = json::parse(ProfileOfToday());
  for (const char* path : {"", "/ops/0", "/op_types/0", "/overheads/0", "/preparation", "/limits",
                           "/memory", "/memory/timeline/0", "/memory/tensors/0"}) {
    const json::json_pointer pointer(path);
    EXPECT_THAT(KeysOf(after.at(pointer)), IsSupersetOf(KeysOf(before.at(pointer)))) << path;
  }
}

}  // namespace
}  // namespace weir
