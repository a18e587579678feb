// Replaces the last linear layer.

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "framework/tensor_values.h"
#include "operators/adapt/adapt.h"
#include "operators/builtins.h"
#include "operators/defs/movement.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::adapt {
namespace {

class HeadReplacer {
 public:
  HeadReplacer(EditableModel& model, int64_t classes, uint64_t seed)
      : model_(model), wiring_(model), facts_(model), classes_(classes), engine_(seed) {
    for (const Variable& input : model.blocks[0].inputs) varying_.insert(input.name);
    model.ForEachOp([&](const Op& op) {
      if (!op.blocks.empty() || (CountVarying(op) > 0 && !IsOneOf(op, {"shape", "size"}))) {
        varying_.insert(op.outputs.begin(), op.outputs.end());
      }
    });
  }

  // Returns a notice.
  std::string Replace(const std::string& output) {
    const std::vector<Use> path = PathBackToLayer(output);
    Op& layer = *path.back().op;
    ReplaceLayer(layer);
    for (auto step = path.rbegin() + 1; step != path.rend(); ++step) Follow(*step);
    UpdateOutputs(output);
    return fmt::format("Replaced the last layer, {}, with a new one: {} classes in place of {}.",
                       Describe(layer), classes_, old_classes_);
  }

 private:
  int64_t CountVarying(const Op& op) const {
    return std::ranges::count_if(op.inputs,
                                 [&](const std::string& name) { return varying_.contains(name); });
  }

  // Each op from the output back to the layer, with the input that carries the scores.
  std::vector<Use> PathBackToLayer(const std::string& output) const {
    std::vector<Use> path;
    for (Op* op = wiring_.Writer(output); op != nullptr;) {
      const bool passes =
          IsView(*op) || IsElementwise(*op) ||
          IsOneOf(*op, {"softmax", "log_softmax", "transpose", "global_average_pool",
                        "average_pool", "max_pool", "reduce_mean", "reduce_max", "resize"});
      const bool is_layer = IsProduct(*op) && varying_.contains(op->inputs[0]);
      if ((!passes && !is_layer) || CountVarying(*op) != 1) {
        Fail("the output {} comes from {}, not from a linear layer", Quoted(output), Describe(*op));
      }
      size_t slot = 0;
      while (!varying_.contains(op->inputs[slot])) ++slot;
      path.push_back({op, slot});
      if (is_layer) return path;
      op = wiring_.Writer(op->inputs[slot]);
    }
    Fail("the output {} has no linear layer before it", Quoted(output));
  }

  Shape ShapeOf(const Use& use) const {
    const std::optional<Shape> shape = facts_[use.variable()].type.shape();
    if (!shape) Fail("the shape of {} is not fixed", Quoted(use.variable()));
    return *shape;
  }

  void ReplaceLayer(Op& layer) {
    const OpView view = KnownOps().View(layer);
    const bool is_conv = layer.type == "conv";
    Shape shape = ShapeOf({&layer, 1});
    if (is_conv ? view.integer("group") != 1 : shape.rank() != 2) {
      Fail("{} is not a plain linear layer", Describe(layer));
    }
    int64_t& classes = shape[is_conv || view.flag("transpose_b") ? 0 : 1];
    old_classes_ = std::exchange(classes, classes_);
    axes_after_ = is_conv ? shape.rank() - 2 : 0;
    // As PyTorch does.
    const int64_t fan_in = shape.element_count() / classes_;
    bound_ = 1 / std::sqrt(static_cast<double>(fan_in));
    SetRandom({&layer, 1}, shape, "weights");
    if (!view.has_input(2)) return;
    SetRandom({&layer, 2}, {classes_}, "bias");
  }

  void SetRandom(const Use& use, const Shape& shape, const char* role) {
    std::vector<double> values(static_cast<size_t>(shape.element_count()));
    // The standard distributions differ between standard libraries.
    for (double& value : values) {
      value = bound_ * (std::ldexp(static_cast<double>(engine_() >> 11), -52) - 1);
    }
    Set(use, TensorOf(facts_[use.variable()].type.dtype, shape, values), role);
  }

  // Keeps the tensor's name if nothing else reads it.
  void Set(const Use& use, const Tensor& value, const char* role) {
    std::string& name = use.variable();
    if (model_.FindPersistable(name) == nullptr || !wiring_.IsReadOnce(name)) {
      name = model_.names.Take(use.op->name + "." + role);
    }
    model_.SetPersistable(name, value, IsFloat(value.dtype()));
  }

