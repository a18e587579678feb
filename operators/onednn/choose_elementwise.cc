// Elementwise functions, `sum` and `concat`. All follow the layout that their inputs are in.

#include <fmt/format.h>

#include <algorithm>

#include "framework/ir/infer.h"
#include "operators/defs/elementwise.h"
#include "operators/onednn/choose.h"
#include "operators/onednn/kernels/elementwise.h"
#include "platform/onednn/version.h"

namespace weir::onednn {
namespace {

// With more, oneDNN makes one pass over the output for each term.
constexpr size_t kMaxSumTerms = 16;

KernelChoice ChooseUnary(const Problem& p) {
  const FunctionCall call = FunctionCallOf(p);
  if (const auto objection = ObjectionTo(call)) return Decline(*objection);
  return InPlace(
      InLayout(Accept<Unary>({call, p.output().size(), ThreadsOf(p)}), p.inputs[0].layout));
}

// For inputs that all have the output's shape: the first layout that is not plain.
Layout CommonLayout(const Problem& p) {
  for (const Operand& input : p.inputs) {
    if (input.shape != p.output().shape) return {};
  }
  for (const Operand& input : p.inputs) {
    if (!input.layout.is_plain()) return input.layout;
  }
  return {};
}

Shape WithRank(const Shape& shape, size_t rank) {
  Shape padded;
  for (size_t axis = shape.rank(); axis < rank; ++axis) padded.push_back(1);
  for (const int64_t size : shape) padded.push_back(size);
  return padded;
}

// Merges neighbouring axes that are both broadcast or both not, as oneDNN has fast code for only a
// few patterns of low rank.
void SetMergedShapes(const Shape& left, const Shape& right, Binary::Params& params) {
  for (size_t axis = 0; axis < left.rank(); ++axis) {
    if (left[axis] == 1) continue;
    const size_t rank = params.left.rank();
    if (rank > 0 && (params.right[rank - 1] == 1) == (right[axis] == 1)) {
      params.left[rank - 1] *= left[axis];
      params.right[rank - 1] *= right[axis];
    } else {
      params.left.push_back(left[axis]);
      params.right.push_back(right[axis]);
    }
  }
  if (params.left.rank() == 0) params.left = params.right = {1};
}

KernelChoice ChooseBinary(const Problem& p) {
  const Shape& shape = p.output().shape;
  const auto is_whole = [&](size_t input) { return p.inputs[input].size() == p.output().size(); };
  Binary::Params params{
      .function = FunctionCallOf(p).function, .swapped = !is_whole(0), .threads = ThreadsOf(p)};
  if (!is_whole(0) && !is_whole(1)) return Decline("both operands broadcast");
  if (params.swapped && (params.function == Function::kSub || params.function == Function::kDiv)) {
    return Decline("the first operand broadcasts");
  }
  const size_t left = params.swapped ? 1 : 0;
  const Shape right = WithRank(p.shape(1 - left), shape.rank());

  if (is_whole(1 - left)) {
    SetMergedShapes(shape, right, params);
    return InPlace(InLayout(Accept<Binary>(params), CommonLayout(p), 2), left);
  }
  // An operand with one pixel is the same in every layout, so the other may keep its own.
  const bool keeps_layout = p.shape(left) == shape && SizeOfAxes(right, 2) == 1;
  Layout layout = keeps_layout ? p.inputs[left].layout : Layout{};
  if (!layout.is_plain() && right[1] > 1) {
    params.format = FormatOf(layout, shape[1]);
    params.left = {shape[0], shape[1], 1, SizeOfAxes(shape, 2)};
    params.right = {right[0], right[1], 1, 1};
    layout = LayoutOf(params.format, shape[1]);
  } else {
    SetMergedShapes(shape, right, params);
  }
  KernelChoice choice = InLayout(Accept<Binary>(params), layout, 2);
  choice.input_layouts[1 - left] = {};
  return InPlace(std::move(choice), left);
}

KernelChoice ChooseSum(const Problem& p) {
  if (p.inputs.size() > kMaxSumTerms) {
    return Decline(fmt::format("adds at most {} terms in one pass", kMaxSumTerms));
  }
  const int64_t count = p.output().size();
  if (std::ranges::any_of(p.inputs, [&](const Operand& term) { return term.size() != count; })) {
    return Decline("a term broadcasts");
  }
  return InPlace(InLayout(Accept<Sum>({p.inputs.size(), count, ThreadsOf(p)}), CommonLayout(p),
                          p.inputs.size()));
}

// The format of the first input that is not plain, if its block divides every input's channels.
Format ConcatFormat(const Problem& p) {
  const auto leader =
      std::ranges::find_if(p.inputs, [](const Operand& input) { return !input.layout.is_plain(); });
  if (leader == p.inputs.end()) return Format::kPlain;
  const int64_t block = leader->layout.channel_block;
  const Format format = FormatOf(leader->layout, leader->shape[1]);
  const auto fits = [&](const Operand& input) { return input.shape[1] % block == 0; };
  return format == Format::kChannelsLast || std::ranges::all_of(p.inputs, fits) ? format
                                                                                : Format::kPlain;
}

KernelChoice ChooseConcat(const Problem& p) {
  const Shape& shape = p.output().shape;
  const size_t axis = NormalizeAxis(p.integer("axis"), shape.rank());
  const Format format = ConcatFormat(p);
  const auto layout_of = [&](const Shape& operand) {
    return format == Format::kPlain ? Layout{} : LayoutOf(format, operand[1]);
  };
  // The rows are whatever lies outside the axis in memory.
  Concat::Params params{.rows = SizeOfAxes(shape, 0, axis), .threads = ThreadsOf(p)};
  if (axis == 1 && format == Format::kChannelsLast) params.rows *= SizeOfAxes(shape, 2);
  if (axis > 1) params.rows /= layout_of(shape).channel_block;
  for (const Operand& input : p.inputs) params.widths.push_back(input.size() / params.rows);

  KernelChoice choice = Accept<Concat>(params);
  choice.output_layout = layout_of(shape);
  for (const Operand& input : p.inputs) choice.input_layouts.push_back(layout_of(input.shape));
  return choice;
}

}  // namespace

std::optional<std::string> ObjectionTo(const FunctionCall& call) {
  if (call.function == Function::kClip && !(call.alpha <= call.beta)) {
    return "clip's min is above its max";
  }
  if (call.function == Function::kSoftplus) {
    return "oneDNN's softplus gives negative results for some inputs, such as -20";
  }
  if (call.function == Function::kGelu && EffectiveInstructionSet() == InstructionSet::kAvx512) {
    return "with AVX-512, oneDNN's gelu is inexact in its tail and turns an infinity into NaN";
  }
  return std::nullopt;
}

void AddElementwiseKernels(KernelLibrary& library) {
  for (const FunctionInfo& info : kFunctions) {
    // oneDNN's log is off by 1.4e-6 around 1.
    if (info.function == Function::kLog || ObjectionTo({info.function})) continue;
    if (Unary::Has(info.function)) library.Add(std::string(info.name), ChooseUnary);
    if (Binary::Has(info.function)) library.Add(std::string(info.name), ChooseBinary);
  }
  library.Add("sum", ChooseSum);
  library.Add("concat", ChooseConcat);
}

}  // namespace weir::onednn
