#include "tests/fuzz/run_model.h"

#include <algorithm>
#include <exception>
#include <ranges>

#include "framework/memory_budget.h"
#include "framework/tensor_values.h"
#include "weir/executor.h"

namespace weir::fuzz {
namespace {

constexpr size_t kBudgetBytes = 1 << 20;
constexpr int kMaxSteps = 600;

struct Way {
  int opt_level;
  // Stands for each size that the model leaves open.
  int64_t open_size;
  // All inputs but the first become weights, which are folded and packed.
  bool as_weights;
};

Tensor MakeFeed(const TensorType& type, int64_t open_size) {
  Shape shape;
  for (const Dim& dim : type.dims.value_or(Dims(2))) {
    shape.push_back(dim.is_number() ? dim.value() : open_size);
  }
  const DType dtype = type.dtype == DType::kUnknown ? DType::kF32 : type.dtype;
  MemoryBudget::RequireWithinLimit(shape.element_count() * sizeof(double));
  // Fit to be indices, sizes and conditions.
  std::vector<double> values(shape.element_count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>((i + 1) % 3);
  return TensorOf(dtype, shape, values);
}

Feeds MakeFeeds(const Program& program, int64_t open_size) {
  const auto budget = MemoryBudget::Of(kBudgetBytes);
  const BudgetScope scope(budget);
  Feeds feeds;
  for (const auto& [name, type] : program.inputs()) feeds[name] = MakeFeed(type, open_size);
  return feeds;
}

// Moves all feeds but that of the first input into the scope.
Model WithWeights(const Model& source, Feeds& feeds) {
  Model model{.scope = source.scope.NewChild()};
  Program& program = model.program;
  for (const Persistable& known : source.program.persistables()) program.AddPersistable(known);
  for (const Block& block : source.program.blocks()) {
    const int index = block.parent < 0 ? 0 : program.AddBlock(block.parent);
    for (const Variable& input : block.inputs) {
      if (index > 0 || program.inputs().empty()) {
        program.AddInput(index, input);
        continue;
      }
      program.AddPersistable({input.name, input.type});
      model.scope.Set(input.name, feeds.extract(input.name).mapped());
    }
    for (const Op& op : block.ops) program.AppendOp(index, op);
    program.SetOutputs(index, block.outputs);
  }
  return model;
}

void RunOneWay(const Model& source, const Way& way) {
  Feeds feeds = MakeFeeds(source.program, way.open_size);
  const Model model = way.as_weights ? WithWeights(source, feeds) : source;
  int steps = 0;
  const Executor executor(CPUPlace(), {.threads = 1,
                                       .opt_level = way.opt_level,
                                       .memory_budget_bytes = kBudgetBytes,
                                       .should_cancel = [&] { return ++steps > kMaxSteps; }});
  executor.Run(model.program, model.scope, feeds);
  if (model.program.blocks().size() > 1) executor.Explain(model.program, model.scope, feeds);
}

}  // namespace

void RunModel(const Model& model) {
  std::exception_ptr refusal;
  for (const Way& way : {Way{1, 3, false}, Way{0, 2, false}, Way{1, 1, true}}) {
    if (way.as_weights && model.program.inputs().size() < 2) continue;
    try {
      RunOneWay(model, way);
    } catch (const Error&) {
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (refusal) std::rethrow_exception(refusal);
}

}  // namespace weir::fuzz
