#include "executor/compiler/runtime/given_inputs.h"

#include <utility>

#include "platform/strings.h"

namespace weir::compiled {

std::optional<size_t> GivenInputs::IndexOf(const std::string& name) const {
  for (size_t i = 0; i < declared_.size(); ++i) {
    if (name == declared_[i].name) return i;
  }
  return std::nullopt;
}

void GivenInputs::FailNoInput(const std::string& cause) const {
  std::vector<std::string> names;
  for (const TensorSpec& input : declared_) names.emplace_back(input.name);
  throw Error(cause + ". Write NAME=FILE with one of: " + QuotedList(names) + ".");
}

void GivenInputs::Add(const std::string& option) {
  // Both names and paths may hold `=`. The longest name wins.
  for (size_t split = option.size(); split-- > 0;) {
    if (option[split] != '=') continue;
    const std::optional<size_t> index = IndexOf(option.substr(0, split));
    if (index) return AddValue(*index, option.substr(split + 1));
  }
  std::error_code ignored;
  if (option.find('=') != std::string::npos && !std::filesystem::exists(option, ignored)) {
    FailNoInput("the model has no input " + Quoted(option.substr(0, option.find('='))));
  }
  if (declared_.size() == 1) return AddValue(0, option);
  for (auto& [name, array] : ReadArrays(option)) {
    const std::optional<size_t> index = IndexOf(name);
    if (!index) FailNoInput(name.empty() ? "it names no input" : "no input is " + Quoted(name));
    AddArray(*index, std::move(array));
  }
}

void GivenInputs::AddValue(size_t index, const std::string& value) {
  const TensorSpec& input = declared_[index];
  if (std::optional<Array> scalar = ParseScalar(value, input.dtype)) {
    for (size_t axis = 0; axis < input.shape.rank(); ++axis) scalar->shape.push_back(1);
    return AddArray(index, std::move(*scalar));
  }
  std::map<std::string, Array> arrays = ReadArrays(value);
  const auto found = arrays.size() == 1 ? arrays.begin() : arrays.find(input.name);
  if (found == arrays.end()) {
    throw Error("the file has no array " + Quoted(input.name) +
                ". Save the array under that name, or alone.");
  }
  AddArray(index, std::move(found->second));
}

void GivenInputs::AddArray(size_t index, Array array) {
  const TensorSpec& input = declared_[index];
  if (arrays_[index]) throw Error(Quoted(input.name) + " is given twice. Give it once.");
  if (array.dtype != input.dtype) {
    notes_.push_back("converted " + Quoted(input.name) + " from " +
                     std::string(ToString(array.dtype)) + " to " +
                     std::string(ToString(input.dtype)));
    array = Converted(array, input.dtype);
  }
  arrays_[index] = std::move(array);
}

std::vector<Array> GivenInputs::Finish() {
  const auto suits = [](const std::optional<Array>& array, const TensorSpec& input) {
    return !array || array->shape == input.shape;
  };
  const auto fitting = std::ranges::find_if(spec_.shape_sets, [&](const ShapeSet& set) {
    return std::ranges::equal(arrays_, set.inputs, suits);
  });
  // If there is none, the run says what is wrong.
  const std::vector<TensorSpec>& inputs =
      fitting == spec_.shape_sets.end() ? declared_ : fitting->inputs;
  std::vector<Array> arrays;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!arrays_[i]) {
      arrays_[i].emplace(inputs[i].dtype, inputs[i].shape);
      notes_.push_back("generated " + Quoted(inputs[i].name) + " " + inputs[i].TypeText() +
                       ": zeros");
    }
    arrays.push_back(std::move(*arrays_[i]));
  }
  return arrays;
}

}  // namespace weir::compiled
