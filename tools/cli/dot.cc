#include "tools/cli/dot.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "framework/kernel_registry.h"
#include "platform/strings.h"

namespace weir::cli {
namespace {

// Graphviz reads backslashes and HTML entities in a label.
std::string Label(const std::vector<std::string>& lines) {
  std::string label;
  for (const std::string& line : lines) {
    if (!label.empty()) label += "\\n";
    for (const char letter : Printable(line)) {
      if (letter == '"' || letter == '\\') label += '\\';
      label += letter;
      if (letter == '&') label += "amp;";
    }
  }
  return "label=\"" + label + '"';
}

std::string StepNode(size_t index, const StepInfo& step) {
  std::vector<std::string> lines = {step.name,
                                    fmt::format("{}: {} {}", step.type, step.library, step.kernel)};
  lines.insert(lines.end(), step.output_types.begin(), step.output_types.end());
  const std::string node = fmt::format("step{} [{}, fillcolor={}];", index, Label(lines),
                                       step.library == kOneDnnLibrary ? "lightblue" : "white");
  if (step.block == 0) return fmt::format("  {}\n", node);
  // Subgraphs of one name are merged.
  return fmt::format("  subgraph cluster{0} {{ label=\"block {0}\"; {1} }}\n", step.block, node);
}

// For each sub-block, the name of the op that runs it.
std::map<int, std::string> OwnersOfBlocks(const Program& program) {
  std::map<int, std::string> owners;
  for (const Block& block : program.blocks()) {
    for (const Op& op : block.ops) {
      for (const int child : op.blocks) owners[child] = op.name;
    }
  }
  return owners;
}

}  // namespace

std::string PlanAsDot(const Job& job, const std::vector<StepInfo>& steps) {
  std::string text = "digraph plan {\n  node [shape=box, style=filled, fillcolor=white];\n";
  std::map<std::string, std::string> node_of_variable;
  std::map<std::string, std::string> node_of_step;
  const auto connect = [&](const std::string& variable, const std::string& reader) {
    const auto writer = node_of_variable.find(variable);
    if (writer != node_of_variable.end())
      text += fmt::format("  {} -> {};\n", writer->second, reader);
  };

  for (size_t i = 0; i < job.inputs().size(); ++i) {
    const Input& input = job.inputs()[i];
    text += fmt::format("  feed{} [{}, shape=ellipse];\n", i,
                        Label({input.name, ToString(input.value)}));
    node_of_variable[input.name] = fmt::format("feed{}", i);
  }
  std::map<int, std::string> owners = OwnersOfBlocks(job.program());
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepInfo& step = steps[i];
    const std::string node = node_of_step[step.name] = fmt::format("step{}", i);
    text += StepNode(i, step);
    for (const std::string& input : std::set(step.inputs.begin(), step.inputs.end())) {
      connect(input, node);
    }
    for (const std::string& output : step.outputs) node_of_variable[output] = node;
    // Taking the entry out links only the block's first step.
    if (const auto owner = owners.extract(step.block);
        owner && node_of_step.contains(owner.mapped())) {
      text += fmt::format("  {} -> {} [style=dashed];\n", node_of_step[owner.mapped()], node);
    }
  }
  for (size_t i = 0; i < job.fetch_names().size(); ++i) {
    text += fmt::format("  fetch{} [{}, shape=ellipse];\n", i, Label({job.fetch_names()[i]}));
    connect(job.fetch_names()[i], fmt::format("fetch{}", i));
  }
  return text + "}\n";
}

}  // namespace weir::cli
