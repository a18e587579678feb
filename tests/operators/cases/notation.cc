#include "tests/operators/cases/notation.h"

#include <cctype>
#include <cmath>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <utility>

namespace weir::cases {
namespace {

class Reader {
 public:
  explicit Reader(const std::string& text) : next_(text.c_str()) {}

  bool Take(char symbol) {
    if (Peek() != symbol) return false;
    ++next_;
    return true;
  }

  void Expect(char symbol) {
    if (!Take(symbol)) Fail(std::string("expected ") + symbol);
  }

  void ExpectEnd() {
    if (Peek() != '\0') Fail("expected the end");
  }

  Expression ReadOperand() {
    if (Take('_')) return {};
    if (Peek() == '[') {
      const Ints list = ReadInts();
      return {.tensor = {DType::kI64, {std::ssize(list)}, {list.begin(), list.end()}, list}};
    }
    if (AfterWord() == '[') return {.tensor = ToArray(ToTensor(ReadArray()))};
    Expression call{.type = ReadWord()};
    Expect('(');
    do {
      if (AfterWord() == '=') {
        const std::string name = ReadWord();
        Expect('=');
        call.attributes[name] = ReadAttribute();
      } else {
        call.operands.push_back(ReadOperand());
      }
    } while (Take(','));
    Expect(')');
    return call;
  }

  Array ReadArray() {
    const std::optional<DType> dtype = ParseDType(ReadWord());
    if (!dtype) Fail("expected a dtype");
    Array array = Zeros(*dtype, ReadInts());
    if (!Take('{')) {
      const bool is_signed = ToString(*dtype)[0] != 'u' && dtype != DType::kBool;
      const double high = IsInteger(*dtype) ? 9 : 1;
      Draw(is_signed ? -high : 0, high, array);
      return array;
    }
    const char* start = next_;
    const double first = ReadNumber();
    if (Take('~')) {
      Draw(first, ReadNumber(), array);
    } else if (Take(':')) {
      const double span = ReadNumber() - first;
      const auto steps = static_cast<double>(std::max<int64_t>(array.size() - 1, 1));
      double step = 0;
      for (double& value : array.values) value = first + span * step++ / steps;
    } else {
      next_ = start;
      ReadElements(array);
    }
    Expect('}');
    return array;
  }

 private:
  [[noreturn]] void Fail(const std::string& what) const {
    throw std::invalid_argument("a case is mistyped: " + what + " before \"" + next_ + '"');
  }

  char Peek() {
    while (*next_ == ' ') ++next_;
    return *next_;
  }

  std::string ReadWord() {
    std::string word;
    for (Peek(); std::isalnum(*next_) != 0 || *next_ == '_'; ++next_) word += *next_;
    return word;
  }

  char AfterWord() {
    const char* start = next_;
    ReadWord();
    return *std::exchange(next_, start);
  }

  void MoveTo(const char* end) {
    if (end == next_) Fail("expected a number");
    next_ = end;
  }

  double ReadNumber() {
    char* end = nullptr;
    const double number = std::strtod(next_, &end);
    MoveTo(end);
    return number;
  }

  // strtoull negates modulo 2^64, so it reads the whole of both i64 and u64.
  int64_t ReadInteger() {
    char* end = nullptr;
    const auto integer = static_cast<int64_t>(std::strtoull(next_, &end, 10));
    MoveTo(end);
    return integer;
  }

  Ints ReadInts() {
    Ints list;
    Expect('[');
    while (!Take(']')) {
      if (!list.empty()) Expect(',');
      list.push_back(ReadInteger());
    }
    return list;
  }

  void ReadElements(Array& array) {
    for (int64_t i = 0; i < array.size(); ++i) {
      if (i > 0) Expect(',');
      if (!IsFloat(array.dtype)) array.integers.push_back(ReadInteger());
      array.values[i] =
          IsFloat(array.dtype) ? ReadNumber() : static_cast<double>(array.integers[i]);
    }
  }

  Attribute ReadAttribute() {
    if (Peek() == '[') return ReadInts();
    if (AfterWord() == '[') return ToTensor(ReadArray());
    if (std::isalpha(Peek()) != 0) {
      const std::string word = ReadWord();
      return word == "true" || word == "false" ? Attribute(word == "true") : Attribute(word);
    }
    const char* start = next_;
    const int64_t integer = ReadInteger();
    if (Peek() == ',' || Peek() == ')') return integer;
    next_ = start;
    return ReadNumber();
  }

  // The standard fixes the engine's numbers, but not those of its distributions.
  void Draw(double low, double high, Array& array) {
    for (double& value : array.values) {
      const double unit = static_cast<double>(random_() >> 11) * 0x1p-53;
      value = IsFloat(array.dtype) ? low + unit * (high - low)
                                   : low + std::floor(unit * (high - low + 1));
    }
  }

  const char* next_;
  std::mt19937_64 random_{1};
};

}  // namespace

Expression ParseCall(const std::string& text) {
  Reader reader(text);
  Expression call = reader.ReadOperand();
  reader.ExpectEnd();
  return call;
}

std::vector<Array> ParseResults(const std::string& text) {
  Reader reader(text);
  std::vector<Array> results;
  do {
    results.push_back(reader.ReadArray());
  } while (reader.Take(','));
  reader.ExpectEnd();
  return results;
}

}  // namespace weir::cases
