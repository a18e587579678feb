// Two generated projects in one C application.
#include <gmock/gmock.h>

#include <cstring>

#include "platform/atomic_file.h"
#include "tests/executor/compiler/built_project.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Doubles x until its sum reaches the limit, swapping a and b each time, or else negates it. The
// names would end a comment or a string, or continue a line.
constexpr char kDoubling[] = R"weir(
  input "x\"); exit(3); /*": f32[n], limit: f32[], pick: i64[1]
  parameter table: f32[2] = {7, 9}
  a = constant(value = f32[] {1})
  b = constant(value = f32[] {2})
  total = reduce_sum("x\"); exit(3); /*", keepdims = false) @name("\n#error name\n")
  go = less(total, limit) @name("ends in \\")
  doubled, first, second = while(go, "x\"); exit(3); /*", a, b) @name("??/ */ @NAME@ \xff\r") {
    input value, p, q
    next = add(value, value)
    sum = reduce_sum(next, keepdims = false)
    again = less(sum, limit)
    output again, next, q, p
  }
  "y ```\\" = if(go) { output doubled } else {
    negated = neg("x\"); exit(3); /*")
    output negated
  }
  picked = gather(table, pick) @name("look %s up")
  output "y ```\\", first, picked)weir";

constexpr char kLists[] = R"(
cmake_minimum_required(VERSION 3.21)
project(application C CXX)
add_subdirectory(doubling)
add_subdirectory(step)
foreach(kind static shared)
  add_executable(${kind} main.c)
  target_compile_options(${kind} PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${kind} doubling_${kind} step_${kind})
endforeach()
)";

constexpr char kMain[] = R"(
#include <stdio.h>
#include <string.h>

#include "doubling.h"
#include "step.h"

#define CHECK(holds) \
  if (!(holds)) return printf("line %d: %s\n%s\n", __LINE__, doubling_error(), step_error())
#define FAILS(call, phrase) CHECK((call) == -1 && strstr(doubling_error(), phrase))

static int Doubling(void) {
  doubling_instance* model = doubling_create(NULL, 1);
  CHECK(model);
  float x[4] = {1, 2, 3, 4}, limit = 20, y[3], first, picked;
  int64_t pick = 1;
  doubling_input in[] = {{x, 8, NULL, 0}, {&limit, 4, NULL, 0}, {&pick, 8, NULL, 0}};
  doubling_output out[] = {{y, sizeof y}, {&first, 4}, {&picked, 4}};
  CHECK(doubling_run(model, in, 3, out, 3) == 0);
  CHECK(y[0] == 8 && y[1] == 16 && first == 2 && picked == 9);

  in[0].bytes = 12;
  CHECK(doubling_shape_set(in, 3) == 1 && doubling_output_info(1, 0).shape[0] == 3);
  CHECK(doubling_run(model, in, 3, out, 3) == 0 && y[2] == 12 && first == 1);
  limit = 0;
  out[0].data = x;
  CHECK(doubling_run(model, in, 3, out, 3) == 0 && x[0] == -1 && x[2] == -3 && x[3] == 4);
  CHECK(strcmp(doubling_input_info(0, 0).name, "x\"); exit(3); /*") == 0);

  limit = -100;
  pick = 2;
  FAILS(doubling_run(model, in, 3, out, 3), "look %s up");
  FAILS(doubling_run(model, in, 2, out, 3), "count of inputs");
  FAILS(doubling_run(NULL, in, 3, out, 3), "null");
  out[0].bytes = 8;
  FAILS(doubling_run(model, in, 3, out, 3), "Give it 12");
  in[0].bytes = 16;
  FAILS(doubling_run(model, in, 3, out, 3), "not compiled for");
  const int64_t shape[] = {1, 2};
  in[0] = (doubling_input){x, 8, shape, 2};
  FAILS(doubling_run(model, in, 3, out, 3), "[1, 2]");
  doubling_destroy(model);
  return 0;
}

// The loss is (w x - 1)^2 with x = 1, so a step at a rate of 1/4 halves the distance from w to 1.
static int Step(const char* weights) {
  CHECK(step_create("missing.weights", 1) == NULL && strstr(step_error(), "missing.weights"));
  step_instance* step = step_create(weights, 1);
  CHECK(step);
  float one = 1, loss;
  const step_input in[] = {{&one, 4, NULL, 0}, {&one, 4, NULL, 0}};
  const step_output out = {&loss, 4};
  CHECK(step_run(step, in, 2, &out, 1) == 0 && loss == 16);
  CHECK(step_run(step, in, 2, &out, 1) == 0 && loss == 4);
  size_t w = 0;
  while (strcmp(step_state_info(w).name, "w") != 0) ++w;
  CHECK(*(float*)step_state(step, w) == 2 && strstr(step_report(), "backward"));
  step_destroy(step);
  return 0;
}

int main(int argc, char** argv) { return argc != 2 || Doubling() || Step(argv[1]); }
)";

