#include "executor/plan/binder.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "executor/checks/step_watcher.h"
#include "executor/plan/choose_kernel.h"
#include "executor/plan/constant_folding.h"
#include "executor/plan/memory_plan.h"
#include "executor/plan/packed_weights.h"
#include "executor/plan/step_info.h"

namespace weir {
namespace {

// Larger values are cheaper to compute in each run than to keep for each set of shapes.
constexpr size_t kMaxFoldedBytes = 64 << 10;

constexpr int kNoRegion = -1;

class NoWork final : public Kernel {
 public:
  void Run(const KernelArgs& /*args*/) const override {}
  size_t footprint_bytes() const override { return 0; }
};

Decision WithoutKernel(std::string name, std::string reason) {
  return {.choice = {std::make_unique<NoWork>(), std::move(name)},
          .library = kCpuLibrary,
          .reason = std::move(reason)};
}

bool WritesNothing(const Problem& problem) {
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    if (problem.def().input(i).updated && problem.inputs[i].size() > 0) return false;
  }
  return !problem.def().traits.side_effect &&
         std::ranges::all_of(problem.outputs, [](const Operand& y) { return y.size() == 0; });
}

class Binder {
 public:
  Binder(const Stage& stage, const BindContext& context)
      : stage_(stage),
        context_(context),
        names_(context.graph != nullptr ? &context.graph->names : nullptr) {}

  Binding Bind(std::span<const Tensor> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& input = inputs[i];
      names_.Reserve(stage_.inputs[i].name);
      Value& value = values_[stage_.inputs[i].name];
      value.operand = {input.dtype(), input.shape()};
      if (stage_.inputs[i].decides_shape) value.operand.constant = Computed(input.Clone());
      value.region = AddRegion({input.bytes(), {Location::Base::kInput, i}});
    }
    for (const Node* node : stage_.nodes) {
      BindNode(*node, {});
      ++node_index_;
    }
    std::vector<int> outputs;
    for (const StageValue& output : stage_.outputs) {
      Value& value = InLayout(output.name, {});
      outputs.push_back(RegionOf(value));
      binding_.outputs.push_back({value.operand.dtype, value.operand.shape,
                                  context_.for_source ? value.operand.constant : Tensor()});
    }
    PlaceTensors(outputs);
    return std::move(binding_);
  }

 private:
  struct Value {
    Operand operand;
    // A constant gets one when a kernel first reads it unpacked.
    int region = kNoRegion;
    // The names of its copies in other layouts, by channel block.
    std::map<int64_t, std::string> reordered;
  };

  Value& Lookup(const std::string& name) {
    const auto [entry, is_new] = values_.try_emplace(name);
    if (is_new) DefineConstant(name, context_.graph->FactsOf(name).constant);
    return entry->second;
  }

  void DefineConstant(const std::string& name, const Tensor& constant) {
    values_[name].operand = {constant.dtype(), constant.shape(), {}, constant};
  }

  Tensor Computed(Tensor constant) {
    binding_.computed_constant_bytes += constant.bytes();
    return constant;
  }

  int AddRegion(Region region) {
    regions_.push_back(region);
    return static_cast<int>(regions_.size()) - 1;
  }

  int RegionOfConstant(const Tensor& constant) {
    binding_.constants.push_back(constant);
    return AddRegion({constant.bytes(),
                      {.index = binding_.constants.size(),
                       .fixed = context_.for_source ? nullptr : constant.data()}});
  }

  int RegionOf(Value& value) {
    if (value.region == kNoRegion) value.region = RegionOfConstant(value.operand.constant);
    return value.region;
  }

  // The variable in this layout, after a reorder step if need be. Readers share that step.
  Value& InLayout(const std::string& name, Layout wanted) {
    Value& value = Lookup(name);
    wanted = Canonical(wanted, value.operand.shape);
    if (value.operand.layout == wanted) return value;
    std::string& copy = value.reordered[wanted.channel_block];
    if (copy.empty()) {
      copy = names_.Take(name + "/" + LayoutName(wanted, value.operand.shape));
      AddOwnStep(kReorderOp, name, copy, {{"channel_block", wanted.channel_block}},
                 "the reader needs another layout");
    }
    return values_.at(copy);
  }

  // A step that no op asked for. It belongs to the same pass as the op that is being bound.
  void AddOwnStep(const char* type, const std::string& input, const std::string& output,
                  Attributes attributes, const char* reason) {
    const Node node{{.type = type,
                     .inputs = {input},
                     .outputs = {output},
                     .attributes = std::move(attributes),
                     .name = output,
                     .role = stage_.nodes[std::min(node_index_, stage_.nodes.size() - 1)]->op.role},
                    {kCpuLibrary, reason}};
    Problem problem = ProblemOf(node.op);
    AddStep(node, problem, Choose(node, problem));
  }

