#include "operators/import/paddle.h"

#include <algorithm>
#include <set>

#include "operators/import/paddle/converter.h"
#include "operators/import/paddle/parameters.h"
#include "operators/import/paddle/read.h"
#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

using paddle_import::Source;

template <typename ReadTensors>
Model Import(const ByteSource& program, PaddleFormat format, const ReadTensors& read_tensors) {
  try {
    if (program.size() == 0) Fail("it is empty. Copy or export it again.");
    const std::string bytes = program.Read(0, program.size());
    const Source source = format == PaddleFormat::kJson ? paddle_import::ReadJson(bytes)
                                                        : paddle_import::ReadProtobuf(bytes);
    Model model = paddle_import::Converter(source).Convert(read_tensors(source.stored));
    Verify(model.program);
    return model;
  } catch (const Error& error) {
    Fail("cannot import {}: {}", program.label(), error.what());
  }
}

}  // namespace

std::optional<PaddleFormat> DetectPaddleFormat(std::string_view first_bytes) {
  std::string_view text = first_bytes;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (Trim(text).starts_with('{') && text.find("\"base_code\"") != std::string_view::npos) {
    return PaddleFormat::kJson;
  }
  // The format has no magic, but starts with a block: its length, its index 0, and its parent.
  if (!first_bytes.starts_with('\x0a')) return std::nullopt;
  const auto length_end = std::find_if(first_bytes.begin() + 1, first_bytes.end(),
                                       [](char byte) { return (byte & 0x80) == 0; });
  if (length_end == first_bytes.end()) return std::nullopt;
  const std::string_view block(length_end + 1, first_bytes.end());
  if (block.starts_with(std::string_view("\x08\x00\x10", 3))) return PaddleFormat::kProtobuf;
  return std::nullopt;
}

std::optional<PaddleFormat> PaddleFormatOfName(const std::filesystem::path& path) {
  const std::string extension = ToLower(path.extension().string());
  if (extension == ".json") return PaddleFormat::kJson;
  if (extension == ".pdmodel" || path.filename() == "__model__") return PaddleFormat::kProtobuf;
  return std::nullopt;
}

Model ImportPaddle(const std::filesystem::path& path, PaddleFormat format) {
  return Import(ByteSource(path), format, [&](const std::vector<Variable>& stored) {
    return paddle_import::ReadParametersBeside(path, stored);
  });
}

Model ImportPaddle(std::string_view program, std::string_view parameters, PaddleFormat format) {
  const auto read = [&](const std::vector<Variable>& stored) {
    if (parameters.empty() && !stored.empty()) {
      Fail("there are no values for its parameters. Pass the bytes of its .pdiparams file too.");
    }
    return paddle_import::ReadParameters(ByteSource(parameters, "the buffer of weights"), stored);
  };
  return Import(ByteSource(program, "the model in memory"), format, read);
}

std::vector<std::string> PaddleOpTypes() {
  std::set<std::string> types = {"conditional_block", "if", "select_input", "while"};
  for (const PaddleFormat format : {PaddleFormat::kProtobuf, PaddleFormat::kJson}) {
    for (const auto& [type, rule] : paddle_import::AllRules().Of(format)) types.insert(type);
  }
  return {types.begin(), types.end()};
}

}  // namespace weir
