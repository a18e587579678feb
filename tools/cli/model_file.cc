// The commands that read a model without running it: info and convert.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "platform/check_flags.h"
#include "platform/fail.h"
#include "platform/strings.h"
#include "platform/text_table.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_options.h"
#include "weir/model.h"

namespace weir::cli {
namespace {

// Some models keep a whole vocabulary in their metadata.
constexpr size_t kLongestMetadataShown = 200;

// The two forms of the report, which grow section by section.
struct Report {
  std::string text;
  JsonObject json;
};

void AddVariables(const std::string& title, const std::string& key,
                  const std::vector<Variable>& variables, Report& report) {
  TextTable table({{title}, {"Type"}});
  std::vector<JsonObject> objects;
  for (const auto& [name, type] : variables) {
    table.AddRow({name, ToString(type)});
    objects.push_back(JsonObject()
                          .Set("name", name)
                          .Set("type", ToString(type))
                          .Set("dtype", std::string(ToString(type.dtype))));
    if (!type.dims) continue;
    std::vector<std::string> dims;
    for (const Dim& dim : *type.dims) dims.push_back(ToString(dim));
    objects.back().Set("dims", dims);
  }
  report.text += table.Text() + "\n";
  report.json.Set(key, objects);
}

void AddParameters(const Model& model, Report& report) {
  int64_t tensors = 0;
  int64_t values = 0;
  int64_t bytes = 0;
  for (const Persistable& kept : model.program.persistables()) {
    if (!kept.is_parameter) continue;
    const Tensor value = model.scope.Find(kept.name);
    ++tensors;
    values += value.size();
    bytes += static_cast<int64_t>(value.bytes());
  }
  report.text += fmt::format("Parameters: {} in {}, {}\n\n", Counted(values, "value"),
                             Counted(tensors, "tensor"), FormatBytes(bytes));
  report.json.Set("parameters", values)
      .Set("parameter_tensors", tensors)
      .Set("parameter_bytes", bytes);
}

void AddOpCounts(const Program& program, Report& report) {
  std::map<std::string, int64_t> counts;
  std::map<std::string, std::set<std::string>> source_types;
  int64_t total = 0;
  for (const Block& block : program.blocks()) {
    for (const Op& op : block.ops) {
      ++total;
      ++counts[op.type];
      for (const SourceNode& source : op.sources) source_types[op.type].insert(source.type);
    }
  }
  TextTable table({{"Op type"}, {"Count", TextTable::Align::kRight}, {"Imported from"}});
  std::vector<JsonObject> objects;
  for (const auto& [type, count] : counts) {
    const std::vector<std::string> sources(source_types[type].begin(), source_types[type].end());
    std::string list;
    for (const std::string& source : sources) list += (list.empty() ? "" : ", ") + source;
    table.AddRow({type, std::to_string(count), list});
    objects.push_back(
        JsonObject().Set("type", type).Set("count", count).Set("source_types", sources));
  }
  report.text += fmt::format("{}\n{} in {}\n", table.Text(), Counted(total, "op"),
                             Counted(std::ssize(program.blocks()), "block"));
  report.json.Set("ops", objects).Set("blocks", std::ssize(program.blocks()));
}

void AddMetadata(const Program& program, Report& report) {
  TextTable table({{"Metadata"}, {"Value"}});
  std::vector<JsonObject> objects;
  for (const auto& [key, value] : program.metadata()) {
    table.AddRow({key, value.size() <= kLongestMetadataShown
                           ? value
                           : fmt::format("({} bytes; --json has them)", value.size())});
    objects.push_back(JsonObject().Set("key", key).Set("value", value));
  }
  if (!objects.empty()) report.text += "\n" + table.Text();
  report.json.Set("metadata", objects);
}

void DescribeModel(const Options& options) {
  CheckFlags();
  CheckReportPaths(options);
  const Model model = Load(options.model);
  Report report;
  report.json.Set("model", options.model);
  AddVariables("Input", "inputs", model.program.inputs(), report);
  AddVariables("Output", "outputs", model.program.outputs(), report);
  AddParameters(model, report);
  AddOpCounts(model.program, report);
  AddMetadata(model.program, report);
  Publish(options, report.text, report.json);
}

void ConvertModel(const Options& options) {
  CheckFlags();
  const std::string extension =
      ToLower(std::filesystem::path(options.converted).extension().string());
  if (extension != ".weir" && extension != ".weirpb") {
    Fail("{} names no format that Weir writes. End it in .weir for text or .weirpb for protobuf.",
         Quoted(options.converted));
  }
  CheckWritable(options.converted);
  Save(Load(options.model), options.converted);
  Print(fmt::format("wrote {}\n", Printable(options.converted)));
}

void DeclareInfoOptions(Arguments& arguments, Options& options) {
  DeclareModel(arguments, options);
  DeclareJson(arguments, options);
}

void DeclareConvertOptions(Arguments& arguments, Options& options) {
  DeclareModel(arguments, options, "IN");
  arguments.AddPath("OUT", options.converted,
                    "A .weir (text) or .weirpb (protobuf) file; the weights go beside it", "");
  arguments.Require("OUT");
}

}  // namespace

Command InfoCommand() {
  return {.name = "info",
          .summary = "Show a model's inputs, outputs and ops",
          .examples = {"weir info model.onnx"},
          .declare = DeclareInfoOptions,
          .run = DescribeModel};
}

Command ConvertCommand() {
  return {.name = "convert",
          .summary = "Save a model in Weir's formats",
          .examples = {"weir convert model.onnx model.weir"},
          .declare = DeclareConvertOptions,
          .run = ConvertModel};
}

}  // namespace weir::cli
