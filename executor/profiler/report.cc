#include "executor/profiler/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "executor/profiler/report_sections.h"
#include "platform/text_table.h"

namespace weir {
namespace {

constexpr auto kRight = TextTable::Align::kRight;

std::vector<TimeRow> RowsByStep(const Profile& profile) {
  std::vector<TimeRow> rows;
  for (const OpTiming& op : profile.ops) {
    rows.push_back({op.step.name, {op.label, op.step.type, op.step.library}});
    if (!profile.phases.empty()) {
      rows.back().cells.insert(rows.back().cells.end(), {op.phase, op.step.forward_op});
    }
    rows.back().Add(op);
  }
  return rows;
}

void Sort(std::vector<TimeRow>& rows, ProfileOrder order) {
  if (order == ProfileOrder::kExecution) return;
  if (order == ProfileOrder::kName) {
    std::ranges::stable_sort(rows, {}, &TimeRow::name);
    return;
  }
  double TimeRow::* time = &TimeRow::avg_ms;
  if (order == ProfileOrder::kMin) time = &TimeRow::min_ms;
  if (order == ProfileOrder::kMax) time = &TimeRow::max_ms;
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

std::string TimeTable(std::vector<TextTable::Column> columns, std::vector<TimeRow> rows,
                      const TimeRow& total, ProfileOrder order, int decimals) {
  for (const char* title : {"Avg (ms)", "Min (ms)", "Max (ms)", "% Total"}) {
    columns.push_back({title, kRight});
  }
  TextTable table(columns);
  const auto add = [&](const TimeRow& row) {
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

std::vector<TimeRow> RowsByType(const Profile& profile) {
  std::vector<TimeRow> rows;
  std::map<std::string, size_t> positions;
  for (const OpTiming& op : profile.ops) {
    const auto [entry, is_new] = positions.try_emplace(op.step.type, rows.size());
    if (is_new) rows.push_back({op.step.type});
    rows[entry->second].Add(op);
  }
  for (TimeRow& row : rows) row.cells = {row.name, std::to_string(row.steps)};
  return rows;
}

std::string Profile::Table(ProfileOrder order) const {
  const std::string title = "Operator Timing Report\n\n";
  if (runs == 0) {
    return title +
           "No run was profiled. Set ExecutorOptions::enable_profile or FLAGS_enable_profile=1 "
           "before constructing the Executor, then run the program.\n";
  }
  const int decimals = DecimalsFor(*this);
  TimeRow total;
  for (const OpTiming& op : ops) total.Add(op);

  std::vector<TextTable::Column> columns = {{"Operator"}, {"Type"}, {"Library"}};
  if (!phases.empty()) columns.insert(columns.end(), {{"Phase"}, {"Gradient of"}});
  total.cells = {"TOTAL"};
  total.cells.resize(columns.size());
  const std::string by_step = TimeTable(columns, RowsByStep(*this), total, order, decimals);
  total.cells = {"TOTAL", std::to_string(total.steps)};
  const std::string by_type =
      TimeTable({{"Op type"}, {"Steps", kRight}}, RowsByType(*this), total, order, decimals);
  return fmt::format("{}{}\nWall time of a run: {:.{}f} ms, the mean of {} run{}.\n\n{}{}{}", title,
                     by_step, run_ms, decimals, runs, runs == 1 ? "" : "s", by_type,
                     PhaseTable(*this, decimals), FurtherSections(*this, decimals));
}

}  // namespace weir
