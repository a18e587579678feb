#include "tests/executor/differential/graph_maker.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "framework/tensor_values.h"
#include "tests/support/models.h"

namespace weir::differential {
namespace {

constexpr int64_t kMaxElements = 20'000;
// Keeps rounding errors small beside 1, whatever cancels later.
constexpr double kMaxFloat = 16;

bool OnlyMovesData(const std::string& type) {
  static const std::set<std::string> types = {
      "constant", "identity", "reshape", "flatten", "squeeze", "unsqueeze", "transpose",
      "concat",   "split",    "slice",   "expand",  "tile",    "pad",       "gather",
      "where",    "cast",     "neg",     "abs",     "max",     "min",       "reduce_max"};
  return types.contains(type);
}

// Those whose integer or bool results do not jump when an input is rounded differently.
bool IgnoresRounding(const std::string& type) {
  return type == "shape" || type == "size" || type == "is_nan" || type == "if" || type == "while";
}

void RequireModest(const Tensor& value) {
  if (value.size() > kMaxElements) throw Error("too many elements");
  if (!IsFloat(value.dtype())) return;
  for (const double element : ValuesAs<double>(value)) {
    if (std::isnan(element) || std::abs(element) > kMaxFloat) throw Error("too large a value");
  }
}

}  // namespace

GraphMaker::GraphMaker(unsigned seed) : random_(seed), trials_(3) { AddInputs(); }

void GraphMaker::AddInputs() {
  const auto channels = OneOf<int64_t>({1, 3, 8, 16, 16, 32});
  const auto width = OneOf<int64_t>({4, 5, 8});
  const std::vector<Variable> inputs = {
      {"count", {DType::kI64, {}}},
      {"indices", {DType::kI64, {"length"}}},
      {"row", {DType::kF32, {width}}},
      {"tokens", {DType::kF32, {"batch", "length", width}}},
      {"image", {DType::kF32, {"batch", channels, "height", width}}}};
  const bool is_static = OneIn(4);
  const int64_t least = Below(2);
  std::map<std::string, int64_t> sizes;
  for (size_t trial = 0; trial < trials_.size(); ++trial) {
    for (const char* name : {"batch", "length", "height"}) {
      if (trial == 0 || !is_static) sizes[name] = trial == 2 ? least + Below(2) : 2 + Below(5);
    }
    for (const auto& [name, type] : inputs) {
      Shape shape;
      for (const Dim& dim : type.dims.value_or(Dims{})) {
        shape.push_back(dim.is_named() ? sizes[dim.name()] : dim.value());
      }
      const Tensor floats = RandomFloats(shape, random_());
      std::vector<int64_t> integers(floats.size());
      for (int64_t& integer : integers) integer = Below(4);
      trials_[trial][name] = IsFloat(type.dtype) ? floats : Tensor::FromValues(shape, integers);
    }
  }
  for (const auto& [name, type] : inputs) {
    const TensorType fixed = TensorType::Of(type.dtype, Sample(name).shape());
    model_.program.AddInput(0, {name, is_static ? fixed : OneIn(10) ? TensorType() : type});
    visible_.push_back(name);
  }
}

RandomGraph GraphMaker::Make() {
  AddMotifs(4 + Below(14));
  std::set<Name> outputs = {visible_.back()};
  for (int64_t extra = Below(5); extra > 0; --extra) {
    outputs.insert(visible_[Below(std::ssize(visible_))]);
  }
  body_.outputs = {outputs.begin(), outputs.end()};
  AppendBody(body_, 0, model_.program);
  RandomGraph graph{model_};
  for (const Values& values : trials_) {
    Trial& trial = graph.trials.emplace_back();
    for (const Variable& input : model_.program.inputs()) {
      trial.feeds[input.name] = values.at(input.name);
    }
    for (const Name& output : outputs) trial.expected.push_back(values.at(output).Clone());
  }
  return graph;
}

void GraphMaker::AddMotifs(int64_t count) {
  for (int64_t attempts = 4 * count; count > 0 && attempts > 0; --attempts) {
    const size_t visible = visible_.size();
    try {
      AddMotif(*this);
      --count;
    } catch (const Error&) {
      visible_.resize(visible);  // What it wrote so far stays, as dead code.
    }
  }
}

std::vector<int64_t> GraphMaker::Permutation(int64_t size) {
  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random_);
  return order;
}