  bool IsReadLater(const std::string& name) {
    if (last_reads_.empty()) {
      for (size_t i = 0; i < stage_.nodes.size(); ++i) {
        for (const std::string& input : stage_.nodes[i]->op.inputs) last_reads_[input] = i;
      }
      for (const StageValue& output : stage_.outputs) last_reads_[output.name] = SIZE_MAX;
    }
    const auto found = last_reads_.find(name);
    return found != last_reads_.end() && found->second > node_index_;
  }

  // Views of the persistable keep its old value, and what was derived from it is forgotten.
  void PrepareUpdate(const std::string& name) {
    Value& value = values_.at(name);
    for (const std::string& view : std::exchange(views_[value.region], {})) {
      if (!IsReadLater(view)) continue;
      const std::string copy = names_.Take(view + "/copy");
      AddOwnStep(kCopyOp, view, copy, {}, "the persistable behind this view is updated");
      values_[view] = values_.at(copy);
    }
    value.operand.constant = {};
    value.reordered.clear();
  }

  Problem ProblemOf(const Op& op) {
    Problem problem(op, context_.ops->Get(op.type));
    problem.threads = context_.threads;
    std::vector<Facts> facts(op.inputs.size());
    std::vector<const Facts*> inputs(op.inputs.size());
    problem.inputs.resize(op.inputs.size());
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i].empty()) continue;
      const Operand& input = problem.inputs[i] = Lookup(op.inputs[i]).operand;
      facts[i] = {TensorType::Of(input.dtype, input.shape), input.constant};
      inputs[i] = &facts[i];
    }
    for (const Facts& output : Infer(problem, inputs)) {
      const std::optional<Shape> shape = output.type.shape();
      if (!shape) Fail("{}: its shape does not follow from its inputs.", Describe(op));
      problem.outputs.push_back({output.type.dtype, *shape, {}, ValueFromElements(output)});
    }
    return problem;
  }

  Decision Choose(const Node& node, const Problem& problem) {
    if (problem.def().traits.view) {
      Decision view = WithoutKernel("view", "shares its input's memory");
      if (problem.output().shape == problem.shape(0)) {
        view.choice = weir::InLayout(std::move(view.choice), problem.inputs[0].layout);
      }
      return view;
    }
    if (node.op.type == kMarkerOp) return WithoutKernel("marker", "bounds a phase of the profile");
    if (WritesNothing(problem)) return WithoutKernel("empty", "the output has no elements");
    try {
      // A kernel may build tables as long as an axis of its output.
      for (const Operand& y : problem.outputs) MemoryBudget::RequireWithinLimit(y.bytes());
      return ChooseKernel(problem, node.preference, *context_.kernels, names_);
    } catch (const Error& error) {
      Fail("{}: {}", Describe(node.op), error.what());
    }
  }

  // Computes the outputs now if they are the same in every run and are needed or small.
  bool ComputeNow(const Op& op, Problem& problem) {
    if (problem.def().has_effects()) return false;
    if (problem.output().constant.defined()) return true;
    const auto is_needed = [&](const std::string& name) {
      return stage_.needed_to_bind.contains(name);
    };
    const auto is_small = [](const Operand& y) { return y.bytes() <= kMaxFoldedBytes; };
    const bool worthwhile = (context_.fold || context_.for_source) &&
                            std::ranges::all_of(problem.outputs, is_small) &&
                            std::ranges::all_of(problem.inputs, is_small);
    if (!worthwhile && std::ranges::none_of(op.outputs, is_needed)) return false;
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      inputs.push_back(problem.inputs[i].constant);
      if (problem.has_input(i) && !inputs.back().defined()) return false;
    }
    const std::vector<Tensor> outputs = Evaluate(op, inputs, *context_.ops, *context_.kernels);
    for (size_t i = 0; i < outputs.size(); ++i) problem.outputs[i].constant = Computed(outputs[i]);
    return true;
  }

  // `declined` holds the refusals that led to this op, if it stands in for another.
  void BindNode(const Node& node, const std::vector<std::string>& declined) {
    const Op& op = node.op;
    if (op.type == kConstantOp) {
      DefineConstant(op.outputs[0], op.attributes.at("value").AsTensor());
      return;
    }
    if (op.type == kMarkerOp) binding_.markers.push_back({binding_.steps.size(), MarkerOf(op)});
    const OpDef& def = context_.ops->Get(op.type);
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (def.input(i).updated && !op.inputs[i].empty()) PrepareUpdate(op.inputs[i]);
    }
    Problem problem = ProblemOf(op);
    const auto may_go_unseen = [&](const Operand& y) {
      return !context_.watcher || context_.watcher->AllowsFolding(y.constant);
    };
    if (ComputeNow(op, problem) && context_.fold &&
        std::ranges::all_of(problem.outputs, may_go_unseen)) {
      for (size_t i = 0; i < op.outputs.size(); ++i) {
        DefineConstant(op.outputs[i], problem.outputs[i].constant);
      }
      return;
    }
    Decision decision = Choose(node, problem);
    decision.declined.insert(decision.declined.begin(), declined.begin(), declined.end());
    if (decision.choice.kernel != nullptr) return AddStep(node, problem, std::move(decision));
    for (Op& part : decision.replacement) {
      BindNode({std::move(part), node.preference}, decision.declined);
    }
    if (!op.outputs.empty() && problem.output().constant.defined())
      KeepKnownValue(op.outputs[0], problem.output().constant);
  }

  // Later shapes may depend on the value, although a step computes it too.
  void KeepKnownValue(const std::string& name, const Tensor& constant) {
    values_.at(name).operand.constant = constant;
  }

  int BindInput(const Problem& problem, size_t index, const KernelChoice& choice) {
    if (!problem.has_input(index) || problem.def().input(index).shape_only)
      return AddRegion({0, {}});
    const Tensor& constant = problem.inputs[index].constant;
    const Layout layout =
        index < choice.input_layouts.size() ? choice.input_layouts[index] : Layout{};
    const std::optional<Packing> packing = choice.kernel->packing(index);
    // On another machine, the kernel may pack what it does not pack here.
    if (context_.for_source && constant.defined() && (packing || layout.is_plain())) {
      return RegionOfConstant(constant);
    }
    if (packing) {
      const auto& packed = binding_.packed_weights.emplace_back(
          PackedWeights(constant, *choice.kernel, index, *packing));
      return AddRegion({packing->bytes, {.fixed = packed->data()}});
    }
    return RegionOf(InLayout(problem.op().inputs[index], layout));
  }

  void AddStep(const Node& node, Problem& problem, Decision decision) {
    KernelChoice& choice = decision.choice;
    StepRegions step;
    for (size_t i = 0; i < problem.inputs.size(); ++i)
      step.reads.push_back(BindInput(problem, i, choice));
    for (const size_t input : choice.in_place_inputs) step.in_place.push_back(step.reads[input]);
    for (size_t i = 0; i < problem.outputs.size(); ++i) {
      Operand& output = problem.outputs[i];
      output.layout = Canonical(choice.output_layout, output.shape);
      if (!problem.def().traits.view) step.writes.push_back(AddRegion({output.bytes()}));
      values_[node.op.outputs[i]] = {output,
                                     step.writes.empty() ? step.reads[0] : step.writes.back()};
    }
    if (problem.def().traits.view) views_[step.reads[0]].push_back(node.op.outputs[0]);
    steps_.push_back(std::move(step));
    binding_.infos.push_back(DescribeStep(node, stage_.block, problem, decision));
    if (context_.describe_flow) binding_.flow.push_back(DescribeFlow(problem, *choice.kernel));
    if (context_.watcher) WatchKernel(*context_.watcher, problem, binding_.infos.back(), choice);
    if (context_.for_source) binding_.params.push_back(std::move(choice.params));
    binding_.steps.push_back({std::move(choice.kernel)});
  }

  void PlaceTensors(const std::vector<int>& outputs) {
    size_t scratch = 0;
    for (const Binding::Step& step : binding_.steps)
      scratch = std::max(scratch, step.kernel->scratch_bytes());
    binding_.arena_bytes = PlanMemory(regions_, steps_, outputs, context_.for_source ? 0 : scratch);
    const auto append = [&](const std::vector<int>& regions) {
      const auto first = static_cast<uint32_t>(binding_.arguments.size());
      for (const int region : regions) binding_.arguments.push_back(regions_[region].location);
      return first;
    };
    for (size_t i = 0; i < steps_.size(); ++i) {
      binding_.steps[i].first_input = append(steps_[i].reads);
      binding_.steps[i].first_output = append(steps_[i].writes);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto& [bytes, location] = regions_[outputs[i]];
      if (location.base != Location::Base::kOutput || location.index != i) {
        binding_.copies.push_back({location, i, bytes});
      }
    }
  }

  const Stage& stage_;
  const BindContext& context_;
  UniqueNames names_;
  NameMap<Value> values_;
  // The views of each region.
  std::unordered_map<int, std::vector<std::string>> views_;
  // Indices into the stage's nodes. The map is filled when it is first needed.
  size_t node_index_ = 0;
  NameMap<size_t> last_reads_;
  std::vector<Region> regions_;
  std::vector<StepRegions> steps_;
  Binding binding_;
};

}  // namespace

Binding BindStage(const Stage& stage, std::span<const Tensor> inputs, const BindContext& context) {
  return Binder(stage, context).Bind(inputs);
}

}  // namespace weir
