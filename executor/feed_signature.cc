#include "executor/feed_signature.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "framework/ir/program_names.h"
#include "framework/ir/type_relations.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

bool IsFullyDeclared(const Variable& variable) {
  return variable.type.dims && variable.type.dtype != DType::kUnknown;
}

}  // namespace

void CheckNames(const Program& program, const std::vector<std::string>& feeds,
                const std::vector<std::string>& fetches) {
  const std::vector<std::string> names = VariablesOfBlockZero(program);
  const std::unordered_set<std::string_view> known(names.begin(), names.end());
  std::unordered_set<std::string_view> fed;
  for (const std::string& feed : feeds) {
    if (!known.contains(feed)) {
      Fail("the model has no input {}.{} Feed its inputs: {}.", Quoted(feed),
           DidYouMean(feed, names), QuotedList(NamesOf(program.inputs())));
    }
    if (!fed.insert(feed).second) Fail("{} is fed twice. Name it once.", Quoted(feed));
  }
  for (const std::string& fetch : fetches) {
    if (!known.contains(fetch)) {
      Fail(
          "the model has no variable {} outside sub-blocks.{} Fetch an op's result, or the "
          "outputs: {}.",
          Quoted(fetch), DidYouMean(fetch, names), QuotedList(NamesOf(program.outputs())));
    }
  }
}

FeedSignature::FeedSignature(const Program& program, const std::vector<std::string>& names) {
  std::map<std::string_view, TensorType> types;
  for (const Variable& input : program.inputs()) types[input.name] = input.type;
  for (const Persistable& kept : program.persistables())
    types[kept.name] = TensorType(kept.type.dtype);
  std::map<std::string, std::pair<size_t, size_t>> first_with_name;
  for (size_t feed = 0; feed < names.size(); ++feed) {
    const Dims dims = declared_.emplace_back(Variable{names[feed], types[names[feed]]})
                          .type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].is_named()) continue;
      const auto [first, is_new] = first_with_name.try_emplace(dims[axis].name(), feed, axis);
      if (is_new) continue;
      twins_.push_back({feed, axis, first->second.first, first->second.second});
      twin_names_.push_back(dims[axis].name());
    }
  }
}

void FeedSignature::Check(std::span<const Tensor> feeds, std::string& key) const {
  if (feeds.size() != declared_.size()) {
    Fail("there are {} feeds. Give one for each of {}.", feeds.size(),
         QuotedList(NamesOf(declared_)));
  }
  key.clear();
  for (size_t i = 0; i < feeds.size(); ++i) {
    const auto& [name, type] = declared_[i];
    if (!Fits(feeds[i], type)) {
      const bool dtype_differs = type.dtype != DType::kUnknown && type.dtype != feeds[i].dtype();
      Fail("the input {} is {}, but the model takes {}. Feed a tensor of that {}.", Quoted(name),
           ToString(feeds[i]), ToString(type), dtype_differs ? "dtype" : "shape");
    }
    if (IsFullyDeclared(declared_[i])) continue;
    key += static_cast<char>(feeds[i].dtype());
    key += static_cast<char>(feeds[i].shape().rank());
  }
  if (std::ranges::any_of(twins_, [&](const Twin& twin) { return twin.Differs(feeds); })) {
    for (const Twin& twin : twins_) key += twin.Differs(feeds) ? '!' : '=';
  }
}

bool FeedSignature::is_fully_declared() const {
  return std::ranges::all_of(declared_, IsFullyDeclared);
}

void FeedSignature::Describe(std::span<const Tensor> feeds, Graph& graph) const {
  std::vector<Dims> dims;
  for (size_t i = 0; i < declared_.size(); ++i) {
    const std::optional<Dims>& declared = declared_[i].type.dims;
    dims.push_back(declared ? *declared : Dims(feeds[i].shape().rank()));
    // The names that passes make up for unknown sizes must differ from these.
    for (const Dim& dim : dims.back()) graph.names.Reserve(dim.name());
  }
  for (const Twin& twin : twins_) {
    if (!feeds.empty() && twin.Differs(feeds)) dims[twin.feed][twin.axis] = {};
  }
  for (size_t i = 0; i < declared_.size(); ++i) {
    const DType dtype = feeds.empty() ? declared_[i].type.dtype : feeds[i].dtype();
    graph.facts[declared_[i].name] = {{dtype, dims[i]}};
  }
}

std::string FeedSignature::Disagreements(std::span<const Tensor> feeds) const {
  std::string text;
  for (size_t i = 0; i < twins_.size(); ++i) {
    const Twin& twin = twins_[i];
    if (!twin.Differs(feeds)) continue;
    text += fmt::format("\n  The dimension {} is {} in {} but {} in {}. Give it one size.",
                        Quoted(twin_names_[i]), feeds[twin.first_feed].shape()[twin.first_axis],
                        Quoted(declared_[twin.first_feed].name),
                        feeds[twin.feed].shape()[twin.axis], Quoted(declared_[twin.feed].name));
  }
  return text;
}

}  // namespace weir
