#include <gmock/gmock.h>

#include <map>

#include "framework/kernel_source.h"
#include "tests/support/expect_error.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kDense[] = R"(
  input x: f32[2, 8], w: f32[8, 4]
  product = matmul(x, w) @name(mm)
  y = relu(product) @name(act)
  output y)";

// The state grows by one element for each iteration.
constexpr char kGrowing[] = R"(
  input x: f32[1], count: f32[]
  zero = constant(value = f32[] {0})
  one = constant(value = f32[] {1})
  go = less(zero, count)
  steps, y = while(go, zero, x) @name(grow) {
    input i, state
    longer = concat(state, x, axis = 0)
    next = add(i, one)
    again = less(next, count)
    output again, next, longer
  }
  output y)";

class Generation : public ::testing::Test {
 protected:
  CompiledProject Generate(const std::string& text, const CompileOptions& options = {},
                           const std::string& folder = "project") const {
    const Model model = WithRandomWeights(text);
    Feeds example = RandomFeeds(model.program);
    for (const auto& fixed : options.fixed_inputs) example.erase(fixed.first);
    return Compile(model.program, model.scope, {example}, scratch_ / folder, options);
  }

  std::map<std::string, std::string> Contents(const std::string& folder = "project") const {
    std::map<std::string, std::string> files;
    for (const auto& item : fs::recursive_directory_iterator(scratch_ / folder)) {
      if (item.is_directory()) continue;
      files[item.path().lexically_relative(scratch_ / folder)] = scratch_.Read(item.path());
    }
    return files;
  }

  std::string Steps() const { return scratch_.Read("project/src/steps.cc"); }

  ScratchFolder scratch_;
};

TEST_F(Generation, GivesTheSameBytesInAnyFolder) {
  Generate(kDense);
  Generate(kDense, {}, "another/place");
  EXPECT_EQ(Contents(), Contents("another/place"));
}

TEST_F(Generation, CommentsEachStepWithItsSourceOps) {
  Generate(kDense);
  EXPECT_THAT(Steps(), AllOf(HasSubstr(R"(from "mm", "act")"), HasSubstr("step(0, {input[0]")));
}

TEST_F(Generation, CopiesOnlyTheKernelsThatItUses) {
  const CompiledProject project = Generate(kDense, {.executor = {.use_mkldnn = false}});
  EXPECT_THAT(project.files, Contains("weir/operators/cpu/kernels/matmul.cc"));
  EXPECT_THAT(project.files, Not(Contains("weir/operators/cpu/kernels/winograd.cc")));
  EXPECT_THAT(project.dependencies, ElementsAre("Highway's headers"));
  for (const auto& [path, text] : Contents()) {
    for (const char* library : {"<fmt/", "<google/", "<gflags/", "<onnx/", "<oneapi/"}) {
      EXPECT_EQ(text.find(library), std::string::npos) << path;
    }
  }
}

TEST_F(Generation, HonoursTheSwitchAndOverrides) {
  if (!HasOneDnn()) GTEST_SKIP() << "this build has no oneDNN";
  EXPECT_THAT(Generate(kDense, {.executor = {.use_mkldnn = true}}).dependencies,
              Contains("oneDNN 3"));
  const ExecutorOptions pinned{.use_mkldnn = true, .overrides = {{"*", "cpu"}}};
  EXPECT_THAT(Generate(kDense, {.executor = pinned}).dependencies, Not(Contains("oneDNN 3")));
  EXPECT_FALSE(fs::exists(scratch_ / "project/weir/operators/onednn"));
}

TEST_F(Generation, WritesProbesOnlyOnRequest) {
  EXPECT_THAT(Generate(kDense).files, Not(Contains(HasSubstr("probe"))));
  EXPECT_THAT(Steps(), Not(HasSubstr("probe")));
  Generate(kDense, {.executor = {.enable_profile = true}});
  EXPECT_THAT(Steps(), AllOf(HasSubstr("probe.ReadClock();"), HasSubstr("\"op_name_000_")));
}

TEST_F(Generation, TurnsAChainIntoALoop) {
  Generate("input a: f32[9], b: f32[9]; s = sub(a, b); y = mul(s, a); output y");
  EXPECT_THAT(scratch_.Read("project/src/loops.cc"),
              AllOf(HasSubstr("for (int64_t i"), HasSubstr("kSub"), HasSubstr("kMul")));
}

