// Finds out which batch size is baked into a model, if any, and lifts that limit where it can.

#include <algorithm>
#include <utility>

#include "framework/ir/emitter.h"
#include "operators/adapt/adapt.h"
#include "operators/adapt/batcher.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::adapt {
namespace {

// A prime that is no model's own size.
constexpr int64_t kTrialBatch = 1009;
constexpr int64_t kLargestBakedBatch = 256;

// Nothing if the model refuses the batch size.
std::optional<ModelFacts> TryBatch(const EditableModel& scorer, int64_t batch) {
  try {
    return ModelFacts(scorer, batch);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Unknown if the rank is; 0 for a scalar.
Dim FirstSize(const ModelFacts& facts, const std::string& variable) {
  const Dims* dims = facts.dims(variable);
  if (dims == nullptr) return {};
  return dims->empty() ? 0 : dims->front();
}

bool MayBe(const Dim& dim, int64_t size) { return !dim.is_number() || dim == size; }

// A reshape to [1, -1, ...] runs at any batch size, but makes one example of them all.
bool MergesExamples(const EditableModel& scorer, const ModelFacts& facts) {
  bool merges = false;
  scorer.ForEachOp([&](const Op& op) {
    if (op.type != "reshape" || FirstSize(facts, op.inputs[0]) != kTrialBatch) return;
    const Dim first = FirstSize(facts, op.outputs[0]);
    merges |= first.is_number() && first.value() % kTrialBatch != 0;
  });
  return merges;
}

// The batch size that an input declares, or 0.
int64_t DeclaredBatch(const EditableModel& scorer) {
  const Variable* first = nullptr;
  int64_t batch = 0;
  for (const Variable& input : scorer.blocks[0].inputs) {
    const Dims dims = input.type.dims.value_or(Dims());
    if (dims.empty() || !dims[0].is_number()) continue;
    if (first != nullptr && dims[0] != batch) {
      Fail(
          "the inputs {} and {} have {} and {} on their first axis, which must count the examples. "
          "Export the model with the batch first in every input.",
          Quoted(first->name), Quoted(input.name), batch, dims[0].value());
    }
    first = &input;
    batch = dims[0].value();
  }
  return batch;
}

// The batch size that is baked into a model which declares none, or 0.
int64_t HiddenBatch(const EditableModel& scorer) {
  const std::string& output = scorer.blocks[0].outputs[0].name;
  const auto has_rank = [](const Variable& input) { return input.type.dims.has_value(); };
  if (!std::ranges::all_of(scorer.blocks[0].inputs, has_rank)) return 0;
  const std::optional<ModelFacts> single = TryBatch(scorer, 1);
  const auto serves = [&](int64_t batch) {
    const std::optional<ModelFacts> facts = TryBatch(scorer, batch);
    if (!facts || (single && facts->refusals() > single->refusals())) return false;
    return MayBe(FirstSize(*facts, output), batch) && !MergesExamples(scorer, *facts);
  };
  if (serves(kTrialBatch)) return serves(1) ? 0 : 1;
  for (int64_t batch = 1; batch <= kLargestBakedBatch; ++batch) {
    if (serves(batch)) return batch;
  }
  return 1;
}

// A model for one example may have squeezed that axis out of its output.
void RestoreBatchAxis(EditableModel& scorer) {
  const ModelFacts facts(scorer, 1);
  std::string& output = scorer.blocks[0].outputs[0].name;
  if (facts.dims(output) == nullptr || FirstSize(facts, output) == 1) return;
  const Op origin = {.name = "scores"};
  Emitter emitter(origin, scorer.names);
  if (const std::optional<Shape> shape = facts[output].type.shape()) {
    std::vector<int64_t> target = {1};
    target.insert(target.end(), shape->begin(), shape->end());
    const Wiring wiring(scorer);
    while (wiring.Writer(output) != nullptr && IsView(*wiring.Writer(output))) {
      output = wiring.Writer(output)->inputs[0];
    }
    output = emitter.Call("reshape", {output, emitter.Ints(target)});
  } else {
    const std::string sizes =
        emitter.Call("concat", {emitter.Ints({1}), emitter.Call("shape", {output})}, {{"axis", 0}});
    output = emitter.Call("reshape", {output, sizes}, {{"allowzero", true}});
  }
  for (Op& op : emitter.TakeOps()) scorer.blocks[0].ops.push_back(std::move(op));
  scorer.Prune();
}

}  // namespace

int64_t Rebatch(EditableModel& scorer, Notices& notices) {
  const int64_t declared = DeclaredBatch(scorer);
  const int64_t batch = declared > 0 ? declared : HiddenBatch(scorer);
  if (batch == 0) return 0;
  if (batch == 1) RestoreBatchAxis(scorer);

  const std::optional<std::string> obstacle = Batcher(scorer, batch).Run();
  const Dim first = obstacle ? Dim(batch) : Dim(scorer.names.Take("batch"));
  for (Variable& input : scorer.blocks[0].inputs) {
    if (input.type.dims && !input.type.dims->empty()) input.type.dims->front() = first;
  }
  const std::string finding =
      fmt::format("The model {} a batch size of {}",
                  declared > 0 ? "has" : "declares none, but bakes in", batch);
  notices.push_back(
      obstacle ? fmt::format("{}, which {} keeps from being changed. Gradients are accumulated "
                             "over runs of that size.",
                             finding, *obstacle)
               : finding + ". It trains on whole batches, and keeps its signature.");
  return obstacle ? batch : 0;
}

}  // namespace weir::adapt