  // Fits an op after the layer to the new count, and tracks the axis of the classes through it.
  void Follow(const Use& step) {
    Op& op = *step.op;
    if (IsElementwise(op)) return FitOperands(step);
    const Dims* in = facts_.dims(step.variable());
    const Dims* out = facts_.dims(op.outputs[0]);
    if (in == nullptr || out == nullptr || op.type == kIdentityOp) return;
    const size_t axis = in->size() - 1 - axes_after_;
    if (op.type == "transpose") {
      const std::vector<int64_t> order = PermutationOf(KnownOps().View(op), in->size());
      axes_after_ = order.end() - std::ranges::find(order, static_cast<int64_t>(axis)) - 1;
    } else if (op.type == "resize") {
      FitSizes(op, axis, in->size());
    } else if (IsView(op) || in->size() != out->size()) {
      const size_t found = FindClassAxis(op, *in, axis, *out);
      axes_after_ = out->size() - 1 - found;
      if (op.type == "reshape") ReplaceSize({&op, 1}, found);
    }
  }

  void FitSizes(Op& resize, size_t axis, size_t rank) {
    constexpr size_t kSizes = 3;
    const OpView view = KnownOps().View(resize);
    const bool lists_all_axes =
        view.has_input(kSizes) && ShapeOf({&resize, kSizes}) == Shape{static_cast<int64_t>(rank)};
    if (lists_all_axes) ReplaceSize({&resize, kSizes}, axis);
  }

  size_t FindClassAxis(const Op& op, std::span<const Dim> in, size_t axis,
                       std::span<const Dim> out) const {
    for (size_t found = out.size(); found-- > 0;) {
      // A size that is given as -1 need not be known.
      const bool may_be_count = out[found] == old_classes_ || !out[found].is_number();
      const bool same_place = IsView(op)
                                  ? EqualProducts(in.subspan(axis + 1), out.subspan(found + 1))
                                  : out[found] == old_classes_;
      if (may_be_count && same_place) return found;
    }
    Fail("{} does not keep the classes on an axis of their own", Describe(op));
  }

  void FitOperands(const Use& step) {
    for (size_t slot = 0; slot < step.op->inputs.size(); ++slot) {
      if (slot == step.slot) continue;
      const Use use = {step.op, slot};
      Shape shape = ShapeOf(use);
      if (shape.rank() <= axes_after_) continue;
      int64_t& size = shape[shape.rank() - 1 - axes_after_];
      if (size != old_classes_ || (size == 1 && step.op->type != "add")) continue;
      if (step.op->type != "add") Fail("{} has a value for each old class", Describe(*step.op));
      size = classes_;
      SetRandom(use, shape, "bias");
    }
  }

  // Replaces the old count at an index of a list of sizes, if it is baked in there.
  void ReplaceSize(const Use& use, size_t index) {
    if (auto sizes = facts_.numbers(use.variable())) {
      if ((*sizes)[index] != old_classes_) return;
      (*sizes)[index] = classes_;
      return Set(use, IntsTensor(*sizes), "shape");
    }
    Op* writer = wiring_.Writer(use.variable());
    if (writer == nullptr || writer->type != "concat") return;
    for (size_t slot = 0; slot < writer->inputs.size(); ++slot) {
      const auto length = static_cast<size_t>(ShapeOf({writer, slot}).element_count());
      if (index < length) return ReplaceSize({writer, slot}, index);
      index -= length;
    }
  }

  void UpdateOutputs(const std::string& trained) {
    const ModelFacts after(model_);
    for (Variable& output : model_.blocks[0].outputs) {
      if (!output.type.dims) continue;
      Dims& declared = *output.type.dims;
      const Dims* old = facts_.dims(output.name);
      const Dims* now = after.dims(output.name);
      const bool comparable = old != nullptr && now != nullptr && old->size() == declared.size() &&
                              now->size() == declared.size();
      for (size_t axis = 0; axis < declared.size(); ++axis) {
        if (!declared[axis].is_number()) continue;
        if (output.name == trained && axis + 1 + axes_after_ == declared.size()) {
          declared[axis] = classes_;
        } else if (comparable && (*now)[axis].is_number() && (*now)[axis] != (*old)[axis]) {
          declared[axis] = (*now)[axis];
        }
      }
    }
    const Dims* dims = after.dims(trained);
    if (dims == nullptr) return;
    const bool has_axis = dims->size() > axes_after_;
    const Dim count = has_axis ? (*dims)[dims->size() - 1 - axes_after_] : Dim(0);
    if (count.is_number() && count != classes_) {
      Fail("the output would be {}, as the old count is baked in", ToString(*dims));
    }
  }

  EditableModel& model_;
  const Wiring wiring_;
  // As they were before.
  const ModelFacts facts_;
  std::unordered_set<std::string> varying_;
  int64_t classes_;
  int64_t old_classes_ = 0;
  // How many axes follow that of the classes, in the value at hand.
  size_t axes_after_ = 0;
  std::mt19937_64 engine_;
  double bound_ = 0;
};

}  // namespace

void ReplaceHead(EditableModel& model, const std::string& output, int64_t classes, uint64_t seed,
                 Notices& notices) {
  try {
    notices.push_back(HeadReplacer(model, classes, seed).Replace(output));
  } catch (const Error& error) {
    Fail("cannot give the model {} classes: {}. Export it with a last layer of that size.", classes,
         error.what());
  }
}

}  // namespace weir::adapt
