#include "weir/model.h"

#include <algorithm>
#include <string_view>
#include <system_error>
#include <vector>

#include "executor/training/editable.h"
#include "framework/formats/foreign_files.h"
#include "framework/formats/model_files.h"
#include "framework/ir/verifier.h"
#include "operators/builtins.h"
#include "operators/import/onnx.h"
#include "operators/import/paddle.h"
#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"
#include "weir/onnx.h"

namespace weir {
namespace {

constexpr size_t kBytesToRecognize = 4096;

std::string ExtensionOf(const std::filesystem::path& path) {
  return ToLower(path.extension().string());
}

std::string StartOf(const InputFile& file) {
  std::string start(std::min(file.size(), kBytesToRecognize), '\0');
  file.Read(0, start.size(), start.data());
  return start;
}

// Paddle's folders hold other JSON too, and often one program in both formats.
bool StandsForPaddleFolder(const std::filesystem::path& path) {
  if (!PaddleFormatOfName(path)) return false;
  if (ExtensionOf(path) != ".json") {
    return !StandsForPaddleFolder(std::filesystem::path(path).replace_extension(".json"));
  }
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         DetectPaddleFormat(StartOf(InputFile(path)));
}

bool IsCheckpointName(const std::string& name) {
  const std::string extension = ExtensionOf(name);
  return extension == ".pt" || extension == ".pth" || extension == ".safetensors" ||
         name.starts_with("pytorch_model");
}

std::filesystem::path ModelInFolder(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::vector<std::string> others;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string extension = ExtensionOf(entry->path());
    const std::string name = entry->path().filename().string();
    const bool is_model = extension == ".onnx" || extension == ".weir" || extension == ".weirpb";
    if (!name.starts_with('.')) (is_model ? names : others).push_back(name);
  }
  const std::string quoted = Quoted(folder.string());
  if (error) Fail("cannot list {}: {}. Check its permissions.", quoted, ToLower(error.message()));
  if (names.empty()) {
    std::ranges::copy_if(others, std::back_inserter(names), [&](const std::string& name) {
      return StandsForPaddleFolder(folder / name);
    });
  }
  if (names.empty()) {
    std::ranges::sort(others);
    if (const auto found = std::ranges::find_if(others, IsCheckpointName); found != others.end()) {
      Fail("the folder {} has the checkpoint {}, but no program. Export the model to ONNX.", quoted,
           Quoted(*found));
    }
    Fail(
        "the folder {} has no .onnx, .weir or .weirpb file, and no Paddle program. Give a model's "
        "path.",
        quoted);
  }
  std::ranges::sort(names);
  if (names.size() > 1)
    Fail("the folder {} has several models: {}. Name one.", quoted, QuotedList(names));
  return folder / names[0];
}

std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The first use of the ops reads WEIR_PLUGINS. Inside an importer, the model would get the blame.
void ReportBadPlugins() { KnownOps(); }

void VerifyLoaded(const Program& program) { Verify(program); }

std::filesystem::path ModelFile(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? ModelInFolder(path) : path;
}

void WriteBack(const Model& model, const std::filesystem::path& source,
               const std::filesystem::path& path, const OnnxWriting& how) {
  const std::filesystem::path file = ModelFile(source);
  const std::string start = StartOf(InputFile(file));
  if (DetectWeirFormat(start) || DetectPaddleFormat(start)) {
    Fail(
        "cannot write {}: ONNX is written only from an ONNX source, and {} is not one. Save the "
        "model as .weir or .weirpb.",
        Quoted(path.string()), Quoted(file.string()));
  }
  const adapt::ModelFacts facts(MakeEditable(model));
  WriteOnnx(model, [&](const std::string& name) { return facts.type(name); }, file, path, how);
}

}  // namespace

void Verify(const Program& program) { Verify(program, KnownOps()); }

Model Load(const std::filesystem::path& path) {
  ReportBadPlugins();
  const InputFile file(ModelFile(path));
  const std::string start = StartOf(file);
  const std::string subject = Quoted(file.path().string());
  const std::string extension = ExtensionOf(file.path());
  if (extension == ".pdparams") {
    Fail("{} is a Paddle checkpoint, which has no program. Export the model with paddle.jit.save.",
         subject);
  }
  RefuseForeignModel(ByteSource(file.path()));

  if (const auto paddle = DetectPaddleFormat(start)) return ImportPaddle(file.path(), *paddle);
  std::optional<WeirFormat> format = DetectWeirFormat(start);
  // For a damaged file, the reader that its name suggests gives the best message.
  if (!format && extension == ".weir") format = WeirFormat::kText;
  if (!format && extension == ".weirpb") format = WeirFormat::kProtobuf;
  if (format) return ReadWeirModel(file.path(), *format, VerifyLoaded);
  if (const auto paddle = PaddleFormatOfName(file.path()))
    return ImportPaddle(file.path(), *paddle);
  if (extension == ".safetensors" || extension == ".pdiparams") {
    Fail("{} holds only weights. Give the program's path.", subject);
  }
  return ImportOnnx(file.path());
}

Model LoadFromBytes(std::span<const std::byte> model, std::span<const std::byte> weights) {
  ReportBadPlugins();
  const std::string_view start = AsText(model).substr(0, kBytesToRecognize);
  RefuseForeignModel({start, "the model"});
  if (const auto paddle = DetectPaddleFormat(start)) {
    return ImportPaddle(AsText(model), AsText(weights), *paddle);
  }
  if (const std::optional<WeirFormat> format = DetectWeirFormat(start)) {
    return ReadWeirModel(AsText(model), AsText(weights), *format, VerifyLoaded);
  }
  Model imported = ImportOnnx(AsText(model));
  if (!weights.empty()) Fail("an ONNX model holds its own weights. Leave the second argument out.");
  return imported;
}

void Save(const Model& model, const std::filesystem::path& path) {
  Verify(model.program);
  WriteWeirModel(model, path);
}

void SaveOnnx(const Model& trained, const std::filesystem::path& source,
              const std::filesystem::path& path) {
  WriteBack(trained, source, path, {});
}

void CheckSaveOnnx(const Model& model, const std::filesystem::path& source,
                   const std::filesystem::path& path) {
  WriteBack(model, source, path, {.only_check = true});
}

}  // namespace weir
