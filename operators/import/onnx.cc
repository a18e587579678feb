#include "operators/import/onnx.h"

#include <memory>

#include "framework/formats/foreign_files.h"
#include "operators/import/onnx/changes.h"
#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/parse.h"
#include "operators/import/onnx/rules.h"
#include "operators/registry.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

Model Import(const ByteSource& source) {
  try {
    Model model = onnx_import::Convert(onnx_import::ParseModel(source));
    Verify(model.program);
    return model;
  } catch (const Error& error) {
    Fail("cannot import {}: {}", source.label(), error.what());
  }
}

}  // namespace

Model ImportOnnx(const std::filesystem::path& path) { return Import(ByteSource(path)); }

Model ImportOnnx(std::string_view bytes) {
  return Import(ByteSource(bytes, "the model in memory"));
}

void WriteOnnx(const Model& trained, const TypeOf& type_of, const std::filesystem::path& source,
               const std::filesystem::path& path, const OnnxWriting& how) {
  const ByteSource bytes(source);
  onnx_import::Changes changes;
  try {
    changes = onnx_import::FindChanges(trained, bytes, type_of);
  } catch (const Error& error) {
    Fail("cannot put the weights into {}: {}", bytes.label(), error.what());
  }
  for (const std::filesystem::path& data : changes.data_files) {
    if (std::error_code ignored; std::filesystem::equivalent(data, path, ignored)) {
      Fail("cannot write {}: it holds the weights of {}. Choose another path.",
           Quoted(path.string()), bytes.label());
    }
  }
  if (how.only_check) {
    const AtomicFile discarded(path);
  } else {
    onnx_import::WriteChanged(bytes, changes, path, how.max_embedded_bytes);
  }
}

std::vector<std::string> OnnxOpTypes() {
  std::vector<std::string> types;
  for (const auto& [type, rule] : onnx_import::AllRules()) types.push_back(type);
  for (const auto& [type, op] : CurrentRegistry().plugin_onnx_ops) types.push_back(type);
  return types;
}

bool HasOwnOnnxRule(std::string_view type) { return onnx_import::AllRules().contains(type); }

Tensor ReadOnnxTensor(const std::filesystem::path& path) {
  const ByteSource source(path);
  RefuseLfsPointer(source);
  try {
    return onnx_import::ParseTensor(source);
  } catch (const Error& error) {
    Fail("cannot read the tensor in {}: {}", Quoted(path.string()), error.what());
  }
}

}  // namespace weir
