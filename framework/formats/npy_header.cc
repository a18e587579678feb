#include "framework/formats/npy_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

#include "platform/strings.h"
#include "weir/error.h"

namespace weir {
namespace {

constexpr std::array<std::pair<std::string_view, DType>, 12> kTypeCodes = {{
    {"f4", DType::kF32},
    {"f8", DType::kF64},
    {"f2", DType::kF16},
    {"i1", DType::kI8},
    {"i2", DType::kI16},
    {"i4", DType::kI32},
    {"i8", DType::kI64},
    {"u1", DType::kU8},
    {"u2", DType::kU16},
    {"u4", DType::kU32},
    {"u8", DType::kU64},
    {"b1", DType::kBool},
}};

std::string_view DescribeForeignType(std::string_view code) {
  switch (code.empty() ? '\0' : code.front()) {
    case 'O':
      return "Python objects";
    case 'U':
    case 'S':
      return "strings";
    case 'c':
      return "complex numbers";
    case 'M':
    case 'm':
      return "dates or durations";
    case 'V':
      return "raw or structured records";
    case 'f':
      return "extended-precision floats";
    default:
      return "elements of an unknown type";
  }
}

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader Parse() {
    std::set<std::string_view> keys;
    Expect("{");
    while (!Accept("}")) {
      const std::string_view key = String();
      Expect(":");
      if (key == "descr") {
        ElementType();
      } else if (key == "fortran_order") {
        header_.fortran_order = Accept("True");
        if (!header_.fortran_order) Expect("False");
      } else if (key == "shape") {
        Sizes();
      } else {
        Damaged();
      }
      keys.insert(key);
      Accept(",");
    }
    if (keys.size() != 3) Damaged();
    return header_;
  }

 private:
  [[noreturn]] static void Damaged() {
    throw Error("its header is damaged. Save the array again with numpy.save.");
  }

  bool Accept(std::string_view token) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Damaged();
  }

  std::string_view String() {
    const std::string_view quote = Accept("\"") ? "\"" : "'";
    if (quote == "'") Expect(quote);
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) Damaged();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void ElementType() {
    if (Accept("["))
      throw Error("it holds a structured array. Save each field as an array of its own.");
    const std::string_view descr = String();
    header_.big_endian = descr.starts_with('>');
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const auto& [known, dtype] : kTypeCodes) {
      if (known != code) continue;
      header_.dtype = dtype;
      return;
    }
    throw Error("it holds " + std::string(DescribeForeignType(code)) + " (dtype " +
                Quoted(descr.substr(0, 32)) +
                "), which a tensor cannot. Save floats, integers or booleans, as "
                "array.astype(numpy.float32) makes.");
  }

  void Sizes() {
    header_.shape = {};
    Expect("(");
    while (!Accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc()) Damaged();
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      header_.shape.push_back(size);
      Accept("L");  // Python 2 marked long integers so.
      if (!Accept(",") && !rest_.starts_with(')')) Damaged();
    }
    // Throws for sizes that are negative or too large.
    header_.shape.element_count();
  }

  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

NpyHeader ParseNpyHeader(std::string_view text) { return HeaderParser(text).Parse(); }

std::string NpyPreamble(DType dtype, const Shape& shape) {
  const auto* entry =
      std::ranges::find_if(kTypeCodes, [&](const auto& code) { return code.second == dtype; });
  if (entry == kTypeCodes.end()) {
    throw Error("NumPy has no " + std::string(ToString(dtype)) + ". Convert the tensor.");
  }
  const std::string sizes = ToString(shape);
  std::string header = std::string("{'descr': '") + (SizeOf(dtype) == 1 ? '|' : '<') +
                       std::string(entry->first) + "', 'fortran_order': False, 'shape': (" +
                       sizes.substr(1, sizes.size() - 2) + (shape.rank() == 1 ? ",), }" : "), }");
  // The format wants the header to end in a newline, and the elements to be aligned.
  constexpr size_t kAlignment = 64;
  const size_t used = kNpyMagic.size() + 4 + header.size();
  header.append(kAlignment - 1 - used % kAlignment, ' ').push_back('\n');
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

}  // namespace weir
