#include "tools/cli/input_shapes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "framework/ir/program_names.h"
#include "platform/fail.h"
#include "platform/parse_number.h"
#include "platform/strings.h"

namespace weir::cli {
namespace {

// What the suggested option gives an open dimension.
constexpr int64_t kExampleSize = 128;

Shape ParseShape(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = Trim(text.substr(1, text.size() - 2));
  if (text.empty()) return {};
  Shape shape;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of("xX,", start), text.size());
    const std::string_view part = Trim(text.substr(start, end - start));
    const int64_t size = ParseNumber<int64_t>(part).value_or(-1);
    if (size < 0) {
      Fail("{} is not a size. Write a shape as 1x3x224x224 or 1,3,224,224.", Quoted(part));
    }
    shape.push_back(size);
    start = end + 1;
  }
  return shape;
}

std::string ShellWord(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:=,").find(letter) != std::string::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : Printable(text))
    word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string OptionFor(const std::string& name, const Shape& shape) {
  return " --shape " + ShellWord(fmt::format("{}={}", name, fmt::join(shape, "x")));
}

void CheckFits(const Variable& input, const Shape& shape) {
  if (!input.type.dims) return;
  const Dims& dims = *input.type.dims;
  const std::string clash = fmt::format("the shape is {}, but the model takes {} for {}",
                                        ToString(shape), ToString(input.type), Quoted(input.name));
  if (dims.size() != shape.rank()) {
    Fail("{}. Give it rank {}, not {}.", clash, dims.size(), shape.rank());
  }
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis].is_number() && dims[axis].value() != shape[axis]) {
      Fail("{}. Give axis {} the size {}.", clash, axis, dims[axis].value());
    }
  }
}

}  // namespace

void FailNoInput(const std::string& name, const std::vector<Variable>& inputs,
                 const std::vector<std::string>& candidates) {
  Fail("the model has no input {}.{} Use one of its inputs: {}.", Quoted(name),
       DidYouMean(name, candidates), QuotedList(NamesOf(inputs)));
}

void InputShapes::Add(const Variable& input, const Shape& shape) {
  CheckFits(input, shape);
  const Shape& earlier = shapes_.try_emplace(input.name, shape).first->second;
  if (earlier != shape) {
    Fail("{} already has the shape {}. Give its shape once.", Quoted(input.name),
         ToString(earlier));
  }
  if (!input.type.dims) return;
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    const Dim& dim = (*input.type.dims)[axis];
    if (dim.is_named()) named_sizes_.try_emplace(dim.name(), shape[axis]);
  }
}

void InputShapes::AddGiven(const std::string& name, const Shape& shape) {
  const auto input = std::ranges::find(inputs_, name, &Variable::name);
  if (input != inputs_.end()) Add(*input, shape);
}

void InputShapes::AddOption(const std::string& option) {
  const size_t equals = option.rfind('=');
  if (equals == std::string::npos) {
    if (inputs_.size() == 1) return Add(inputs_[0], ParseShape(option));
    Fail("it names no input. Write NAME=SHAPE with one of: {}.", QuotedList(NamesOf(inputs_)));
  }
  const std::string name = option.substr(0, equals);
  const auto input = std::ranges::find(inputs_, name, &Variable::name);
  if (input == inputs_.end()) FailNoInput(name, inputs_, NamesOf(inputs_));
  Add(*input, ParseShape(std::string_view(option).substr(equals + 1)));
}

std::vector<Shape> InputShapes::Settle(const std::vector<Variable>& wanted) const {
  std::map<std::string, int64_t> sizes = named_sizes_;
  // The batch is 1 also where it is not the first axis, as in a recurrent state.
  for (const auto& [name, type] : inputs_) {
    if (type.dims && !type.dims->empty() && type.dims->front().is_named()) {
      sizes.try_emplace(type.dims->front().name(), 1);
    }
  }

  std::vector<Shape> shapes;
  std::vector<std::string> open_inputs;
  std::string options;
  for (const auto& [name, type] : wanted) {
    if (const auto given = shapes_.find(name); given != shapes_.end()) {
      shapes.push_back(given->second);
      continue;
    }
    bool is_open = !type.dims;
    Shape shape = is_open ? Shape{1, kExampleSize} : Shape{};
    for (const Dim& dim : type.dims.value_or(Dims{})) {
      if (dim.is_number()) {
        shape.push_back(dim.value());
      } else if (const auto known = sizes.find(dim.name()); known != sizes.end()) {
        shape.push_back(known->second);
      } else if (shape.rank() == 0) {
        shape.push_back(1);
      } else {
        is_open = true;
        shape.push_back(kExampleSize);
        // The option that is suggested for this input will settle the name for the others.
        if (dim.is_named()) sizes[dim.name()] = kExampleSize;
      }
    }
    shapes.push_back(shape);
    if (!is_open) continue;
    open_inputs.push_back(Quoted(name) + " " + ToString(type));
    options += OptionFor(name, shape);
  }
  if (!options.empty()) {
    Fail(
        "the model leaves sizes open in {}. Give files with --input, or add this, with your own "
        "sizes in place of {}:{}",
        fmt::join(open_inputs, ", "), kExampleSize, options);
  }
  return shapes;
}

}  // namespace weir::cli
