// One generated project holds many small models side by side, since each build takes minutes.
#include <fmt/format.h>

#include <set>

#include "framework/ir/op_def.h"
#include "tests/executor/compiler/built_project.h"
#include "tests/executor/differential/graph_maker.h"
#include "tests/operators/cases/case_program.h"
#include "tests/operators/cases/table.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

constexpr int kThreads = 2;
constexpr unsigned kRandomGraphs = 60;

class Collection {
 public:
  // Returns false, and adds nothing, if the part has sizes that depend on data.
  bool Add(const std::string& title, const Model& part, const Feeds& feeds,
           std::optional<bool> use_mkldnn) {
    try {
      Compile(part.program, part.scope, {feeds}, trials_.path());
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("known only at run time"), std::string::npos)
          << title << ": " << error.what();
      return false;
    }
    prefix_ = fmt::format("{} {}/", title, outputs_.size());
    for (const Persistable& persistable : part.program.persistables()) {
      model_.program.AddPersistable({Renamed(persistable.name), persistable.type});
      model_.scope.Set(Renamed(persistable.name), part.scope.Get(persistable.name));
    }
    for (const auto& [name, value] : feeds) {
      const Dims dims(value.shape().begin(), value.shape().end());
      model_.program.AddInput(0, {Renamed(name), {value.dtype(), dims}});
      feeds_[Renamed(name)] = value;
    }
    CopyOps(part.program, 0, 0, use_mkldnn);
    for (const Variable& output : part.program.outputs()) {
      outputs_.push_back({Renamed(output.name)});
    }
    model_.program.SetOutputs(0, outputs_);
    return true;
  }

  const Model& model() const { return model_; }
  const Feeds& feeds() const { return feeds_; }

 private:
  std::string Renamed(const std::string& name) const { return name.empty() ? "" : prefix_ + name; }

  void CopyOps(const Program& from, int block, int to, std::optional<bool> use_mkldnn) {
    for (Op op : from.block(block).ops) {
      op.name = Renamed(op.name);
      for (std::string& input : op.inputs) input = Renamed(input);
      for (std::string& output : op.outputs) output = Renamed(output);
      if (use_mkldnn && op.blocks.empty()) op.attributes["use_mkldnn"] = *use_mkldnn;
      for (int& inner : op.blocks) {
        const int copy = model_.program.AddBlock(to);
        for (const Variable& input : from.block(inner).inputs) {
          model_.program.AddInput(copy, {Renamed(input.name)});
        }
        CopyOps(from, inner, copy, use_mkldnn);
        std::vector<Variable> outputs = from.block(inner).outputs;
        for (Variable& output : outputs) output.name = Renamed(output.name);
        model_.program.SetOutputs(copy, outputs);
        inner = copy;
      }
      model_.program.AppendOp(to, op);
    }
  }

  ScratchFolder trials_;
  std::string prefix_;
  Model model_;
  Feeds feeds_;
  std::vector<Variable> outputs_;
};

// Takes each case that brings a new combination of op type, kernel and dtype.
void AddOpCases(Collection& collection, bool use_mkldnn) {
  constexpr int64_t kMostElements = 100'000;
  const Executor executor(CPUPlace(), {.threads = kThreads, .use_mkldnn = use_mkldnn});
  std::set<std::string> seen;
  for (const cases::OpCase& each : cases::AllCases()) {
    if (!each.error.empty() || each.type().starts_with("random")) continue;
    const cases::CaseProgram program = cases::BuildProgram(
        cases::ParseCall(each.call), each.output_count(), cases::Operands::kWeights);
    if (program.feeds.empty() || program.feeds[0].size() > kMostElements) continue;
    std::string key;
    for (const StepInfo& step : program.Prepare(executor).Explain(program.feeds)) {
      if ((step.library == "onednn") != use_mkldnn) continue;
      key += fmt::format("{} {} {};", step.type, step.kernel, ToString(program.feeds[0].dtype()));
    }
    if (key.empty() || !seen.insert(key).second) continue;
    collection.Add(each.name, program.model, {{program.feed_names[0], program.feeds[0]}},
                   use_mkldnn);
  }
}

TEST(CompiledKernels, MatchTheExecutorOnOpCasesAndRandomGraphs) {
  Collection collection;
  AddOpCases(collection, false);
  if (HasOneDnn()) AddOpCases(collection, true);
  unsigned graphs = 0;
  for (unsigned seed = 0; seed < kRandomGraphs; ++seed) {
    const differential::RandomGraph graph = differential::GraphMaker(seed).Make();
    graphs += static_cast<unsigned>(collection.Add(fmt::format("seed {}", seed), graph.model,
                                                   graph.trials[0].feeds, std::nullopt));
  }
  EXPECT_GT(graphs, kRandomGraphs / 2);

  const auto& [program, scope] = collection.model();
  const ExecutorOptions options{.threads = kThreads};
  const std::filesystem::path folder = ProjectFolder("kernels");
  Compile(program, scope, {collection.feeds()}, folder, {.executor = options});
  ASSERT_TRUE(Builds(folder));

  const std::vector<Tensor> expected =
      Executor(CPUPlace(), options).Run(program, scope, collection.feeds());
  const std::vector<Tensor> actual = RunProgram(folder / "build/model", collection.feeds());
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    cases::Array result = cases::ToArray(actual[i]);
    // NumPy has no such dtype.
    if (expected[i].dtype() == DType::kBF16) result.dtype = DType::kBF16;
    EXPECT_EQ(cases::Mismatch(result, cases::ToArray(expected[i]), cases::kExact), "")
        << program.outputs()[i].name;
  }
}

}  // namespace
}  // namespace weir
