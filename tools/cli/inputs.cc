#include "tools/cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "executor/feed_signature.h"
#include "framework/convert_checked.h"
#include "framework/formats/npy.h"
#include "framework/ir/program_names.h"
#include "framework/passes/graph.h"
#include "operators/builtins.h"
#include "operators/import/onnx.h"
#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"
#include "tools/cli/input_shapes.h"
#include "tools/cli/input_values.h"
#include "tools/cli/output.h"
#include "tools/cli/program_facts.h"
#include "tools/cli/random_values.h"

namespace weir::cli {
namespace {

enum class FileKind { kNpy, kNpz, kOnnx };

// By content where a format has a signature, so that a misnamed file works.
FileKind KindOf(const std::filesystem::path& path) {
  const InputFile file(path);
  std::string start(std::min<size_t>(file.size(), 6), '\0');
  file.Read(0, start.size(), start.data());
  if (start == "\x93NUMPY") return FileKind::kNpy;
  if (start.starts_with("PK")) return FileKind::kNpz;
  const std::string extension = ToLower(path.extension().string());
  if (extension == ".npy") return FileKind::kNpy;
  if (extension == ".npz") return FileKind::kNpz;
  if (extension == ".pb") return FileKind::kOnnx;
  Fail("the file is not a .npy, a .npz or an ONNX .pb tensor. Save the values with numpy.save.");
}

Tensor ReadTensor(const std::string& path, const std::string& name) {
  const FileKind kind = KindOf(path);
  if (kind == FileKind::kNpy) return ReadNpy(path);
  if (kind == FileKind::kOnnx) return ReadOnnxTensor(path);
  const std::map<std::string, Tensor> arrays = ReadNpz(path);
  if (arrays.contains(name)) return arrays.at(name);
  if (arrays.size() == 1) return arrays.begin()->second;
  std::vector<std::string> keys;
  for (const auto& [key, array] : arrays) keys.push_back(key);
  Fail("the file has no array {}; it has {}. Save the array under that name, or alone.",
       Quoted(name), QuotedList(keys));
}

Examples OpenExamples(const std::string& path, const std::string& name) {
  if (KindOf(path) == FileKind::kNpy) return path;
  return ReadTensor(path, name);
}

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

Shape OneElementShape(const TensorType& type) {
  Shape shape;
  for (const Dim& dim : type.dims.value_or(Dims{})) {
    if (dim.is_number() && dim.value() != 1) {
      Fail("a number is one element, but the model takes {}. Give a file.", ToString(type));
    }
    shape.push_back(1);
  }
  return shape;
}

class InputCollector {
 public:
  InputCollector(const Model& model, const Options& options)
      : model_(model), program_(model.program), options_(options), shapes_(program_) {
    variables_ = NamesOf(program_.inputs());
    for (const Persistable& kept : program_.persistables()) variables_.push_back(kept.name);
    for (const Op& op : program_.global_block().ops) {
      variables_.insert(variables_.end(), op.outputs.begin(), op.outputs.end());
    }
  }

  std::vector<Input> Collect(bool takes_notes) {
    ForEachValue("--input", options_.inputs, [&](const std::string& text) { AddOption(text); });
    ForEachValue("--shape", options_.shapes,
                 [&](const std::string& text) { shapes_.AddOption(text); });
    const std::vector<Variable> missing = MissingInputs();
    const std::vector<Shape> shapes = shapes_.Settle(missing);
    for (size_t i = 0; i < missing.size(); ++i) {
      try {
        Generate(missing[i], shapes[i]);
      } catch (const Error& error) {
        Fail("cannot generate {}: {}", Quoted(missing[i].name), error.what());
      }
    }
    if (takes_notes) std::ranges::for_each(notes_, Note);
    return std::move(inputs_);
  }

  Dataset CollectDataset() {
    dataset_.emplace();
    ForEachValue("--input", options_.inputs, [&](const std::string& text) { AddOption(text); });
    ForEachValue("--labels", {options_.labels}, [&](const std::string& path) {
      ProtectFromReports(options_, path, "the file of labels");
      dataset_->labels = OpenExamples(path, "labels");
    });
    return std::move(*dataset_);
  }

 private:
  template <typename Action>
  static void ForEachValue(std::string_view option, const std::vector<std::string>& values,
                           const Action& action) {
    for (const std::string& value : values) {
      try {
        action(value);
      } catch (const Error& error) {
        Fail("{} {}: {}", option, Printable(value), error.what());
      }
    }
  }

  bool IsVariable(const std::string& name) const {
    return std::ranges::find(variables_, name) != variables_.end();
  }

  const ProgramFacts& facts() {
    if (!facts_) facts_.emplace(model_);
    return *facts_;
  }

  TensorType TypeOf(const std::string& name) {
    const auto input = std::ranges::find(program_.inputs(), name, &Variable::name);
    return input != program_.inputs().end() ? input->type : facts().TypeOf(name);
  }

  // Both names and paths may hold `=`. Of the splits that name a variable, the last one whose value
  // exists wins.
  void AddOption(const std::string& text) {
    std::optional<size_t> split;
    bool has_value = false;
    for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
      if (!IsVariable(text.substr(0, at))) continue;
      const std::string value = text.substr(at + 1);
      const bool exists = IsLiteral(value) || Exists(value);
      if (exists || !has_value) split = at;
      has_value = has_value || exists;
    }
    if (split && (has_value || !Exists(text))) {
      return AddNamed(text.substr(0, *split), text.substr(*split + 1));
    }
    if (text.find('=') == std::string::npos || Exists(text)) return AddUnnamed(text);
    FailNoInput(text.substr(0, text.find('=')), program_.inputs(), variables_);
  }

