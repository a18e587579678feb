#include "executor/profiler/diff.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "platform/fail.h"
#include "platform/strings.h"
#include "platform/text_table.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_options.h"

namespace weir::cli {
namespace {

constexpr size_t kMostTypesShown = 3;

// "conv (onednn)", "matmul+add (cpu)".
std::string StepsText(const DiffSide& side) {
  if (side.steps.empty()) return "none";
  std::vector<std::string> types;
  std::vector<std::string> libraries;
  for (const SavedProfile::Step* step : side.steps) {
    if (std::ranges::count(types, step->type) == 0) types.push_back(step->type);
    if (std::ranges::count(libraries, step->library) == 0) libraries.push_back(step->library);
  }
  if (types.size() > kMostTypesShown || types.size() < side.steps.size()) {
    types = {Counted(std::ssize(side.steps), "step")};
  }
  return fmt::format("{} ({})", fmt::join(types, "+"), fmt::join(libraries, ", "));
}

std::string HowText(const DiffRow& row) {
  const std::string before = StepsText(row.before);
  const std::string after = StepsText(row.after);
  if (before != after) {
    // The types are mostly the same, and need not stand twice.
    const size_t library = before.rfind('(');
    const bool same_types =
        library != std::string::npos && after.starts_with(before.substr(0, library + 1));
    return before + " -> " + after.substr(same_types ? library : 0);
  }
  return before + (row.before.Kernels() == row.after.Kernels() ? "" : ", other kernel");
}

std::string PercentText(double before, double after) {
  return before > 0 ? fmt::format("{:+.1f}%", 100 * (after / before - 1)) : "";
}

std::vector<std::string> Cells(const std::string& name, double before, double after) {
  return {name, FormatMilliseconds(before), FormatMilliseconds(after),
          (after < before ? "-" : "+") + FormatMilliseconds(std::abs(after - before)),
          PercentText(before, after)};
}

class Diff {
 public:
  explicit Diff(const Options& options)
      : options_(options),
        before_(ReadProfile(options.profile_before)),
        after_(ReadProfile(options.profile_after)),
        rows_(DiffProfiles(before_, after_)),
        threshold_{options.threshold.value_or(0) / 100, options.least_share / 100} {}

  void WarnOfOtherConditions() const {
    for (const auto& [what, value] : before_.conditions) {
      for (const auto& [other, other_value] : after_.conditions) {
        if (other != what || other_value == value) continue;
        Warn(fmt::format("the profiles differ in {}: {} and {}.", what, value, other_value));
      }
    }
    const auto is_shared = [](const DiffRow& row) {
      return !row.sources.empty() && !row.before.steps.empty() && !row.after.steps.empty();
    };
    if (std::ranges::none_of(rows_, is_shared)) {
      Warn("the profiles have no op in common. Check that they are of one model.");
    }
  }

  std::string Text() const {
    constexpr auto kRight = TextTable::Align::kRight;
    TextTable table({{"Operator"},
                     {"A (ms)", kRight},
                     {"B (ms)", kRight},
                     {"B - A", kRight},
                     {"Change", kRight},
                     {"Steps"}});
    double rest_before = 0;
    double rest_after = 0;
    int64_t rest = 0;
    for (const DiffRow& row : rows_) {
      if (std::abs(row.change_ms()) < threshold_.least_share * before_.run_ms) {
        rest_before += row.before.ms;
        rest_after += row.after.ms;
        ++rest;
        continue;
      }
      std::vector<std::string> cells = Cells(row.name, row.before.ms, row.after.ms);
      cells.push_back(HowText(row) + (Regressed(row) ? "  REGRESSION" : ""));
      table.AddRow(std::move(cells));
    }
    if (rest > 0) table.AddRow(Cells(Counted(rest, "smaller change"), rest_before, rest_after));
    table.AddRule();
    std::vector<std::string> total = Cells("Wall time of a run", before_.run_ms, after_.run_ms);
    if (RunRegressed()) total.emplace_back("REGRESSION");
    table.AddRow(std::move(total));
    std::string text = fmt::format("A: {}\nB: {}\n\n{}", Printable(options_.profile_before),
                                   Printable(options_.profile_after), table.Text());
    if (const std::optional<double> ratio = TypicalRatio(rows_)) {
      text += fmt::format("\nThe median op whose kernels are the same changed by {}.\n",
                          PercentText(1, *ratio));
    }
    return text;
  }

  JsonObject Json() const {
    std::vector<JsonObject> ops;
    for (const DiffRow& row : rows_) {
      ops.push_back(JsonObject()
                        .Set("name", row.name)
                        .Set("sources", row.sources)
                        .Set("a_ms", row.before.ms)
                        .Set("b_ms", row.after.ms)
                        .Set("a_kernels", row.before.Kernels())
                        .Set("b_kernels", row.after.Kernels())
                        .Set("regressed", Regressed(row)));
    }
    return JsonObject()
        .Set("a_run_ms", before_.run_ms)
        .Set("b_run_ms", after_.run_ms)
        .Set("typical_ratio", TypicalRatio(rows_).value_or(NAN))
        .Set("run_regressed", RunRegressed())
        .Set("ops", std::move(ops));
  }

  void FailOnRegression() const {
    std::vector<std::string> names;
    for (const DiffRow& row : rows_) {
      if (Regressed(row)) names.push_back(row.name);
    }
    if (names.empty() && !RunRegressed()) return;
    Fail(
        "B is over {}% slower than A in {}{}{}. Find the cause in the report, or raise "
        "--threshold.",
        *options_.threshold, RunRegressed() ? "the whole run" : "",
        RunRegressed() && !names.empty() ? ", and in " : "",
        names.empty() ? "" : QuotedList(names));
  }

 private:
  bool Regressed(const DiffRow& row) const {
    return options_.threshold && threshold_.IsExceeded(row, before_.run_ms);
  }
  bool RunRegressed() const { return options_.threshold && threshold_.IsExceeded(before_, after_); }

  const Options& options_;
  SavedProfile before_;
  SavedProfile after_;
  std::vector<DiffRow> rows_;
  DiffThreshold threshold_;
};

void DiffFiles(const Options& options) {
  ProtectFromReports(options, options.profile_before, "a profile");
  ProtectFromReports(options, options.profile_after, "a profile");
  CheckReportPaths(options);
  const Diff diff(options);
  diff.WarnOfOtherConditions();
  Publish(options, diff.Text(), diff.Json());
  diff.FailOnRegression();
}

void DeclareDiffOptions(Arguments& arguments, Options& options) {
  arguments.AddPath("A", options.profile_before, "The JSON of the profile to compare against", "");
  arguments.AddPath("B", options.profile_after, "The JSON of the new profile", "");
  arguments.Require("A");
  arguments.Require("B");
  arguments.AddReal("--threshold", options.threshold,
                    "Fail if the run or an op is slower in B by more than this", "PERCENT");
  arguments.AddReal("--min-change", options.least_share,
                    "Pass over ops that change by less than this share of A's run (default: 1)",
                    "PERCENT");
  DeclareJson(arguments, options);
}

}  // namespace

Command DiffCommand() {
  return {.name = "diff",
          .summary = "Compare two profiles, op by op",
          .examples = {"weir diff before.json after.json",
                       "weir diff main.json branch.json --threshold 10"},
          .declare = DeclareDiffOptions,
          .run = DiffFiles};
}

}  // namespace weir::cli
