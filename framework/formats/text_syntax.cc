#include "framework/formats/text_syntax.h"

#include <utility>

#include "framework/formats/program_file.h"
#include "framework/formats/text_numbers.h"
#include "framework/formats/text_values.h"
#include "framework/ir/verifier.h"
#include "platform/strings.h"

namespace weir {
namespace {

constexpr std::string_view kOpRemedy = "Write an op as in y = softmax(x, axis = -1).";

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  FileSyntax Parse() {
    file_.blocks.push_back({.number = 0, .offset = lexer_.current().offset});
    ReadVersion();
    ReadStatements(0);
    if (lexer_.current().Is("}")) Reject("this brace closes nothing. Remove it.");
    if (!has_outputs_) {
      lexer_.Unexpected("an output line", "Name the results, as in output y.");
    }
    return std::move(file_);
  }

 private:
  [[noreturn]] void Reject(std::string message) {
    throw TextFault{lexer_.current().offset, std::move(message)};
  }

  void ReadVersion() {
    const std::string remedy = fmt::format("Start the file with the line: weir {}", kFormatVersion);
    if (!lexer_.Accept("weir")) lexer_.Unexpected("the version line", remedy);
    if (lexer_.current().kind != Token::Kind::kNumber || lexer_.current().Is("0")) {
      lexer_.Unexpected("a format version", remedy);
    }
    const size_t offset = lexer_.current().offset;
    if (const auto version = ReadNumber<uint32_t>(lexer_); version > kFormatVersion) {
      throw TextFault{offset, fmt::format("the file has format version {}, but this Weir reads up "
                                          "to version {}. Upgrade Weir.",
                                          version, kFormatVersion)};
    }
    EndStatement();
  }

  bool AtEndOfBlock() {
    return lexer_.current().kind == Token::Kind::kEnd || lexer_.current().Is("}");
  }

  void EndStatement() {
    if (lexer_.Accept(";") || lexer_.current().starts_line || AtEndOfBlock()) return;
    lexer_.Unexpected("the end of the line",
                      "Give each statement a line, and put names with signs in double quotes.");
  }

  // No word is reserved: `output = relu(input)` is an op.
  bool AtKeyword(std::string_view word) {
    return lexer_.current().Is(word) && !lexer_.next().Is("=") && !lexer_.next().Is(",");
  }

  bool AcceptKeyword(std::string_view word) { return AtKeyword(word) && lexer_.Accept(word); }

  bool AcceptTopLevelKeyword(std::string_view word) {
    if (depth_ > 0 && AtKeyword(word)) {
      Reject(fmt::format("{} belongs to the whole program. Move it out of the block.", word));
    }
    return AcceptKeyword(word);
  }

  void ReadStatements(size_t block) {
    while (!AtEndOfBlock()) {
      ReadStatement(block);
      EndStatement();
    }
  }

  void ReadStatement(size_t block) {
    if (AcceptKeyword("input")) {
      ReadDeclarations(file_.blocks[block].inputs);
    } else if (AcceptKeyword("output")) {
      ReadDeclarations(file_.blocks[block].outputs);
      has_outputs_ |= block == 0;
    } else if (AcceptTopLevelKeyword("parameter")) {
      ReadPersistable(true);
    } else if (AcceptTopLevelKeyword("persistable")) {
      ReadPersistable(false);
    } else if (AcceptTopLevelKeyword("weights")) {
      if (!file_.weights.empty()) Reject("the weights are named twice. Keep one line.");
      file_.weights = lexer_.TakeName("the name of a safetensors file");
    } else if (AcceptTopLevelKeyword("metadata")) {
      ReadMetadata();
    } else if (AcceptKeyword("unused")) {
      if (!ReadBlock(block).body) lexer_.Unexpected("\"{\"", "Write the block's body.");
    } else {
      ReadOp(block);
    }
  }

  void ReadMetadata() {
    const size_t offset = lexer_.current().offset;
    const std::string key = lexer_.TakeName("a key");
    lexer_.Expect("=", "Write it as in metadata author = \"Ada\".");
    if (!file_.metadata.emplace(key, lexer_.TakeName("a value")).second) {
      throw TextFault{offset, fmt::format("metadata {} is given twice. Keep one.", Quoted(key))};
    }
  }

  std::string ReadVariable() { return lexer_.Accept("_") ? "" : lexer_.TakeName("a name"); }

  DeclarationSyntax ReadDeclaration() {
    DeclarationSyntax declaration{.offset = lexer_.current().offset};
    declaration.variable.name = ReadVariable();
    if (lexer_.Accept(":")) declaration.variable.type = ReadType(lexer_);
    return declaration;
  }

  void ReadDeclarations(std::vector<DeclarationSyntax>& list) {
    const auto read = [&] { list.push_back(ReadDeclaration()); };
    if (lexer_.Accept("(")) {
      lexer_.ReadList(")", read);
      return;
    }
    read();
    while (lexer_.Accept(",")) read();
  }

