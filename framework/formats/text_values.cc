#include "framework/formats/text_values.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <variant>
#include <vector>

#include "framework/formats/text_numbers.h"
#include "framework/storage.h"
#include "platform/strings.h"

namespace weir {
namespace {

constexpr std::array<std::pair<std::string_view, OpRole>, 10> kRoles = {{
    {"forward", OpRole::kForward},
    {"backward", OpRole::kBackward},
    {"optimize", OpRole::kOptimize},
    {"rpc", OpRole::kRpc},
    {"dist", OpRole::kDist},
    {"lr_sched", OpRole::kLrSched},
    {"optimize_lr_sched", OpRole::kOptimizeLrSched},
    {"loss", OpRole::kLoss},
    {"loss_backward", OpRole::kLossBackward},
    {"not_specified", OpRole::kNotSpecified},
}};

template <typename Items, typename Print>
std::string PrintList(const Items& items, const Print& print) {
  std::string text = "[";
  for (const auto& item : items) text += (text.size() > 1 ? ", " : "") + print(item);
  return text + "]";
}

std::string PrintDim(const Dim& dim) {
  if (dim.is_number()) return std::to_string(dim.value());
  return dim.is_named() ? PrintName(dim.name()) : "?";
}

std::string PrintTensor(const Tensor& tensor, std::string_view indent) {
  constexpr size_t kLineWidth = 88;
  if (!tensor.defined()) return "absent";
  std::string text = ToString(tensor) + " {";
  size_t line_start = 0;
  const Tensor elements = Storage::Peek(tensor);
  VisitDType(tensor.dtype(), [&]<typename T>() {
    for (const T value : elements.values<T>()) {
      if (text.back() != '{') text += ", ";
      if (text.size() - line_start > kLineWidth) {
        if (text.back() == ' ') text.pop_back();
        text.append("\n").append(indent).append("    ");
        line_start = text.size();
      }
      text += PrintNumber(value);
    }
  });
  return text + "}";
}

Dim ReadDim(Lexer& lexer) {
  if (lexer.Accept("?")) return {};
  if (lexer.current().kind == Token::Kind::kNumber) return ReadNumber<int64_t>(lexer);
  if (!lexer.current().is_name()) lexer.Unexpected("a size", "Write a number, a name or ?.");
  return lexer.TakeName("a size");
}

Shape ShapeOfLiteral(const TensorType& type, size_t offset) {
  try {
    const std::optional<Shape> shape = type.shape();
    if (shape && type.dtype != DType::kUnknown) {
      shape->element_count();  // Throws for sizes that are negative or too large.
      return *shape;
    }
  } catch (const Error& error) {
    throw TextFault{offset, error.what()};
  }
  throw TextFault{offset, fmt::format("values need a complete type, but this one is {}. Give the "
                                      "dtype and every size, as in f32[2, 3].",
                                      ToString(type))};
}

// Reads the braces for the axes from `axis` on, which hold either braces for each slice or all
// the elements in row-major order.
void ReadBraces(Lexer& lexer, const Shape& shape, size_t axis,
                const std::function<void()>& read_element) {
  const size_t offset = lexer.current().offset;
  lexer.Expect("{", "Write the values in braces, as in {1, 2}.");
  const bool nested = axis + 1 < shape.rank() && lexer.current().Is("{");
  int64_t count = 0;
  lexer.ReadList("}", [&] {
    nested ? ReadBraces(lexer, shape, axis + 1, read_element) : read_element();
    ++count;
  });
  const int64_t expected =
      nested ? shape[axis] : Shape(std::span(shape.begin() + axis, shape.end())).element_count();
  if (count != expected) {
    throw TextFault{offset,
                    fmt::format("the shape {} needs {} {} in these braces, but they hold "
                                "{}. Make the two agree.",
                                ToString(shape), expected, nested ? "rows" : "values", count)};
  }
}

bool IsIntegerToken(const Token& token) {
  return token.kind == Token::Kind::kNumber &&
         token.text.find_first_not_of("+-0123456789") == std::string_view::npos;
}

// One float among integers makes a list of floats.
Attribute ReadListAttribute(Lexer& lexer) {
  if (lexer.current().kind == Token::Kind::kString) {
    Attribute::Strings strings;
    lexer.ReadList("]", [&] {
      if (lexer.current().kind != Token::Kind::kString) {
        lexer.Unexpected("a string", "A list holds either strings or numbers.");
      }
      strings.push_back(lexer.TakeName("a string"));
    });
    return strings;
  }
  Attribute::Ints ints;
  Attribute::Floats floats;
  lexer.ReadList("]", [&] {
    if (IsIntegerToken(lexer.current())) {
      ints.push_back(ReadNumber<int64_t>(lexer));
      floats.push_back(static_cast<double>(ints.back()));
    } else {
      floats.push_back(ReadNumber<double>(lexer));
    }
  });
  if (ints.size() == floats.size()) return ints;
  return floats;
}

}  // namespace

std::string PrintString(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') escaped += '\\';
    escaped += byte;
  }
  // The escapes of Quoted, \n and \x, are the language's too.
  return Quoted(escaped);
}

