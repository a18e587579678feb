#include "framework/formats/model_files.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "framework/formats/protobuf_format.h"
#include "framework/formats/safetensors.h"
#include "framework/formats/text_format.h"
#include "framework/formats/weights_file.h"
#include "framework/ir/type_relations.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMemoryName = "<memory>";

// Puts the file's name in front of any Error.
template <typename Action>
auto InFile(std::string_view name, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    Fail("{}: {}", Printable(name), error.what());
  }
}

ProgramFile ReadProgram(std::string_view bytes, std::string_view name, WeirFormat format,
                        const Verifier& verify) {
  if (format == WeirFormat::kText) return ParseText(bytes, name, verify);
  return InFile(name, [&] {
    ProgramFile file = ParseProtobuf(bytes);
    verify(file.model.program);
    return file;
  });
}

std::vector<std::string> NamesWithoutValue(const Model& model) {
  std::vector<std::string> names;
  for (const Persistable& persistable : model.program.persistables()) {
    if (!model.scope.Find(persistable.name).defined()) names.push_back(persistable.name);
  }
  return names;
}

// Gives a value to each persistable that has none yet.
void AddWeights(const ByteSource& source, Model& model) {
  const NamedTensors tensors = ReadSafetensors(source);
  for (const Persistable& persistable : model.program.persistables()) {
    const auto found = tensors.find(persistable.name);
    if (found == tensors.end() || model.scope.Find(persistable.name).defined()) continue;
    if (!Fits(found->second, persistable.type)) {
      Fail("{} is declared {}, but is {} in {}. Correct the type, or use the matching weights.",
           Quoted(persistable.name), ToString(persistable.type), ToString(found->second),
           source.label());
    }
    model.scope.Set(persistable.name, found->second);
  }
  const std::vector<std::string> missing = NamesWithoutValue(model);
  if (missing.empty()) return;
  std::vector<std::string> unused;
  for (const auto& [name, tensor] : tensors) {
    if (!model.scope.Find(name).defined()) unused.push_back(name);
  }
  Fail("there is no tensor for {} in {}.{} Use the weights that belong to this program.",
       QuotedList(missing), source.label(), DidYouMean(missing.front(), unused));
}

// A program that is reached through a link may have its weights beside either end.
fs::path FindWeights(const fs::path& program, const std::string& name,
                     const std::vector<std::string>& needed) {
  if (name.empty()) {
    Fail(
        "there are no values for {}. Name their file in a line such as weights "
        "\"model.safetensors\", or write them after the type, as in = {{1, 2}}.",
        QuotedList(needed));
  }
  const fs::path relative(name);
  if (relative.has_root_path() || name.find('\0') != std::string::npos ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    Fail("the weights {} lie outside the program's folder. Move them into it, and name them so.",
         Quoted(name));
  }
  std::error_code ignored;
  for (const fs::path& end : {program, fs::canonical(program, ignored)}) {
    if (!end.empty() && fs::exists(end.parent_path() / relative, ignored)) {
      return end.parent_path() / relative;
    }
  }
  Fail("the weights file {}, with {}, is missing. Copy it along with the program.",
       Quoted((program.parent_path() / relative).string()), QuotedList(needed));
}

WeirFormat FormatForExtension(const fs::path& path) {
  const std::string extension = ToLower(path.extension().string());
  if (extension == ".weir") return WeirFormat::kText;
  if (extension == ".weirpb") return WeirFormat::kProtobuf;
  Fail("cannot save a model as {}. End the name in .weir for text, or .weirpb for protobuf.",
       Quoted(path.string()));
}

// Refuses what could not be loaded again.
NamedTensors CollectWeights(const Model& model) {
  if (const std::vector<std::string> missing = NamesWithoutValue(model); !missing.empty()) {
    Fail("the scope has no value for {}. Set them before saving.", QuotedList(missing));
  }
  NamedTensors tensors;
  for (const Persistable& persistable : model.program.persistables()) {
    const Tensor tensor = model.scope.Get(persistable.name);
    if (!Fits(tensor, persistable.type)) {
      Fail("{} is declared {}, but is {} in the scope. Make the two agree before saving.",
           Quoted(persistable.name), ToString(persistable.type), ToString(tensor));
    }
    tensors[persistable.name] = tensor;
  }
  return tensors;
}

}  // namespace

std::optional<WeirFormat> DetectWeirFormat(std::string_view first_bytes) {
  if (HasProtobufMagic(first_bytes)) return WeirFormat::kProtobuf;
  if (LooksLikeText(first_bytes)) return WeirFormat::kText;
  return std::nullopt;
}

Model ReadWeirModel(const fs::path& path, WeirFormat format, const Verifier& verify) {
  ProgramFile file = ReadProgram(InputFile(path).ReadAll(), path.string(), format, verify);
  InFile(path.string(), [&] {
    const std::vector<std::string> needed = NamesWithoutValue(file.model);
    if (needed.empty()) return;
    AddWeights(ByteSource(FindWeights(path, file.weights, needed)), file.model);
  });
  return std::move(file.model);
}

Model ReadWeirModel(std::string_view bytes, std::string_view weights, WeirFormat format,
                    const Verifier& verify) {
  Model model = ReadProgram(bytes, kMemoryName, format, verify).model;
  const std::vector<std::string> needed = NamesWithoutValue(model);
  if (needed.empty()) return model;
  if (weights.empty()) {
    Fail("there are no values for {}. Pass the bytes of the program's safetensors file too.",
         QuotedList(needed));
  }
  AddWeights(ByteSource(weights, "the buffer of weights"), model);
  return model;
}

void WriteWeirModel(const Model& model, const fs::path& path) {
  const auto serialize =
      FormatForExtension(path) == WeirFormat::kText ? PrintText : SerializeProtobuf;
  const NamedTensors tensors = InFile(path.string(), [&] { return CollectWeights(model); });
  AtomicFile file(path);
  const std::vector<fs::path> earlier = SavedWeightsOf(file.target());
  const SavedWeights weights =
      tensors.empty() ? SavedWeights() : SaveWeightsBeside(file.target(), tensors);
  try {
    file.Write(InFile(path.string(),
                      [&] { return serialize(model.program, weights.path.filename().string()); }));
    file.Commit();
  } catch (...) {
    std::error_code ignored;
    if (weights.is_new) fs::remove(weights.path, ignored);
    throw;
  }
  for (const fs::path& old : earlier) {
    if (old.filename() != weights.path.filename()) RemoveWeightsIfUnused(old, file.target());
  }
}

}  // namespace weir
