#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "platform/fail.h"
#include "weir/op.h"

namespace weir {
namespace {

// In the order of Attribute::Value.
constexpr std::array<std::string_view, 8> kKinds = {
    "a boolean",          "an integer",        "a number",          "a string",
    "a list of integers", "a list of numbers", "a list of strings", "a tensor"};

template <typename T>
const T& Get(const Attribute::Value& value) {
  if (const T* held = std::get_if<T>(&value)) return *held;
  const std::string_view wanted = kKinds[Attribute::Value(T{}).index()];
  Fail("it is {}. Give {} instead.", kKinds[value.index()], wanted);
}

bool IsEmptyList(const Attribute::Value& value) {
  return std::visit(
      []<typename T>(const T& held) {
        if constexpr (requires { held.capacity(); } && !std::is_same_v<T, std::string>) {
          return held.empty();
        } else {
          return false;
        }
      },
      value);
}

template <typename T>
bool Same(const T& a, const T& b) {
  return a == b;
}

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

bool Same(const Attribute::Floats& a, const Attribute::Floats& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return Same(x, y); });
}

bool Same(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         (a.size() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0);
}

}  // namespace

bool Attribute::AsBool() const { return Get<bool>(value_); }

int64_t Attribute::AsInt() const { return Get<int64_t>(value_); }

double Attribute::AsFloat() const {
  if (const auto* integer = std::get_if<int64_t>(&value_)) return static_cast<double>(*integer);
  return Get<double>(value_);
}

const std::string& Attribute::AsString() const { return Get<std::string>(value_); }

Attribute::Ints Attribute::AsInts() const {
  return IsEmptyList(value_) ? Ints{} : Get<Ints>(value_);
}

Attribute::Floats Attribute::AsFloats() const {
  if (const auto* ints = std::get_if<Ints>(&value_)) return {ints->begin(), ints->end()};
  return IsEmptyList(value_) ? Floats{} : Get<Floats>(value_);
}

Attribute::Strings Attribute::AsStrings() const {
  return IsEmptyList(value_) ? Strings{} : Get<Strings>(value_);
}

const Tensor& Attribute::AsTensor() const { return Get<Tensor>(value_); }

bool operator==(const Attribute& a, const Attribute& b) {
  if (a.value_.index() != b.value_.index()) return IsEmptyList(a.value_) && IsEmptyList(b.value_);
  return std::visit([&]<typename T>(const T& held) { return Same(held, std::get<T>(b.value_)); },
                    a.value_);
}

}  // namespace weir
