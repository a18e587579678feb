// A tuning as JSON. docs/tuning.md describes the format.

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "executor/tuner/tuning_table.h"
#include "platform/atomic_file.h"
#include "platform/fail.h"
#include "platform/input_file.h"
#include "platform/strings.h"
#include "platform/unicode.h"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kFormat[] = "weir-tuning";
constexpr int kVersion = 1;
constexpr int kMaxDepth = 8;

double Rounded(double ms) { return std::abs(ms) < 1e9 ? std::round(ms * 1e4) / 1e4 : ms; }

Json Parse(const std::string& text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMaxDepth) Fail("it nests too deeply. Give a file that `weir tune` wrote.");
    return true;
  });
}

template <typename T>
T Member(const Json& object, const char* key, const char* kind) {
  try {
    return object.at(key).get<T>();
  } catch (const Json::exception&) {
    Fail("\"{}\" is missing, or is not {}. Mend the file, or run `weir tune` again.", key, kind);
  }
}

double TimeIn(const Json& choice, const char* key) {
  return choice.contains(key) ? Member<double>(choice, key, "a number") : 0;
}

TuningTable TableOf(const Json& file) {
  if (!file.is_object() || file.value("format", Json()) != kFormat) {
    Fail("its \"format\" is not \"{}\". Give a file that `weir tune` wrote.", kFormat);
  }
  if (const auto version = Member<double>(file, "version", "a number"); version != kVersion) {
    Fail("its version is {}, and this Weir reads {}. Upgrade Weir, or run `weir tune` again.",
         version, kVersion);
  }
  TuningTable table{.machine = Member<MachineFacts>(file, "machine", "an object of texts")};
  for (const Json& choice : Member<std::vector<Json>>(file, "choices", "a list")) {
    table.entries[Member<std::string>(choice, "problem", "text")] = {
        Member<std::string>(choice, "kernel", "text"), TimeIn(choice, "ms"),
        TimeIn(choice, "automatic_ms")};
  }
  return table;
}

}  // namespace

Tuning Tuning::Load(const std::filesystem::path& path) {
  const std::string bytes = InputFile(path).ReadAll();
  try {
    return TableOf(Parse(DecodeText(bytes))).ToTuning();
  } catch (const Json::exception& error) {
    // The library's message begins with a code in brackets.
    const std::string_view message = error.what();
    Fail("cannot read the tuning {}: {}. Mend the file, or run `weir tune` again.",
         Quoted(path.string()), Printable(message.substr(message.find("] ") + 2, 200)));
  } catch (const Error& error) {
    Fail("cannot read the tuning {}: {}", Quoted(path.string()), error.what());
  }
}

void Tuning::Save(const std::filesystem::path& path) const {
  const TuningTable table = table_ ? *table_ : TuningTable{.machine = ThisMachine(0)};
  Json choices = Json::array();
  for (const auto& [problem, entry] : table.entries) {
    choices.push_back({{"problem", problem},
                       {"kernel", entry.candidate},
                       {"ms", Rounded(entry.ms)},
                       {"automatic_ms", Rounded(entry.automatic_ms)}});
  }
  const Json file = {
      {"format", kFormat}, {"version", kVersion}, {"machine", table.machine}, {"choices", choices}};
  WriteFileAtomically(path, file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace weir
