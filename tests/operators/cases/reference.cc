// Evaluation, and the references that move or reduce elements.

#include "tests/operators/cases/reference.h"

#include <cmath>
#include <stdexcept>
#include <utility>

namespace weir::cases {
namespace {

Array Generate(DType dtype, const Ints& shape, const std::function<double(const Ints&)>& element) {
  Array y = Zeros(dtype, shape);
  Ints index(shape.size());
  for (double& value : y.values) {
    value = element(index);
    Advance(index, shape);
  }
  return y;
}

double At(const Array& x, const Ints& index) { return x.values[OffsetOf(index, x.shape)]; }

Array Transpose(const Call& c) {
  const Array& x = c.inputs[0];
  const Ints perm = c.attributes.at("perm").AsInts();
  Ints shape;
  for (const int64_t axis : perm) shape.push_back(x.shape[axis]);
  Ints source(perm.size());
  return Generate(x.dtype, shape, [&](const Ints& index) {
    for (size_t i = 0; i < perm.size(); ++i) source[perm[i]] = index[i];
    return At(x, source);
  });
}

Array Concat(const Call& c) {
  const int64_t axis = c.Axis(0);
  Ints shape = c.inputs[0].shape;
  for (size_t i = 1; i < c.inputs.size(); ++i) shape[axis] += c.inputs[i].shape[axis];
  return Generate(c.inputs[0].dtype, shape, [&](Ints index) {
    const Array* part = c.inputs.data();
    for (; index[axis] >= part->shape[axis]; ++part) index[axis] -= part->shape[axis];
    return At(*part, index);
  });
}

Array Tile(const Call& c) {
  const Array& x = c.inputs[0];
  Ints shape = x.shape;
  for (int64_t i = 0; i < x.rank(); ++i) shape[i] *= c.inputs[1].integers[i];
  return Generate(x.dtype, shape, [&](Ints index) {
    for (int64_t i = 0; i < x.rank(); ++i) index[i] %= x.shape[i];
    return At(x, index);
  });
}

Array Expand(const Call& c) {
  const Array& x = c.inputs[0];
  return Generate(x.dtype, BroadcastShape(x.shape, c.inputs[1].integers),
                  [&](const Ints& index) { return At(x, index); });
}

Array Gather(const Call& c) {
  const Array& x = c.inputs[0];
  const Array& indices = c.inputs[1];
  const int64_t axis = c.Axis(0);
  Ints shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return Generate(x.dtype, shape, [&](Ints index) {
    const auto first = index.begin() + axis;
    const auto chosen = static_cast<int64_t>(At(indices, {first, first + indices.rank()}));
    index.insert(index.erase(first, first + indices.rank()),
                 chosen < 0 ? chosen + x.shape[axis] : chosen);
    return At(x, index);
  });
}

Array GatherElements(const Call& c) {
  const Array& x = c.inputs[0];
  const int64_t axis = c.Axis(0);
  return Generate(x.dtype, c.inputs[1].shape, [&](Ints index) {
    index[axis] = (static_cast<int64_t>(At(c.inputs[1], index)) + x.shape[axis]) % x.shape[axis];
    return At(x, index);
  });
}

// `line` holds the elements that one output stands for.
double Summarize(const std::string& type, const std::vector<double>& line) {
  // Wider than the kernels' own sums, so that f64 cases are checked too.
  long double total = type == "reduce_prod" ? 1 : 0;
  size_t highest = 0;
  size_t lowest = 0;
  const bool multiplies = total == 1;
  for (size_t i = 0; i < line.size(); ++i) {
    total = multiplies ? total * line[i] : total + line[i];
    if (line[i] > line[highest]) highest = i;
    if (line[i] < line[lowest]) lowest = i;
  }
  if (type == "arg_max") return static_cast<double>(highest);
  if (type == "arg_min") return static_cast<double>(lowest);
  if (type == "reduce_max") return line[highest];
  if (type == "reduce_min") return line[lowest];
  return static_cast<double>(type == "reduce_mean" ? total / line.size() : total);
}

Array Reduce(const Call& c) {
  const Array& x = c.inputs[0];
  const bool gives_index = c.type.starts_with("arg_");
  std::vector<bool> reduced(x.rank(), !gives_index && !c.has(1));
  if (gives_index) reduced[c.Axis(0)] = true;
  for (const int64_t axis : c.has(1) ? c.inputs[1].integers : Ints{}) {
    reduced[(axis + x.rank()) % x.rank()] = true;
  }
  Ints with_ones;
  Ints without;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    with_ones.push_back(reduced[axis] ? 1 : x.shape[axis]);
    if (!reduced[axis]) without.push_back(x.shape[axis]);
  }
  std::vector<std::vector<double>> lines(CountOf(without));
  Ints index(x.rank());
  for (const double value : x.values) {
    lines[OffsetOf(index, with_ones)].push_back(value);
    Advance(index, x.shape);
  }
  Array y{gives_index ? DType::kI64 : x.dtype,
          c.Get("keepdims", true).AsBool() ? with_ones : without};
  for (const std::vector<double>& line : lines) y.values.push_back(Summarize(c.type, line));
  return y;
}

References AllReferences() {
  References references = {{"transpose", Transpose}, {"concat", Concat},
                           {"tile", Tile},           {"expand", Expand},
                           {"gather", Gather},       {"gather_elements", GatherElements}};
  for (const char* type : {"reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min",
                           "arg_max", "arg_min"}) {
    references[type] = Reduce;
  }
  AddElementwiseReferences(references);
  AddGradientReferences(references);
  AddLayerReferences(references);
  return references;
}

}  // namespace

Attribute Call::Get(const char* name, const Attribute& fallback) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? fallback : found->second;
}

int64_t Call::Axis(int64_t fallback) const {
  const int64_t axis = Get("axis", fallback).AsInt();
  return axis < 0 ? axis + inputs[0].rank() : axis;
}

Array Apply(const std::string& type, std::vector<Array> inputs, Attributes attributes) {
  static const References references = AllReferences();
  const auto found = references.find(type);
  if (found == references.end()) {
    throw std::invalid_argument(type + " has no reference. Write out the case's result.");
  }
  return found->second({type, std::move(inputs), std::move(attributes)});
}

Array Evaluate(const Expression& expression) {
  if (expression.type.empty()) return expression.tensor;
  std::vector<Array> inputs;
  for (const Expression& operand : expression.operands) inputs.push_back(Evaluate(operand));
  return Apply(expression.type, std::move(inputs), expression.attributes);
}

Array Scalar(double value) { return {DType::kF64, {}, {value}}; }

void Advance(Ints& index, const Ints& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return;
    index[axis] = 0;
  }
}

int64_t OffsetOf(const Ints& index, const Ints& shape) {
  const size_t added = index.size() - shape.size();
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : index[added + axis]);
  }
  return offset;
}

Ints BroadcastShape(const Ints& a, const Ints& b) {
  if (a.size() < b.size()) return BroadcastShape(b, a);
  Ints shape = a;
  for (size_t back = 1; back <= b.size(); ++back) {
    if (a[a.size() - back] == 1) shape[a.size() - back] = b[b.size() - back];
  }
  return shape;
}

}  // namespace weir::cases