std::string PrintName(std::string_view name) {
  return IsWord(name) && name != "_" ? std::string(name) : PrintString(name);
}

std::string PrintType(const TensorType& type) {
  return std::string(ToString(type.dtype)) +
         (type.dims ? PrintList(*type.dims, PrintDim) : "[...]");
}

TensorType ReadType(Lexer& lexer) {
  const std::optional<DType> dtype = ParseDType(lexer.current().text);
  if (!dtype && !lexer.current().Is("?")) {
    lexer.Unexpected("a dtype", "Use f32, f64, f16, bf16, i8 to i64, u8 to u64, bool or ?.");
  }
  const Token name = lexer.Take();
  if (!lexer.Accept("[")) {
    throw TextFault{name.offset + name.text.size(),
                    fmt::format("this type has no sizes. Write {0}[2, 3], {0}[] for a scalar, or "
                                "{0}[...] for any rank.",
                                name.text)};
  }
  TensorType type(dtype.value_or(DType::kUnknown));
  if (lexer.Accept("...")) {
    lexer.Expect("]", "Write ... alone, or ? for each size that is unknown.");
  } else {
    Dims& dims = type.dims.emplace();
    lexer.ReadList("]", [&] { dims.push_back(ReadDim(lexer)); });
  }
  return type;
}

std::string PrintAttribute(const Attribute& attribute, std::string_view indent) {
  return std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) {
          return PrintNumber(value);
        } else if constexpr (std::is_same_v<T, std::string>) {
          return PrintString(value);
        } else if constexpr (std::is_same_v<T, Tensor>) {
          return PrintTensor(value, indent);
        } else if constexpr (std::is_same_v<T, Attribute::Strings>) {
          return PrintList(value, PrintString);
        } else {
          return PrintList(value, PrintNumber<typename T::value_type>);
        }
      },
      attribute.value());
}

Attribute ReadAttribute(Lexer& lexer) {
  const Token token = lexer.current();
  if (token.kind == Token::Kind::kString) return lexer.TakeName("a string");
  if (IsIntegerToken(token)) return ReadNumber<int64_t>(lexer);
  if (token.kind == Token::Kind::kNumber || token.Is("inf") || token.Is("nan")) {
    return ReadNumber<double>(lexer);
  }
  if (token.Is("true") || token.Is("false")) return ReadNumber<bool>(lexer);
  if (lexer.Accept("[")) return ReadListAttribute(lexer);
  if (lexer.Accept("absent")) return Tensor();
  if (!lexer.next().Is("[")) {
    lexer.Unexpected("a value",
                     "Write a number, true, false, a \"string\", a [list], or a tensor such as "
                     "i64[2] {1, -1}.");
  }
  return ReadElements(lexer, ReadType(lexer));
}

std::string PrintRole(OpRole role) {
  for (const auto& [name, known] : kRoles) {
    if (known == role) return std::string(name);
  }
  return std::to_string(static_cast<int32_t>(role));
}

OpRole ReadRole(Lexer& lexer) {
  if (IsIntegerToken(lexer.current())) return static_cast<OpRole>(ReadNumber<int32_t>(lexer));
  std::vector<std::string> names;
  for (const auto& [name, role] : kRoles) {
    if (lexer.Accept(name)) return role;
    names.emplace_back(name);
  }
  lexer.Unexpected("a role", fmt::format("Use one of {}.", QuotedList(names)));
}

Tensor ReadElements(Lexer& lexer, const TensorType& type) {
  const Shape shape = ShapeOfLiteral(type, lexer.current().offset);
  return VisitDType(type.dtype, [&]<typename T>() {
    // Grown as the values come, so that a shape alone cannot claim memory.
    std::vector<T> values;
    ReadBraces(lexer, shape, 0, [&] { values.push_back(ReadNumber<T>(lexer)); });
    return Tensor::FromValues(shape, values);
  });
}

}  // namespace weir
