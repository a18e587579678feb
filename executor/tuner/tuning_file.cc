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

TuningTable TableOf(const Json& file) {
  if (!file.is_object() || file.value("format", Json()) != kFormat) {
    Fail("its \"format\" is not \"{}\". Give a file that `weir tune` wrote.", kFormat);
  }
  if (file.at("version") != kVersion) {
    Fail("its version is {}, and this Weir reads {}. Upgrade Weir, or run `weir tune` again.",
         Printable(file.at("version").dump()), kVersion);
  }
  TuningTable table{.machine = file.at("machine").get<MachineFacts>()};
  for (const Json& choice : file.at("choices").get_ref<const Json::array_t&>()) {
    table.entries[choice.at("problem").get<std::string>()] = {
        choice.at("kernel").get<std::string>(), choice.value("ms", 0.0),
        choice.value("automatic_ms", 0.0)};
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
