#include "executor/profiler/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "platform/text_table.h"

namespace weir {
namespace {

constexpr auto kRight = TextTable::Align::kRight;

// One step, or the sum of several.
struct Row {
  std::string name;
  std::vector<std::string> cells;
  int64_t steps = 0;
  double avg_ms = 0;
  double min_ms = 0;
  double max_ms = 0;

  void Add(const OpTiming& op) {
    ++steps;
    avg_ms += op.avg_ms;
    min_ms += op.min_ms;
    max_ms += op.max_ms;
  }
};

std::vector<Row> RowsByStep(const Profile& profile) {
  std::vector<Row> rows;
  for (const OpTiming& op : profile.ops) {
    rows.push_back({op.step.name, {op.label, op.step.type, op.step.library}});
    if (!profile.phases.empty()) {
      rows.back().cells.insert(rows.back().cells.end(), {op.phase, op.step.forward_op});
    }
    rows.back().Add(op);
  }
  return rows;
}

// In order of first execution.
std::vector<Row> RowsByType(const Profile& profile) {
  std::vector<Row> rows;
  std::map<std::string, size_t> positions;
  for (const OpTiming& op : profile.ops) {
    const auto [entry, is_new] = positions.try_emplace(op.step.type, rows.size());
    if (is_new) rows.push_back({op.step.type});
    rows[entry->second].Add(op);
  }
  for (Row& row : rows) row.cells = {row.name, std::to_string(row.steps)};
  return rows;
}

void Sort(std::vector<Row>& rows, ProfileOrder order) {
  if (order == ProfileOrder::kExecution) return;
  if (order == ProfileOrder::kName) {
    std::ranges::stable_sort(rows, {}, &Row::name);
    return;
  }
  double Row::* time = &Row::avg_ms;
  if (order == ProfileOrder::kMin) time = &Row::min_ms;
  if (order == ProfileOrder::kMax) time = &Row::max_ms;
  std::ranges::stable_sort(rows, std::greater(), time);
}

// Two significant digits of the shortest time, down to the clock's nanosecond.
int DecimalsFor(const Profile& profile) {
  double shortest_ms = 1;
  for (const OpTiming& op : profile.ops) {
    for (const double ms : {op.avg_ms, op.min_ms}) {
      if (ms > 0) shortest_ms = std::min(shortest_ms, ms);
    }
  }
  return std::clamp(1 - static_cast<int>(std::floor(std::log10(shortest_ms))), 3, 6);
}

std::string TimeTable(std::vector<TextTable::Column> columns, std::vector<Row> rows,
                      const Row& total, ProfileOrder order, int decimals) {
  for (const char* title : {"Avg (ms)", "Min (ms)", "Max (ms)", "% Total"}) {
    columns.push_back({title, kRight});
  }
  TextTable table(columns);
  const auto add = [&](const Row& row) {
    std::vector<std::string> cells = row.cells;
    for (const double ms : {row.avg_ms, row.min_ms, row.max_ms}) {
      cells.push_back(fmt::format("{:.{}f}", ms, decimals));
    }
    cells.push_back(fmt::format("{:.2f}", total.avg_ms > 0 ? 100 * row.avg_ms / total.avg_ms : 0));
    table.AddRow(std::move(cells));
  };
  Sort(rows, order);
  std::ranges::for_each(rows, add);
  table.AddRule();
  add(total);
  return table.Text();
}

// Empty if there are no phases.
std::string PhaseTable(const Profile& profile, int decimals) {
  if (profile.phases.empty()) return "";
  TextTable table({{"Phase"}, {"Avg (ms)", kRight}, {"% Run", kRight}});
  const auto add = [&](const std::string& name, double ms) {
    table.AddRow({name, fmt::format("{:.{}f}", ms, decimals),
                  fmt::format("{:.2f}", profile.run_ms > 0 ? 100 * ms / profile.run_ms : 0)});
  };
  double total_ms = 0;
  for (const PhaseTiming& phase : profile.phases) {
    add(phase.name, phase.avg_ms);
    total_ms += phase.avg_ms;
  }
  table.AddRule();
  add("TOTAL", total_ms);
  return "\n" + table.Text();
}

}  // namespace

std::string Profile::Table(ProfileOrder order) const {
  const std::string title = "Operator Timing Report\n\n";
  if (runs == 0) {
    return title +
           "No run was profiled. Set ExecutorOptions::enable_profile or FLAGS_enable_profile=1 "
           "before constructing the Executor, then run the program.\n";
  }
  const int decimals = DecimalsFor(*this);
  Row total;
  for (const OpTiming& op : ops) total.Add(op);

  std::vector<TextTable::Column> columns = {{"Operator"}, {"Type"}, {"Library"}};
  if (!phases.empty()) columns.insert(columns.end(), {{"Phase"}, {"Gradient of"}});
  total.cells = {"TOTAL"};
  total.cells.resize(columns.size());
  const std::string by_step = TimeTable(columns, RowsByStep(*this), total, order, decimals);
  total.cells = {"TOTAL", std::to_string(total.steps)};
  const std::string by_type =
      TimeTable({{"Op type"}, {"Steps", kRight}}, RowsByType(*this), total, order, decimals);
  return fmt::format("{}{}\nWall time of a run: {:.{}f} ms, the mean of {} run{}.\n\n{}{}", title,
                     by_step, run_ms, decimals, runs, runs == 1 ? "" : "s", by_type,
                     PhaseTable(*this, decimals));
}

std::string Profile::Json() const { return ProfileJson(*this).Text(); }

JsonObject StepJson(const StepInfo& step) {
  return JsonObject()
      .Set("name", step.name)
      .Set("type", step.type)
      .Set("library", step.library)
      .Set("kernel", step.kernel)
      .Set("sources", step.sources)
      .Set("reason", step.reason)
      .Set("declined", step.declined)
      .Set("override_unmet", step.override_unmet)
      .Set("block", step.block)
      .Set("inputs", step.inputs)
      .Set("outputs", step.outputs)
      .Set("output_types", step.output_types)
      .Set("flops", step.flops)
      .Set("bytes", step.bytes)
      .Set("op_role", static_cast<int>(step.role))
      .Set("forward_op", step.forward_op);
}

std::vector<JsonObject> StepsJson(const std::vector<StepInfo>& steps) {
  std::vector<JsonObject> objects(steps.size());
  std::ranges::transform(steps, objects.begin(), StepJson);
  return objects;
}

JsonObject ProfileJson(const Profile& profile) {
  std::vector<JsonObject> ops;
  for (const OpTiming& op : profile.ops) {
    ops.push_back(StepJson(op.step)
                      .Set("label", op.label)
                      .Set("phase", op.phase)
                      .Set("calls", op.calls)
                      .Set("avg_ms", op.avg_ms)
                      .Set("min_ms", op.min_ms)
                      .Set("max_ms", op.max_ms));
  }
  std::vector<JsonObject> types;
  for (const Row& row : RowsByType(profile)) {
    types.push_back(JsonObject()
                        .Set("type", row.name)
                        .Set("steps", row.steps)
                        .Set("avg_ms", row.avg_ms)
                        .Set("min_ms", row.min_ms)
                        .Set("max_ms", row.max_ms));
  }
  std::vector<JsonObject> phases;
  phases.reserve(profile.phases.size());
  for (const PhaseTiming& phase : profile.phases) {
    phases.push_back(JsonObject().Set("name", phase.name).Set("avg_ms", phase.avg_ms));
  }
  return JsonObject()
      .Set("runs", profile.runs)
      .Set("run_ms", profile.run_ms)
      .Set("ops", std::move(ops))
      .Set("op_types", std::move(types))
      .Set("phases", std::move(phases));
}

}  // namespace weir