  void AddUnnamed(const std::string& value) {
    const std::vector<Variable>& inputs = program_.inputs();
    if (!IsLiteral(value) && KindOf(value) == FileKind::kNpz) {
      ProtectFromReports(options_, value, "an input");
      const std::map<std::string, Tensor> arrays = ReadNpz(value);
      if (arrays.empty()) Fail("the file has no arrays. Save the inputs in it by name.");
      for (const auto& [name, array] : arrays) {
        const bool is_alone = arrays.size() == 1 && inputs.size() == 1;
        if (!IsVariable(name) && !is_alone) FailNoInput(name, inputs, variables_);
        AddArray(IsVariable(name) ? name : inputs[0].name, array, value);
      }
    } else if (inputs.size() == 1) {
      AddNamed(inputs[0].name, value);
    } else {
      Fail("it names no input. Write NAME=FILE with one of: {}.", QuotedList(NamesOf(inputs)));
    }
  }

  void AddNamed(const std::string& name, const std::string& value) {
    if (value.empty()) Fail("the value is missing. Put a file or a number after the =.");
    if (!IsLiteral(value)) {
      ProtectFromReports(options_, value, "an input");
      if (dataset_) return AddExamples(name, OpenExamples(value, name));
      return AddArray(name, ReadTensor(value, name), value);
    }
    const TensorType type = TypeOf(name);
    if (dataset_) return AddExamples(name, ParseLiteral(value, type.dtype));
    const Shape shape = OneElementShape(type);
    AddArray(name, ParseLiteral(value, type.dtype).Reshaped(shape), value);
  }

  [[noreturn]] static void FailGivenTwice(const std::string& name) {
    Fail("{} is given twice. Give it once.", Quoted(name));
  }

  void AddExamples(const std::string& name, const Examples& examples) {
    if (!dataset_->inputs.emplace(name, examples).second) FailGivenTwice(name);
  }

  void AddArray(const std::string& name, const Tensor& array, const std::string& origin) {
    if (dataset_) return AddExamples(name, array);
    if (std::ranges::count(inputs_, name, &Input::name) > 0) FailGivenTwice(name);
    shapes_.AddGiven(name, array.shape());
    Tensor value;
    try {
      value = ConvertChecked(array, TypeOf(name).dtype);
    } catch (const Error& error) {
      Fail("cannot convert {}: {}", Quoted(name), error.what());
    }
    if (value.dtype() != array.dtype()) {
      notes_.push_back(fmt::format("converted {} from {} to {}", Quoted(name),
                                   ToString(array.dtype()), ToString(value.dtype())));
    }
    inputs_.push_back({name, value, origin});
  }

  // The inputs that are not given, and that the fetches depend on.
  std::vector<Variable> MissingInputs() const {
    std::vector<std::string> given(inputs_.size());
    std::ranges::transform(inputs_, given.begin(), &Input::name);
    const std::vector<std::string> fetches =
        options_.fetches.empty() ? NamesOf(program_.outputs()) : options_.fetches;
    CheckNames(program_, given, fetches);
    Graph graph(program_, KnownOps(), given, fetches, [](const Op&) { return Preference{}; });
    graph.Prune();
    auto reads = graph.CountReads();
    for (const std::string& name : given) reads[name] = 0;
    std::vector<Variable> missing;
    for (const Variable& input : program_.inputs()) {
      if (reads[input.name] > 0) missing.push_back(input);
    }
    return missing;
  }

  void Generate(const Variable& variable, const Shape& shape) {
    const auto& [name, type] = variable;
    const DType dtype = type.dtype == DType::kUnknown ? DType::kF32 : type.dtype;
    RandomValues random(options_.seed, name);
    Input input{.name = name, .generated = true};
    if (dtype == DType::kBool || ToLower(name).find("mask") != std::string::npos) {
      input.value = Ones(dtype, shape);
      input.origin = "ones";
    } else if (const std::optional<int64_t> limit = facts().IndexLimit(name)) {
      input.value = random.Indices(dtype, shape, *limit);
      input.origin = fmt::format("indices below {}, seed {}", *limit, options_.seed);
    } else if (IsFloat(dtype)) {
      input.value = random.Normal(dtype, shape);
      input.origin = fmt::format("normal, seed {}", options_.seed);
    } else {
      input.value = Tensor(dtype, shape);
      input.origin = "zeros";
    }
    notes_.push_back(
        fmt::format("generated {} {}: {}", Quoted(name), ToString(input.value), input.origin));
    inputs_.push_back(std::move(input));
  }

  const Model& model_;
  const Program& program_;
  const Options& options_;
  // All that can be fed.
  std::vector<std::string> variables_;
  InputShapes shapes_;
  std::optional<ProgramFacts> facts_;
  std::vector<Input> inputs_;
  // For training, it takes the place of `inputs_`.
  std::optional<Dataset> dataset_;
  // Held back, so that a mistake in a later option is the only message.
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<Input> CollectInputs(const Model& model, const Options& options, bool takes_notes) {
  return InputCollector(model, options).Collect(takes_notes);
}

Dataset CollectDataset(const Model& model, const Options& options) {
  return InputCollector(model, options).CollectDataset();
}

}  // namespace weir::cli
