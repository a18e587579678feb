#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "framework/formats/text_format.h"
#include "framework/formats/text_values.h"
#include "framework/ir/verifier.h"
#include "platform/fail.h"

namespace weir {
namespace {

// At the start of a line, an op type that is one of these would be read as something else.
constexpr std::array<std::string_view, 9> kKeywords = {"weights",     "metadata", "parameter",
                                                       "persistable", "input",    "output",
                                                       "unused",      "else",     "block"};

std::string PrintVariable(const std::string& name) { return name.empty() ? "_" : PrintName(name); }

template <typename Declaration>
std::string PrintDeclaration(const Declaration& declaration) {
  if (declaration.type == TensorType()) return PrintVariable(declaration.name);
  return PrintVariable(declaration.name) + ": " + PrintType(declaration.type);
}

void AppendItem(std::string& list, const std::string& item) {
  if (!list.empty()) list += ", ";
  list += item;
}

class Printer {
 public:
  explicit Printer(const Program& program)
      : program_(program), children_(program.blocks().size()), printed_(program.blocks().size()) {
    for (int index = 1; std::cmp_less(index, children_.size()); ++index) {
      children_[program.block(index).parent].push_back(index);
    }
  }

  std::string Print(const std::string& weights) {
    text_ = fmt::format("weir {}\n", kFormatVersion);
    if (!weights.empty()) Line("weights " + PrintString(weights));
    for (const auto& [key, value] : program_.metadata()) {
      Line(fmt::format("metadata {} = {}", PrintName(key), PrintString(value)));
    }
    text_ += '\n';
    PrintInputs(0);
    for (const Persistable& persistable : program_.persistables()) {
      Line((persistable.is_parameter ? "parameter " : "persistable ") +
           PrintDeclaration(persistable));
    }
    EndSection();
    PrintOps(0);
    EndSection();
    PrintModelOutputs();
    return std::move(text_);
  }

 private:
  void Line(const std::string& line) { text_.append(indent_).append(line).append("\n"); }

  void EndSection() {
    if (!text_.ends_with("\n\n")) text_ += '\n';
  }

  void PrintInputs(int index) {
    for (const Variable& input : program_.block(index).inputs) {
      Line("input " + PrintDeclaration(input));
    }
  }

  // They come last and in parentheses, so that no truncated file is a valid one.
  void PrintModelOutputs() {
    const std::vector<Variable>& outputs = program_.outputs();
    if (outputs.size() <= 1) {
      Line(fmt::format("output ({})", outputs.empty() ? "" : PrintDeclaration(outputs.front())));
      return;
    }
    Line("output (");
    for (const Variable& output : outputs) Line("  " + PrintDeclaration(output) + ",");
    Line(")");
  }

  void PrintOps(int index) {
    for (const Op& op : program_.block(index).ops) PrintOp(op, index);
    // Removing an op leaves its blocks behind.
    for (const int child : children_[index]) {
      if (printed_[child]) continue;
      text_ += indent_ + "unused";
      PrintBlock(child);
      text_ += '\n';
    }
  }

  void PrintOp(const Op& op, int block) {
    std::string outputs;
    for (const std::string& output : op.outputs) AppendItem(outputs, PrintVariable(output));
    std::string arguments;
    for (const std::string& input : op.inputs) AppendItem(arguments, PrintVariable(input));
    for (const auto& [name, value] : op.attributes) {
      AppendItem(arguments, PrintName(name) + " = " + PrintAttribute(value, indent_));
    }
    const bool is_keyword = std::ranges::find(kKeywords, op.type) != kKeywords.end();
    text_ += fmt::format("{}{}{}{}({})", indent_, outputs, outputs.empty() ? "" : " = ",
                         is_keyword ? PrintString(op.type) : PrintName(op.type), arguments);
    PrintAnnotations(op);
    for (size_t i = 0; i < op.blocks.size(); ++i) {
      const int child = op.blocks[i];
      if (i > 0) text_ += " else";
      if (std::ranges::binary_search(children_[block], child) && !printed_[child]) {
        PrintBlock(child);
      } else {
        // The op cannot own this block. Saying so is the verifier's job.
        text_ += fmt::format(" block {}", child);
      }
    }
    text_ += '\n';
  }

  void PrintAnnotations(const Op& op) {
    // The name is left out where the parser would make up the same one.
    int64_t& unnamed = unnamed_by_type_[op.type];
    if (op.name == fmt::format("{}_{}", op.type, unnamed)) {
      ++unnamed;
    } else {
      text_ += fmt::format(" @name({})", PrintName(op.name));
    }
    if (op.role != OpRole::kForward) text_ += fmt::format(" @role({})", PrintRole(op.role));
    for (const SourceNode& source : op.sources) {
      text_ += fmt::format(" @source({}{})", PrintName(source.type),
                           source.name == op.name ? "" : ", " + PrintName(source.name));
    }
  }

  void PrintBlock(int index) {
    if (++depth_ > kMaxBlockDepth) {
      Fail("blocks are nested more than {} deep. Flatten the program.", kMaxBlockDepth);
    }
    printed_[index] = true;
    // The number is left out where the parser would choose the same one.
    while (std::cmp_less(lowest_unprinted_, index) && printed_[lowest_unprinted_]) {
      ++lowest_unprinted_;
    }
    text_ += index == lowest_unprinted_ ? " {\n" : fmt::format(" block {} {{\n", index);

    indent_.append(2, ' ');
    PrintInputs(index);
    PrintOps(index);
    std::string outputs;
    for (const Variable& output : program_.block(index).outputs) {
      AppendItem(outputs, PrintDeclaration(output));
    }
    if (!outputs.empty()) Line("output " + outputs);
    indent_.resize(indent_.size() - 2);
    text_ += indent_ + "}";
    --depth_;
  }

  const Program& program_;
  std::vector<std::vector<int>> children_;
  std::vector<bool> printed_;
  int lowest_unprinted_ = 1;
  std::map<std::string, int64_t> unnamed_by_type_;
  int depth_ = 0;
  std::string indent_;
  std::string text_;
};

}  // namespace

std::string PrintText(const Program& program, const std::string& weights) {
  return Printer(program).Print(weights);
}

}  // namespace weir
