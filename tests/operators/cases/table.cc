#include "tests/operators/cases/table.h"

#include <cctype>
#include <utility>

#include "operators/builtins.h"

namespace weir::cases {
namespace {

void ReplaceAll(const std::string& from, const std::string& to, std::string& text) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

// A choice in the characters that filters take literally: "_2xm1" for "[2,-1]".
std::string NameSuffix(const std::string& choice) {
  std::string suffix = "_";
  for (const char c : choice) {
    if (std::isalnum(c) != 0) {
      suffix += c;
    } else if (c == '-' || c == ',') {
      suffix += c == '-' ? 'm' : 'x';
    } else if (suffix.back() != '_') {
      suffix += '_';
    }
  }
  if (suffix.back() == '_') suffix.pop_back();
  return suffix.empty() ? "_none" : suffix;
}

}  // namespace

size_t OpCase::output_count() const {
  const OpDef* def = KnownOps().Find(type());
  return std::max<int64_t>(
      {std::ranges::count(results, '['), def != nullptr ? def->outputs : 1, 1});
}

void Table::Add(const char* name, const char* call, const char* results) {
  Expand({.name = name, .call = call, .results = results});
}

void Table::AddIeee(const char* name, const char* call, const char* results) {
  Expand({.name = name, .call = call, .results = results, .needs_ieee = true});
}

void Table::Refuse(const char* name, const char* call, const char* error) {
  Expand({.name = name, .call = call, .error = error});
}

void Table::Expand(OpCase pattern, char choice_number) {
  const size_t open = pattern.call.find('<');
  if (open == std::string::npos) {
    pattern.name = pattern.type() + "/" + pattern.name;
    pattern.tolerance = tolerance_;
    cases_.push_back(std::move(pattern));
    return;
  }
  const size_t close = pattern.call.find('>', open);
  for (size_t start = open + 1; start <= close;) {
    const size_t end = pattern.call.find_first_of("|>", start);
    const std::string choice = pattern.call.substr(start, end - start);
    OpCase chosen = pattern;
    chosen.call.replace(open, close + 1 - open, choice);
    for (std::string* text : {&chosen.call, &chosen.results, &chosen.error}) {
      ReplaceAll({'$', choice_number}, choice, *text);
    }
    if (open > 0) chosen.name += NameSuffix(choice);
    Expand(std::move(chosen), static_cast<char>(choice_number + 1));
    start = end + 1;
  }
}

const std::vector<OpCase>& AllCases() {
  static const Table all = [] {
    Table table;
    for (const auto add : {AddElementwiseCases, AddMatrixCases, AddWindowCases, AddStatisticsCases,
                           AddMovementCases, AddResamplingCases, AddSelectionCases, AddShapeCases,
                           AddLossCases, AddTrainingCases, AddModelCases}) {
      table.Allow(kExact);
      add(table);
    }
    return table;
  }();
  return all.cases();
}

}  // namespace weir::cases