TEST_F(Generation, RefusesASizeThatDependsOnDataByOpName) {
  constexpr char kModel[] = R"(
    input x: f32[6], sizes: f32[2]
    whole = cast(sizes, to = "i64")
    y = reshape(x, whole) @name(fold)
    output y)";
  EXPECT_TRUE(FailsWith([&] { Generate(kModel); }, {"\"fold\"", "cannot be compiled"}));
  EXPECT_TRUE(FailsWith([&] { Generate(kGrowing); }, {"\"grow\"", "f32[1] into f32[2]"}));
  EXPECT_FALSE(fs::exists(scratch_ / "project"));
}

TEST_F(Generation, UnrollsAGrowingLoopWhoseCountIsFixed) {
  EXPECT_THAT(Generate(kGrowing, {.fixed_inputs = {{"count", Tensor::Scalar(3.0F)}}}).notices,
              ElementsAre(HasSubstr("written out 3 times")));
  EXPECT_THAT(scratch_.Read("project/include/model.h"), HasSubstr("\"y\": f32[4]"));
}

// The branch does not fit the first iteration's shape, but that iteration does not take it.
TEST_F(Generation, KeepsNoNoticeAboutCodeThatItDiscards) {
  constexpr char kModel[] = R"(
    input x: f32[1]
    one = constant(value = f32[] {1})
    three = constant(value = f32[] {3})
    pair = constant(value = i64[1] {2})
    go = less(one, three)
    steps, y = while(go, one, x) {
      input i, state
      is_second = less(one, i)
      kept = if(is_second) { both = reshape(state, pair); output both } else { output state }
      longer = concat(kept, x, axis = 0)
      next = add(i, one)
      again = less(next, three)
      output again, next, longer
    }
    output y)";
  EXPECT_THAT(Generate(kModel).notices, Not(Contains(HasSubstr("fails"))));
}

TEST_F(Generation, RefusesNamesThatCannotStartAnIdentifier) {
  for (const char* name : {"", "9lives", "a b", "Net", "a;b", "../up", "math", "timer"}) {
    EXPECT_TRUE(FailsWith([&] { Generate(kDense, {.name = name}); }, {"the name", "Use"}));
  }
}

TEST_F(Generation, LeavesAFolderWithOtherFilesAlone) {
  fs::create_directory(scratch_ / "project");
  scratch_.Write("project/README.md", "mine");
  EXPECT_TRUE(FailsWith([&] { Generate(kDense); }, {"README.md", "did not write"}));
  EXPECT_EQ(Contents(), (std::map<std::string, std::string>{{"README.md", "mine"}}));
}

TEST_F(Generation, ReplacesItsOwnProjectButNoFileThatWasAddedOrEdited) {
  Generate(kDense, {.name = "old"});
  fs::create_directory(scratch_ / "project/build");
  scratch_.Write("project/build/kept", "");
  scratch_.Write("project/old.weights.packed", "");
  Generate(kDense);
  EXPECT_FALSE(fs::exists(scratch_ / "project/old.weights"));
  EXPECT_TRUE(fs::exists(scratch_ / "project/build/kept"));

  scratch_.Write("project/src/mine.cc", "");
  EXPECT_TRUE(FailsWith([&] { Generate(kDense); }, {"src/mine.cc"}));
  fs::remove(scratch_ / "project/src/mine.cc");
  scratch_.Write("project/src/steps.cc", "edited");
  EXPECT_TRUE(FailsWith([&] { Generate(kDense); }, {"steps.cc", "was changed"}));
  EXPECT_EQ(Steps(), "edited");
}

TEST(StringLiteral, EscapesAllThatCouldEndALineOrAString) {
  EXPECT_EQ(StringLiteral("a\"b\\"), R"("a\"b\\")");
  EXPECT_EQ(StringLiteral(std::string("\n1\0\xff", 4)), R"("\0121\000\377")");
  EXPECT_EQ(StringLiteral("?"
                          "?/"),
            "\"?\\?/\"");
}

}  // namespace
}  // namespace weir
