#include "executor/run_state.h"

#include <algorithm>

#include "framework/storage.h"

namespace weir {

void RunState::Begin(const Plan& plan, RunTimes* times) {
  plan_ = &plan;
  times_ = times;
  const Schedule& schedule = plan.schedule();
  slots.resize(schedule.slot_count);
  destinations_.assign(schedule.slot_count, nullptr);
  auto input_slot = schedule.blocks[0].input_slots.begin();
  for (const Tensor& feed : feeds) slots[*input_slot++] = feed;
  for (const Tensor& persistable : plan.state()) slots[*input_slot++] = persistable;
  for (const auto& [slot, constant] : schedule.constant_slots) slots[slot] = constant;
}

void RunState::End() {
  feeds.clear();
  slots.clear();
}

void RunState::RunBlock(int block) {
  for (const Stage& stage : plan_->schedule().blocks[block].stages) {
    RunStage(stage);
    for (const int slot : stage.released) slots[slot] = {};
  }
}

void RunState::RunStage(const Stage& stage) {
  if (!stage.is_control()) return RunStretch(stage);
  const int64_t start_ns = times_ != nullptr ? NowNs() : 0;
  const int64_t counted_ns = times_ != nullptr ? times_->counted_ns() : 0;
  if (stage.nodes[0]->op.type == kIfOp) {
    RunIf(stage);
  } else {
    RunWhile(stage);
  }
  if (times_ != nullptr) {
    const int row = plan_->ProfileRowOf(stage);
    times_->Add(row, start_ns, NowNs(), times_->counted_ns() - counted_ns);
  }
}

void RunState::RunStretch(const Stage& stage) {
  const std::shared_ptr<const Binding> binding = Bind(stage);
  workspace_.inputs.clear();
  for (const StageValue& input : stage.inputs) {
    Tensor& tensor = slots[input.slot];
    workspace_.inputs.push_back(input.updated ? tensor.mutable_data() : tensor.data());
  }
  workspace_.outputs.clear();
  for (size_t i = 0; i < stage.outputs.size(); ++i) {
    const auto& [dtype, shape] = binding->outputs[i];
    const int slot = stage.outputs[i].slot;
    const Tensor* destination = destinations_[slot];
    const bool fits =
        destination != nullptr && destination->dtype() == dtype && destination->shape() == shape;
    slots[slot] = fits ? *destination : Tensor::Uninitialized(dtype, shape);
    workspace_.outputs.push_back(slots[slot].mutable_data());
  }
  if (times_ != nullptr) return RunTimed(*binding);
  if (!plan_->can_be_cancelled()) return binding->Run(workspace_, [](size_t) {});
  binding->Run(workspace_, [&](size_t done) {
    if (done < binding->steps.size()) plan_->CheckCancellation();
  });
}

void RunState::RunTimed(const Binding& binding) {
  // One clock reading ends a step and starts the next.
  int64_t start_ns = 0;
  auto marker = binding.markers.begin();
  binding.Run(workspace_, [&](size_t done) {
    if (done < binding.steps.size()) plan_->CheckCancellation();
    const int64_t now_ns = NowNs();
    if (done > 0) times_->Add(binding.profile_rows[done - 1], start_ns, now_ns);
    // A marker's own step lies inside its phase.
    for (; marker != binding.markers.end(); ++marker) {
      if (done != marker->step + (marker->marker.begins ? 0 : 1)) break;
      times_->Mark(marker->marker, now_ns);
    }
    start_ns = now_ns;
  });
}

Tensor RunState::ValueIn(int slot) const {
  const Tensor& tensor = slots[slot];
  const auto is_same = [&](const Tensor& state) {
    return Storage::Of(state) == Storage::Of(tensor);
  };
  return std::ranges::any_of(plan_->state(), is_same) ? tensor.Clone() : tensor;
}

bool RunState::IsTrue(const Tensor& condition, const Op& op) {
  if (condition.dtype() != DType::kBool || condition.size() != 1) {
    Fail("{}: its condition is {}. Give it a single bool.", Describe(op), ToString(condition));
  }
  return condition.values<bool>()[0];
}

void RunState::RunIf(const Stage& stage) {
  const Op& op = stage.nodes[0]->op;
  const int branch = op.blocks[IsTrue(slots[stage.inputs[0].slot], op) ? 0 : 1];
  RunBlock(branch);
  const std::vector<int>& results = plan_->schedule().blocks[branch].output_slots;
  for (size_t i = 0; i < results.size(); ++i) slots[stage.outputs[i].slot] = ValueIn(results[i]);
}

void RunState::RunWhile(const Stage& stage) {
  const Op& op = stage.nodes[0]->op;
  const StagedBlock& body = plan_->schedule().blocks[op.blocks[0]];
  // The condition and then the state. It is held apart from the slots, since a body may return its
  // inputs in another order.
  std::vector<Tensor> carried;
  carried.reserve(stage.inputs.size());
  for (const StageValue& input : stage.inputs) carried.push_back(ValueIn(input.slot));
  while (IsTrue(carried[0], op)) {
    plan_->CheckCancellation();  // The body may have no step.
    for (size_t i = 1; i < carried.size(); ++i) slots[body.input_slots[i - 1]] = carried[i];
    RunBlock(op.blocks[0]);
    for (size_t i = 0; i < carried.size(); ++i) carried[i] = ValueIn(body.output_slots[i]);
  }
  for (size_t i = 1; i < carried.size(); ++i) slots[stage.outputs[i - 1].slot] = carried[i];
}

}  // namespace weir
