#include "operators/import/onnx.h"

#include <memory>

#include "operators/import/onnx/converter.h"
#include "operators/import/onnx/parse.h"
#include "operators/import/onnx/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

Model Import(const onnx_import::Source& source, const std::string& description) {
  try {
    Model model = onnx_import::Convert(onnx_import::ParseModel(source));
    Verify(model.program);
    return model;
  } catch (const Error& error) {
    Fail("cannot import {}: {}", description, error.what());
  }
}

}  // namespace

Model ImportOnnx(const std::filesystem::path& path) {
  return Import(onnx_import::Source(std::make_shared<InputFile>(path)), Quoted(path.string()));
}

Model ImportOnnx(std::string_view bytes) {
  return Import(onnx_import::Source(bytes), "the model in memory");
}

std::vector<std::string> OnnxOpTypes() {
  std::vector<std::string> types;
  for (const auto& [type, rule] : onnx_import::AllRules()) types.push_back(type);
  return types;
}

Tensor ReadOnnxTensor(const std::filesystem::path& path) {
  const onnx_import::Source source(std::make_shared<InputFile>(path));
  try {
    return onnx_import::ParseTensor(source);
  } catch (const Error& error) {
    Fail("cannot read the tensor in {}: {}", Quoted(path.string()), error.what());
  }
}

}  // namespace weir