  void ReadPersistable(bool is_parameter) {
    PersistableSyntax persistable{ReadDeclaration(), is_parameter};
    if (lexer_.Accept("=")) persistable.value = ReadElements(lexer_, persistable.variable.type);
    file_.persistables.push_back(std::move(persistable));
  }

  void ReadOp(size_t block) {
    OpSyntax syntax{.block = block};
    Op& op = syntax.op;
    if (!lexer_.current().is_name()) lexer_.Unexpected("a statement", kOpRemedy);
    if (!lexer_.next().Is("(")) ReadResults(op);
    syntax.offset = lexer_.current().offset;
    op.type = lexer_.TakeName("an op type");
    if (!lexer_.Accept("(")) {
      throw TextFault{syntax.offset,
                      fmt::format("{} has no arguments after it. {}", Quoted(op.type), kOpRemedy)};
    }
    lexer_.ReadList(")", [&] { ReadArgument(op); });
    while (lexer_.Accept("@")) ReadAnnotation(syntax);

    // The op takes its place before those in its blocks.
    const size_t index = file_.ops.size();
    file_.ops.push_back(std::move(syntax));
    if (!lexer_.current().Is("{") && !AtKeyword("block")) return;
    do {
      const OpSyntax::BlockUse use = ReadBlock(block);
      file_.ops[index].blocks.push_back(use);
    } while (AcceptKeyword("else"));
  }

  void ReadResults(Op& op) {
    const Token first = lexer_.current();
    if (!lexer_.next().Is("=") && !lexer_.next().Is(",") && lexer_.next().is_name()) {
      const std::vector<std::string> keywords = {"input",       "output",  "parameter",
                                                 "persistable", "weights", "metadata"};
      Reject(fmt::format("no statement starts with {}.{} {}", Quoted(first.text),
                         DidYouMean(first.text, keywords), kOpRemedy));
    }
    op.outputs.push_back(ReadVariable());
    while (lexer_.Accept(",")) op.outputs.push_back(ReadVariable());
    lexer_.Expect("=", kOpRemedy);
  }

  void ReadArgument(Op& op) {
    const size_t offset = lexer_.current().offset;
    if (lexer_.next().Is("=")) {
      const std::string name = lexer_.TakeName("the name of an attribute");
      lexer_.Take();
      if (!op.attributes.emplace(name, ReadAttribute(lexer_)).second) {
        throw TextFault{offset, fmt::format("{} is given twice. Keep one.", Quoted(name))};
      }
      return;
    }
    if (lexer_.current().kind == Token::Kind::kNumber) {
      Reject(
          "an input must be a variable. Make one with c = constant(value = f32[] {2}), name the "
          "attribute, or quote a name that starts with a digit.");
    }
    op.inputs.push_back(ReadVariable());
    if (lexer_.current().Is("(") && !lexer_.current().starts_line) {
      throw TextFault{offset, "ops do not nest. Give this one a line and a result of its own."};
    }
  }

  void ReadAnnotation(OpSyntax& syntax) {
    constexpr std::string_view kRemedy = "Write @name(fc1), @role(backward) or @source(Gemm, n7).";
    const Token kind = lexer_.current();
    if (!kind.Is("name") && !kind.Is("role") && !kind.Is("source")) {
      lexer_.Unexpected("an annotation", kRemedy);
    }
    if (kind.Is("name") && !syntax.op.name.empty()) Reject("the op is named twice. Keep one.");
    lexer_.Take();
    lexer_.Expect("(", kRemedy);
    if (kind.Is("name")) {
      syntax.op.name = lexer_.TakeName("the op's name");
    } else if (kind.Is("role")) {
      syntax.op.role = ReadRole(lexer_);
    } else {
      SourceNode source{.type = lexer_.TakeName("the source node's type")};
      if (lexer_.Accept(",")) {
        source.name = lexer_.TakeName("the source node's name");
      } else {
        syntax.unnamed_sources.push_back(syntax.op.sources.size());
      }
      syntax.op.sources.push_back(std::move(source));
    }
    lexer_.Expect(")", kRemedy);
  }

  OpSyntax::BlockUse ReadBlock(size_t parent) {
    const size_t offset = lexer_.current().offset;
    std::optional<int> number;
    if (lexer_.Accept("block")) {
      number = ReadNumber<int>(lexer_);
      if (!lexer_.current().Is("{")) return {.number = *number};
    }
    if (++depth_ > kMaxBlockDepth) {
      Reject(fmt::format("blocks are nested more than {} deep. Flatten them.", kMaxBlockDepth));
    }
    lexer_.Expect("{", "Write the block in braces.");
    const size_t body = file_.blocks.size();
    file_.blocks.push_back({.parent = parent, .number = number, .offset = offset});
    ReadStatements(body);
    if (!lexer_.Accept("}")) {
      throw TextFault{offset, "the file ends inside this block, as if truncated. Close it with }."};
    }
    --depth_;
    return {.body = body};
  }

  Lexer lexer_;
  FileSyntax file_;
  int depth_ = 0;
  bool has_outputs_ = false;
};

}  // namespace

FileSyntax ParseSyntax(std::string_view text) { return Parser(text).Parse(); }

}  // namespace weir