Model TrainingStep() {
  Model model = ModelFromText(R"(
    input x: f32[1, 1], target: f32[1, 1]
    parameter w: f32[1, 1] = {5}
    y = matmul(x, w) @name(mm)
    output y)");
  const std::string loss = AppendLoss(model.program, Loss::kMeanSquaredError, "y", "target");
  model.program.SetOutputs(0, {{loss}});
  AppendOptimizer(model, AppendBackward(model, loss),
                  {.optimizer = Optimizer::kSgd, .learning_rate = 0.25});
  return model;
}

class CompiledApplication : public ::testing::Test {
 protected:
  static fs::path Folder() { return ProjectFolder("application"); }
  static fs::path StepProgram() { return Folder() / "build/step/model"; }
  static Feeds Ones() {
    const Tensor one = RandomFloats({1, 1}, 0, 1, 1);
    return {{"x", one}, {"target", one}};
  }

  static ::testing::AssertionResult Build() {
    const Model doubling = ModelFromText(kDoubling);
    std::vector<Feeds> examples;
    for (const int64_t size : {2, 3}) {
      examples.push_back({{doubling.program.inputs()[0].name, Tensor(DType::kF32, {size})},
                          {"limit", Tensor(DType::kF32, {})},
                          {"pick", Tensor(DType::kI64, {1})}});
    }
    Compile(doubling.program, doubling.scope, examples, Folder() / "doubling",
            {.name = "doubling", .embed_weights = true});
    const Model step = TrainingStep();
    Compile(step.program, step.scope, {Ones()}, Folder() / "step",
            {.name = "step", .executor = {.enable_profile = true}});
    WriteFileAtomically(Folder() / "CMakeLists.txt", kLists);
    WriteFileAtomically(Folder() / "main.c", kMain);
    // As a build without embedding leaves them.
    fs::create_directories(Folder() / "build/doubling");
    for (const char* folder : {"build", "build/doubling"}) {
      WriteFileAtomically(Folder() / folder / "doubling.weights", "stale");
    }
    return Builds(Folder());
  }

  void SetUp() override {
    static const ::testing::AssertionResult kBuilt = Build();
    ASSERT_TRUE(kBuilt);
  }

  ScratchFolder scratch_;
};

TEST_F(CompiledApplication, RunsBothModelsFromStaticAndSharedLibraries) {
  for (const char* program : {"build/static", "build/shared"}) {
    EXPECT_TRUE(Exits({Folder() / program, Folder() / "step/step.weights"}));
  }
}

TEST_F(CompiledApplication, TrainsSavesAndGoesOn) {
  const fs::path saved = scratch_ / "trained.weights";
  EXPECT_THAT(FloatsOf(RunProgram(StepProgram(), Ones(), {"--runs=2", "--save", saved}).at(0)),
              ElementsAre(4));
  EXPECT_THAT(FloatsOf(RunProgram(StepProgram(), Ones(), {"--weights", saved}).at(0)),
              ElementsAre(1));
}

TEST_F(CompiledApplication, PrintsTheExecutorsRowsAndPhases) {
  const Model step = TrainingStep();
  const Executor executor(CPUPlace(), {.enable_profile = true});
  executor.Run(step.program, step.scope, Ones());
  const std::string report = Exits({StepProgram(), "--runs", "3"}).message();
  EXPECT_THAT(report, AllOf(HasSubstr("Operator Timing Report"), HasSubstr("TOTAL"),
                            HasSubstr("forward"), HasSubstr("backward"), HasSubstr("optimize")));
  for (const OpTiming& row : executor.profile().ops) EXPECT_THAT(report, HasSubstr(row.label));
}

TEST_F(CompiledApplication, RefusesWeightsThatAreCutShortOrAnotherModels) {
  const std::string weights = InputFile(Folder() / "step/step.weights").ReadAll();
  for (const fs::path& file :
       {scratch_.Write("short", weights.substr(0, weights.size() - 1)), scratch_.Write("empty", ""),
        Folder() / "doubling/doubling.weights"}) {
    const auto outcome = Exits({StepProgram(), "--weights", file}, 1);
    EXPECT_TRUE(outcome);
    EXPECT_THAT(outcome.message(), HasSubstr("another model's weights"));
  }
}

TEST_F(CompiledApplication, IgnoresAPackedFileThatIsNotItsOwn) {
  fs::copy(Folder() / "step/step.weights", scratch_ / "w");
  scratch_.Write("w.packed", "something else");
  EXPECT_THAT(FloatsOf(RunProgram(StepProgram(), Ones(), {"--weights", scratch_ / "w"}).at(0)),
              ElementsAre(16));
}

TEST_F(CompiledApplication, ExplainsWrongUsageAndBadInputFiles) {
  EXPECT_TRUE(Exits({StepProgram(), "--runs", "none"}, 2));
  EXPECT_TRUE(Exits({StepProgram(), "--input", "z=1"}, 1));
  EXPECT_TRUE(Exits({StepProgram(), "--input", "x=" + scratch_.Write("x", "junk").string()}, 1));
}

}  // namespace
}  // namespace weir
