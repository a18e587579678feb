#include "framework/ir/infer.h"

#include <algorithm>
#include <utility>

#include "framework/tensor_values.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

// Enough for the pads of a tensor of the highest rank.
constexpr int64_t kMaxTrackedElements = 64;

std::string DescribeOperands(const OpView& view, std::span<const Facts* const> inputs) {
  std::string text;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    text += fmt::format("{}{} = {} {}", text.empty() ? "\n  " : ", ", view.def().input(i).name,
                        Quoted(view.op().inputs[i]), ToString(inputs[i]->type));
  }
  return text;
}

Dim BroadcastDim(const Dim& a, const Dim& b) {
  if (a == 1) return b;
  if (b == 1 || a == b) return a;
  if (a.is_number() && b.is_number()) {
    Fail("the sizes {} and {} do not broadcast. Make them equal, or one of them 1.", a.value(),
         b.value());
  }
  // Either of two names may turn out to be 1.
  if (!a.is_number() && !b.is_number()) return {};
  return a.is_number() ? a : b;
}

[[noreturn]] void FailOverflow() {
  Fail("a size overflows 64 bits. Check the numbers that it is made from.");
}

}  // namespace

Tensor ValueFromElements(const Facts& facts) {
  const std::optional<Shape> shape = facts.elements ? facts.type.shape() : std::nullopt;
  if (!facts.elements || !shape || !std::ranges::all_of(*facts.elements, &Dim::is_number))
    return {};
  std::vector<int64_t> values(facts.elements->size());
  std::ranges::transform(*facts.elements, values.begin(), &Dim::value);
  return TensorOf(facts.type.dtype, *shape, values);
}

InferContext::InferContext(const OpView& view, std::span<const Facts* const> inputs)
    : OpView(view), inputs_(inputs), outputs_(view.op().outputs.size()) {}

const Dims& InferContext::dims(size_t input) const {
  const std::optional<Dims>& known = inputs_[input]->type.dims;
  if (!known) Fail("the rank of {} is not known.", def().input(input).name);
  return *known;
}

std::optional<Dims> InferContext::elements(size_t input) const {
  const Facts& facts = *inputs_[input];
  if (facts.elements) return facts.elements;
  const std::optional<Shape> shape = facts.type.shape();
  const bool is_index = facts.type.dtype == DType::kI64 || facts.type.dtype == DType::kI32;
  if (!is_index || !shape) return std::nullopt;
  const bool needed = def().input(input).decides_shape && facts.constant.defined();
  if (!needed && shape->element_count() > kMaxTrackedElements) return std::nullopt;
  if (!facts.constant.defined()) return Dims(shape->element_count());
  const std::vector<int64_t> values = ValuesAs<int64_t>(facts.constant);
  return Dims(values.begin(), values.end());
}

std::optional<std::vector<int64_t>> InferContext::numbers(size_t input) const {
  const std::optional<Dims> known = elements(input);
  if (!known || !std::ranges::all_of(*known, &Dim::is_number)) return std::nullopt;
  std::vector<int64_t> values(known->size());
  std::ranges::transform(*known, values.begin(), &Dim::value);
  return values;
}

DType InferContext::CommonDType(size_t first, size_t last) const {
  for (size_t i = first + 1; i < std::min(last, input_count()); ++i) {
    if (has_input(i) && dtype(i) != dtype(first)) {
      Fail("the dtypes {} and {} differ. Cast one to the other.", ToString(dtype(first)),
           ToString(dtype(i)));
    }
  }
  return dtype(first);
}

DType InferContext::CommonFloatDType() const {
  if (!IsFloat(dtype(0))) Fail("it needs floats, not {}. Cast them first.", ToString(dtype(0)));
  return CommonDType();
}

void InferContext::RequireNumbers() const {
  if (dtype(0) == DType::kBool) Fail("it needs numbers, not bool. Cast them first.");
}

void InferContext::RequireRank(size_t input, size_t least, size_t most) const {
  if (rank(input) >= least && rank(input) <= most) return;
  Fail("{} has rank {}. Give it rank {}.", def().input(input).name, rank(input),
       least == most ? std::to_string(least) : fmt::format("{} to {}", least, most));
}

void InferContext::RequireIndices(size_t input, size_t most_rank) const {
  if (dtype(input) != DType::kI64 && dtype(input) != DType::kI32) {
    Fail("{} is {}. Cast it to i64.", def().input(input).name, ToString(dtype(input)));
  }
  RequireRank(input, 0, most_rank);
}

void InferContext::SetOutput(DType dtype, Dims dims, size_t output) {
  Shape known_part;
  for (const Dim& dim : dims) known_part.push_back(dim.is_number() ? dim.value() : 1);
  known_part.element_count();  // Refuses negative and oversized results.
  outputs_[output].type = {dtype, std::move(dims)};
}

std::vector<Facts> Infer(const OpView& view, std::span<const Facts* const> inputs) {
  InferContext context(view, inputs);
  const auto is_known = [](const Facts* facts) {
    return facts == nullptr || facts->has_rank_and_dtype();
  };
  try {
    if (std::ranges::all_of(inputs, is_known)) view.def().infer(context);
  } catch (const Error& error) {
    Fail("{}: {}{}", Describe(view.op()), error.what(), DescribeOperands(view, inputs));
  }
  return context.TakeOutputs();
}

size_t NormalizeAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    Fail("there is no axis {} at rank {}. Count from 0, or backwards from -1.", axis, rank);
  }
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<bool> MarkAxes(const std::vector<int64_t>& axes, size_t rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : axes) {
    const size_t index = NormalizeAxis(axis, rank);
    if (marked[index]) Fail("axis {} is listed twice. List it once.", index);
    marked[index] = true;
  }
  return marked;
}

Dim RequireEqual(const Dim& a, const Dim& b, std::string_view what) {
  if (a.is_number() && b.is_number() && a != b) {
    Fail("{} differ, {} vs {}. Check the shapes of the feeds and weights.", what, a.value(),
         b.value());
  }
  return b.is_number() || a.is_unknown() ? b : a;
}

Dims Broadcast(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return Broadcast(b, a);
  Dims result = a;
  const size_t skipped = a.size() - b.size();
  for (size_t i = 0; i < b.size(); ++i) result[skipped + i] = BroadcastDim(a[skipped + i], b[i]);
  return result;
}

Dim Sum(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return a == 0 ? b : a;
  if (!a.is_number() || !b.is_number()) return {};
  int64_t sum = 0;
  if (__builtin_add_overflow(a.value(), b.value(), &sum)) FailOverflow();
  return sum;
}

Dim Product(const Dim& a, const Dim& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (!a.is_number() || !b.is_number()) return {};
  int64_t product = 0;
  if (__builtin_mul_overflow(a.value(), b.value(), &product)) FailOverflow();
  return product;
}

Dim Product(std::span<const Dim> dims) {
  Dim product = 1;
  for (const Dim& dim : dims) product = Product(product, dim);
  return product;
}

}  // namespace weir
