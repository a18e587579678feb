#include "operators/cpu/chain_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <vector>

#include "operators/source_text.h"

namespace weir::cpu {
namespace {

std::string_view TypeName(DType dtype) {
  // In the order of the enumeration.
  static constexpr std::string_view kNames[] = {
      "void",    "float",   "double",  "Float16",  "BFloat16", "int8_t",   "int16_t",
      "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "bool"};
  return kNames[static_cast<size_t>(dtype)];
}

// What a C++ compiler turns into good vector code by itself.
bool IsPlainArithmetic(Function function) {
  using enum Function;
  constexpr std::array kPlain = {kAdd,  kSub,  kMul,         kDiv,   kSqrt,    kRelu,
                                 kClip, kLess, kHardSigmoid, kWhere, kGreater, kLeakyRelu};
  return std::ranges::count(kPlain, function) > 0;
}

// Adjacent links share a loop, and pass their values in registers. A function that Weir has its own
// vector code for, such as exp, ends that loop and is called on the whole tile.
class LoopWriter {
 public:
  LoopWriter(const ElementwiseChain::Params& chain, SourceUnit& unit)
      : chain_(chain), unit_(unit), first_link_(chain.inputs.size()) {
    int pass = 0;
    passes_.assign(first_link_, -1);
    for (const ChainLink& link : chain.links) {
      if (CallsRow(link)) ++pass;
      passes_.push_back(pass);
      if (CallsRow(link)) ++pass;
    }
    is_array_.assign(passes_.size(), false);
    is_array_.back() = true;
    for (size_t value = first_link_; value < passes_.size(); ++value) {
      if (CallsRow(LinkOf(value))) is_array_[value] = true;
      for (const int operand : OperandsOf(value)) {
        if (passes_[operand] != passes_[value]) is_array_[operand] = true;
      }
    }
  }

  std::string Body() {
    for (size_t value = 0; value < passes_.size(); ++value) Declare(value);
    for (size_t value = first_link_; value < passes_.size(); ++value) {
      if (CallsRow(LinkOf(value))) {
        WriteRowCall(value);
        continue;
      }
      if (passes_[value - 1] != passes_[value]) {
        text_ += "  WEIR_INDEPENDENT_ITERATIONS\n  for (int64_t i = 0; i < count; ++i) {\n";
      }
      WriteElement(value);
      if (value + 1 == passes_.size() || passes_[value + 1] != passes_[value]) text_ += "  }\n";
    }
    return text_;
  }

 private:
  const ChainLink& LinkOf(size_t value) const { return chain_.links[value - first_link_]; }
  DType DTypeOf(size_t value) const { return ElementwiseChain::DTypeOfValue(chain_, value); }
  std::span<const int> OperandsOf(size_t value) const {
    return std::span(LinkOf(value).operands).first(ArityOf(LinkOf(value).call.function));
  }

  bool CallsRow(const ChainLink& link) const {
    const Function function = link.call.function;
    return !IsPlainArithmetic(function) &&
           ElementwiseChain::RowOfLink(chain_, link) == Simd().find_row(function);
  }

  std::string NameOf(size_t value) const {
    if (value + 1 == passes_.size()) return "y";
    return value < first_link_ ? fmt::format("x{}", value)
                               : fmt::format("v{}", value - first_link_);
  }
  std::string ElementOf(size_t value) const {
    return NameOf(value) + (is_array_[value] ? "[i]" : "");
  }

  void Declare(size_t value) {
    if (!is_array_[value]) return;
    const std::string name = NameOf(value);
    const std::string_view type = TypeName(DTypeOf(value));
    if (value < first_link_) {
      text_ += fmt::format("  const auto* {} = static_cast<const {}*>(inputs[{}]);\n", name, type,
                           value);
    } else if (value + 1 == passes_.size()) {
      text_ += fmt::format("  auto* {} = static_cast<{}*>(output);\n", name, type);
    } else {
      text_ += fmt::format("  alignas(64) {} {}[cpu::kTileElements];\n", type, name);
    }
  }

  void WriteRowCall(size_t value) {
    std::vector<std::string> operands;
    for (const int operand : OperandsOf(value)) operands.push_back(NameOf(operand));
    text_ += fmt::format("  cpu::ApplyToRow({}, {}, {}, count);\n",
                         SourceOf(LinkOf(value).call, unit_), BracedList(operands), NameOf(value));
  }

  void WriteElement(size_t value) {
    const FunctionCall& call = LinkOf(value).call;
    std::vector<std::string> operands;
    for (const int operand : OperandsOf(value)) operands.push_back(ElementOf(operand));
    if (call.alpha != 0 || call.beta != 0) {
      operands.push_back(
          fmt::format("{{{}, {}}}", SourceOf(call.alpha, unit_), SourceOf(call.beta, unit_)));
    }
    const std::string_view type = TypeName(DTypeOf(value));
    const std::string callee = call.function == Function::kCast
                                   ? fmt::format("ConvertElement<{}>", type)
                                   : fmt::format("cpu::Apply<{}>", SourceOf(call.function, unit_));
    text_ +=
        fmt::format("    {}{} = {}({});\n", is_array_[value] ? "" : fmt::format("const {} ", type),
                    ElementOf(value), callee, fmt::join(operands, ", "));
  }

  const ElementwiseChain::Params& chain_;
  SourceUnit& unit_;
  // Values number the inputs first, and then the links.
  size_t first_link_;
  // For each value: the loop or call that computes it, and whether it lies in memory.
  std::vector<int> passes_;
  std::vector<bool> is_array_;
  std::string text_;
};

}  // namespace

std::string CompiledChainSource(const ElementwiseChain::Params& chain, SourceUnit& unit) {
  const std::string loop =
      unit.DefineLoop(LoopWriter(chain, unit).Body(), "operators/cpu/kernels/loop_parts.h");
  return fmt::format("{{{}, {}, {}}}", loop, chain.links.size(),
                     SourceOf(chain.links.back().result, unit));
}

}  // namespace weir::cpu
