#include "operators/source_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "platform/strings.h"

namespace weir {
namespace {

// The shortest digits that read back as the same value.
template <typename T>
std::string FloatSource(T value, std::string_view type, std::string_view suffix) {
  if (!std::isfinite(value)) {
    return fmt::format("{}std::numeric_limits<{}>::{}()", std::signbit(value) ? "-" : "", type,
                       std::isnan(value) ? "quiet_NaN" : "infinity");
  }
  const std::string digits = fmt::to_string(value);
  const bool looks_whole = digits.find_first_of(".e") == std::string::npos;
  return fmt::format("{}{}{}", digits, looks_whole ? ".0" : "", suffix);
}

// A kernel that was to use all threads uses all that the generated code is given.
std::string ThreadsSource(const std::string& count, const SourceUnit& unit) {
  if (count == std::to_string(unit.threads())) return "threads";
  return count == "1" ? count : fmt::format("std::min(threads, {})", count);
}

}  // namespace

std::string BracedList(const std::vector<std::string>& items) {
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

std::string DesignatedList(std::string_view names, const std::vector<std::string>& values,
                           const std::vector<std::string>& defaults, const SourceUnit& unit) {
  const std::vector<std::string> fields = SplitList(names, ',');
  std::vector<std::string> items;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] == "threads") {
      items.push_back(".threads = " + ThreadsSource(values[i], unit));
    } else if (values[i] != defaults[i]) {
      items.push_back(fmt::format(".{} = {}", fields[i], values[i]));
    }
  }
  return BracedList(items);
}

std::string Enumerator(std::string_view type, std::string_view names, size_t index) {
  return fmt::format("{}::{}", type, SplitList(names, ',').at(index));
}

std::string SourceOf(bool value, SourceUnit& /*unit*/) { return value ? "true" : "false"; }
std::string SourceOf(float value, SourceUnit& /*unit*/) { return FloatSource(value, "float", "F"); }
std::string SourceOf(double value, SourceUnit& /*unit*/) {
  return FloatSource(value, "double", "");
}

std::string SourceOf(int64_t value, SourceUnit& /*unit*/) {
  // Its digits without the sign fit no signed type.
  if (value == std::numeric_limits<int64_t>::min()) return "INT64_MIN";
  return std::to_string(value);
}

std::string SourceOf(uint64_t value, SourceUnit& /*unit*/) {
  return std::to_string(value) + (value > std::numeric_limits<int64_t>::max() ? "U" : "");
}

std::string SourceOf(const std::string& value, SourceUnit& /*unit*/) {
  return StringLiteral(value);
}

std::string SourceOf(const Shape& value, SourceUnit& unit) {
  return SourceOf(std::vector(value.begin(), value.end()), unit);
}

std::string SourceOf(Function value, SourceUnit& /*unit*/) {
#define WEIR_NAME(enumerator, ...) #enumerator,
  static constexpr const char* kNames[] = {WEIR_ELEMENTWISE_FUNCTIONS(WEIR_NAME) "kCast"};
#undef WEIR_NAME
  return std::string("Function::") + kNames[static_cast<size_t>(value)];
}

std::string SourceOf(const std::optional<Function>& value, SourceUnit& unit) {
  return value ? SourceOf(*value, unit) : "std::nullopt";
}

std::string SourceOf(const std::optional<FunctionCall>& value, SourceUnit& unit) {
  return value ? "FunctionCall" + SourceOf(*value, unit) : "std::nullopt";
}

}  // namespace weir