GraphMaker::Name GraphMaker::Pick(const Filter& filter) {
  Names candidates;
  std::ranges::copy_if(visible_, std::back_inserter(candidates), filter);
  if (candidates.empty()) throw Error("no such value");
  return OneIn(3) ? candidates[Below(std::ssize(candidates))] : candidates.back();
}

GraphMaker::Name GraphMaker::PickFloats(int64_t least_rank, int64_t most_rank) {
  return Pick([&](const Name& name) {
    return Sample(name).dtype() == DType::kF32 && Rank(name) >= least_rank &&
           Rank(name) <= most_rank;
  });
}

GraphMaker::Name GraphMaker::PickLike(const Name& other) {
  return Pick([&](const Name& name) {
    return name == other || (ToString(Sample(name)) == ToString(Sample(other)) && OneIn(2));
  });
}

GraphMaker::Name GraphMaker::Constant(const Tensor& value) {
  Name name = NewName();
  for (Values& values : trials_) values[name] = value;
  if (OneIn(2)) {
    body_.nodes.push_back({{"constant", {}, {name}, {{"value", value}}}});
  } else {
    model_.program.AddPersistable({name, TensorType::Of(value.dtype(), value.shape())});
    model_.scope.Set(name, value);
  }
  return name;
}

GraphMaker::Name GraphMaker::Weights(const Shape& shape, float low, float high) {
  Name name = Constant(RandomFloats(shape, random_(), low, high));
  // Others may then read it too, or fold it, or return it.
  if (OneIn(6)) visible_.push_back(name);
  return name;
}

GraphMaker::Name GraphMaker::Ints(const std::vector<int64_t>& values) {
  return Constant(IntsTensor(values));
}

GraphMaker::Name GraphMaker::Call(std::string type, Names inputs, Attributes attributes) {
  return Append({{std::move(type), std::move(inputs), {}, std::move(attributes)}}, 1)[0];
}

GraphMaker::Names GraphMaker::Append(Node node, size_t outputs) {
  Op& op = node.op;
  std::generate_n(std::back_inserter(op.outputs), outputs, [&] { return NewName(); });
  const bool exact = std::ranges::all_of(op.inputs, [&](const Name& x) { return IsExact(x); });
  for (Values& values : trials_) {
    Interpret(node, values);
    for (const Name& output : op.outputs) RequireModest(values.at(output));
  }
  for (const Name& output : op.outputs) {
    if (IsFloat(Sample(output).dtype())) {
      if (!exact || !OnlyMovesData(op.type)) rounded_.insert(output);
    } else if (!exact && !IgnoresRounding(op.type)) {
      throw Error("rounding could change the result");
    }
    visible_.push_back(output);
  }
  return body_.nodes.emplace_back(std::move(node)).op.outputs;
}

Body GraphMaker::MakeBody(const Names& like, const Writer& write) {
  // A copy writes the block, so that its values are never visible outside, even after a failure.
  GraphMaker inner = *this;
  inner.random_.seed(random_());
  inner.body_ = {};
  ++inner.depth_;
  for (const Name& first : like) {
    const Name name = inner.body_.inputs.emplace_back(inner.NewName());
    for (Values& values : inner.trials_) values[name] = values.at(first);
    if (IsFloat(Sample(first).dtype())) inner.rounded_.insert(name);
    inner.visible_.push_back(name);
  }
  inner.body_.outputs = write(inner, Names(inner.body_.inputs));
  model_ = inner.model_;
  names_ = inner.names_;
  for (size_t i = 0; i < trials_.size(); ++i) trials_[i].merge(inner.trials_[i]);
  return std::move(inner.body_);
}

}  // namespace weir::differential
