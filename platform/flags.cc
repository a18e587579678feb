#include "weir/flags.h"

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "platform/check_flags.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {
namespace {

struct FlagDefinition {
  const char* name;
  const char* alias;
  bool is_boolean;
};

constexpr std::array<FlagDefinition, 5> kFlags = {{
    {"FLAGS_use_mkldnn", "FLAGS_use_onednn", true},
    {"FLAGS_mkldnn_ops_on", nullptr, false},
    {"FLAGS_mkldnn_ops_off", nullptr, false},
    {"FLAGS_enable_profile", nullptr, true},
    {"FLAGS_check_nan_inf", nullptr, true},
}};

struct ValuesSetInCode {
  std::mutex mutex;
  std::map<const FlagDefinition*, std::string> values;
};

ValuesSetInCode& SetInCode() {
  static ValuesSetInCode state;
  return state;
}

const FlagDefinition& FindFlag(std::string_view name) {
  const std::string full = (name.starts_with("FLAGS_") ? "" : "FLAGS_") + std::string(name);
  std::vector<std::string> known;
  for (const FlagDefinition& flag : kFlags) {
    if (full == flag.name || (flag.alias != nullptr && full == flag.alias)) return flag;
    known.emplace_back(flag.name);
  }
  Fail("there is no flag {}. The flags are {}.", Quoted(name), QuotedList(known));
}

std::string Normalize(const FlagDefinition& flag, std::string_view spelling,
                      std::string_view text) {
  const std::string_view value = Trim(text);
  if (!flag.is_boolean || value.empty()) return std::string(value);
  const std::string word = ToLower(value);
  if (word == "true" || word == "1" || word == "on" || word == "yes") return "true";
  if (word == "false" || word == "0" || word == "off" || word == "no") return "false";
  Fail("{} is {}, which is not a boolean. Use true or false (or 1/0, on/off, yes/no), or unset it.",
       spelling, Quoted(text));
}

std::string FromEnvironment(const FlagDefinition& flag, const char* variable) {
  const char* text = variable == nullptr ? nullptr : std::getenv(variable);
  return text == nullptr ? "" : Normalize(flag, variable, text);
}

}  // namespace

void SetFlag(std::string_view name, std::string_view value) {
  const FlagDefinition& flag = FindFlag(name);
  std::string normalized = Normalize(flag, flag.name, value);
  const std::scoped_lock lock(SetInCode().mutex);
  SetInCode().values[&flag] = std::move(normalized);
}

void ResetFlag(std::string_view name) {
  const FlagDefinition& flag = FindFlag(name);
  const std::scoped_lock lock(SetInCode().mutex);
  SetInCode().values.erase(&flag);
}

std::string GetFlag(std::string_view name) {
  const FlagDefinition& flag = FindFlag(name);
  {
    const std::scoped_lock lock(SetInCode().mutex);
    const auto found = SetInCode().values.find(&flag);
    if (found != SetInCode().values.end()) return found->second;
  }
  const std::string value = FromEnvironment(flag, flag.name);
  const std::string aliased = FromEnvironment(flag, flag.alias);
  if (!value.empty() && !aliased.empty() && value != aliased) {
    Fail("{} is {} but its other spelling, {}, is {}. Unset one of them.", flag.name, value,
         flag.alias, aliased);
  }
  return value.empty() ? aliased : value;
}

void CheckFlags() {
  for (const FlagDefinition& flag : kFlags) GetFlag(flag.name);
}

}  // namespace weir
