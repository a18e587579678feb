#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "framework/formats/text_format.h"
#include "framework/formats/text_lexer.h"
#include "framework/formats/text_syntax.h"
#include "framework/ir/verifier.h"
#include "platform/fail.h"
#include "platform/strings.h"
#include "platform/unicode.h"

namespace weir {
namespace {

// Turns the syntax into a Program, and remembers where each part was written.
class Assembler {
 public:
  explicit Assembler(FileSyntax syntax) : syntax_(std::move(syntax)) {}

  ProgramFile Assemble() {
    NumberBlocks();
    NameOps();
    ProgramFile file{.weights = syntax_.weights};
    Program& program = file.model.program;
    for (const auto& [key, value] : syntax_.metadata) program.SetMetadata(key, value);
    for (const PersistableSyntax& entry : syntax_.persistables) {
      program.AddPersistable({entry.variable.name, entry.variable.type, entry.is_parameter});
      if (entry.value.defined()) file.model.scope.Set(entry.variable.name, entry.value);
    }
    for (const BlockSyntax* block : by_number_) AddBlock(*block, program);
    op_offsets_.resize(by_number_.size());
    for (OpSyntax& op : syntax_.ops) AddOp(op, program);
    return file;
  }

  size_t Locate(const VerifyError& error) const {
    const auto number = static_cast<size_t>(error.block());
    if (number >= by_number_.size()) return syntax_.blocks.front().offset;
    const auto op = static_cast<size_t>(error.op());
    if (op < op_offsets_[number].size()) return op_offsets_[number][op];

    const BlockSyntax& block = *by_number_[number];
    const bool outputs = error.op() == VerifyError::kOutputs;
    std::vector<DeclarationSyntax> candidates = outputs ? block.outputs : block.inputs;
    if (!outputs && number == 0) {
      candidates.insert(candidates.end(), syntax_.persistables.begin(), syntax_.persistables.end());
    }
    // The error has no index for these, so take the declaration that its message names first, and
    // of two with one name the later.
    const std::string_view message = error.what();
    size_t offset = candidates.empty() ? block.offset : candidates.front().offset;
    size_t earliest = message.size();
    for (const DeclarationSyntax& candidate : candidates) {
      const size_t mention = message.find(Quoted(candidate.variable.name));
      if (mention < earliest || (mention == earliest && candidate.offset > offset)) {
        earliest = mention;
        offset = candidate.offset;
      }
    }
    return offset;
  }

 private:
  [[noreturn]] static void Misnumbered(const BlockSyntax& block) {
    throw TextFault{block.offset,
                    "blocks must be numbered from 1 without gaps or repeats, each above the block "
                    "around it. Remove the numbers, which are optional."};
  }

  // Blocks without a number take the free ones in order.
  void NumberBlocks() {
    by_number_.resize(syntax_.blocks.size());
    for (const BlockSyntax& block : syntax_.blocks) {
      if (!block.number) continue;
      const auto number = static_cast<size_t>(*block.number);
      if (number >= by_number_.size() || by_number_[number] != nullptr) Misnumbered(block);
      by_number_[number] = &block;
    }
    int next = 1;
    for (BlockSyntax& block : syntax_.blocks) {
      if (block.number) continue;
      while (by_number_[next] != nullptr) ++next;
      block.number = next;
      by_number_[next] = &block;
    }
  }

  int NumberOf(size_t block) const { return syntax_.blocks[block].number.value_or(0); }

  // Program would name the ops too, but might pick a name that a later line asks for.
  void NameOps() {
    std::unordered_set<std::string> taken;
    for (const OpSyntax& entry : syntax_.ops) {
      if (!entry.op.name.empty() && !taken.insert(entry.op.name).second) {
        throw TextFault{entry.offset,
                        fmt::format("two ops are named {}. Rename one, or leave its name out.",
                                    Quoted(entry.op.name))};
      }
    }
    std::unordered_map<std::string, int64_t> next_suffix;
    for (OpSyntax& entry : syntax_.ops) {
      Op& op = entry.op;
      while (op.name.empty()) {
        std::string name = fmt::format("{}_{}", op.type, next_suffix[op.type]++);
        if (!taken.contains(name)) op.name = std::move(name);
      }
      for (const size_t source : entry.unnamed_sources) op.sources[source].name = op.name;
    }
  }

  void AddBlock(const BlockSyntax& block, Program& program) const {
    const int number = block.number.value_or(0);
    if (number > 0) {
      if (NumberOf(block.parent) >= number) Misnumbered(block);
      program.AddBlock(NumberOf(block.parent));
    }
    for (const DeclarationSyntax& input : block.inputs) program.AddInput(number, input.variable);
    std::vector<Variable> outputs;
    outputs.reserve(block.outputs.size());
    for (const DeclarationSyntax& output : block.outputs) outputs.push_back(output.variable);
    program.SetOutputs(number, std::move(outputs));
  }

  void AddOp(OpSyntax& entry, Program& program) {
    for (const OpSyntax::BlockUse& use : entry.blocks) {
      entry.op.blocks.push_back(use.body ? NumberOf(*use.body) : use.number);
    }
    op_offsets_[NumberOf(entry.block)].push_back(entry.offset);
    program.AppendOp(NumberOf(entry.block), std::move(entry.op));
  }

  FileSyntax syntax_;
  std::vector<const BlockSyntax*> by_number_;
  std::vector<std::vector<size_t>> op_offsets_;
};

}  // namespace

bool LooksLikeText(std::string_view first_bytes) {
  constexpr size_t kLongRun = 4000;
  const std::string text = DecodeText(first_bytes);
  const std::string_view rest = std::string_view(text).substr(SkipBlanks(text, 0));
  if (rest.starts_with("weir") && SkipBlanks(rest, 4) > 4) return true;
  return first_bytes.size() >= kLongRun && text.find('#') != std::string::npos &&
         std::string_view("weir").starts_with(rest);
}

ProgramFile ParseText(std::string_view bytes, std::string_view file_name, const Verifier& verify) {
  const std::string text = DecodeText(bytes);
  try {
    Assembler assembler(ParseSyntax(text));
    ProgramFile file = assembler.Assemble();
    try {
      verify(file.model.program);
    } catch (const VerifyError& error) {
      throw TextFault{assembler.Locate(error), error.what()};
    }
    return file;
  } catch (const TextFault& fault) {
    throw Error(DescribeFault(file_name, text, fault));
  } catch (const Error& error) {
    Fail("{}: {}", Printable(file_name), error.what());
  }
}

}  // namespace weir
