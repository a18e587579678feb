#include "executor/profiler/timing_tables.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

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

std::string Fixed(double value, int decimals) {
  // Room for the digits of the largest double.
  std::array<char, 320> text{};
  char* const first = text.data();
  return {first,
          std::to_chars(first, first + text.size(), value, std::chars_format::fixed, decimals).ptr};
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
      cells.push_back(Fixed(ms, decimals));
    }
    cells.push_back(Fixed(total.avg_ms > 0 ? 100 * row.avg_ms / total.avg_ms : 0, 2));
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
    table.AddRow(
        {name, Fixed(ms, decimals), Fixed(profile.run_ms > 0 ? 100 * ms / profile.run_ms : 0, 2)});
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

std::string StepLabel(size_t position, size_t count, const std::string& name) {
  const size_t digits = std::max<size_t>(std::to_string(count).size(), 3);
  const std::string number = std::to_string(position);
  return "op_name_" + std::string(digits - number.size(), '0') + number + "_" + name;
}

int DecimalsFor(const Profile& profile) {
  double shortest_ms = 1;
  for (const OpTiming& op : profile.ops) {
    for (const double ms : {op.avg_ms, op.min_ms}) {
      if (ms > 0) shortest_ms = std::min(shortest_ms, ms);
    }
  }
  return std::clamp(1 - static_cast<int>(std::floor(std::log10(shortest_ms))), 3, 6);
}

std::string TimingTables(const Profile& profile, ProfileOrder order) {
  const int decimals = DecimalsFor(profile);
  TimeRow total;
  for (const OpTiming& op : profile.ops) total.Add(op);

  std::vector<TextTable::Column> columns = {{"Operator"}, {"Type"}, {"Library"}};
  if (!profile.phases.empty()) columns.insert(columns.end(), {{"Phase"}, {"Gradient of"}});
  total.cells = {"TOTAL"};
  total.cells.resize(columns.size());
  const std::string by_step = TimeTable(columns, RowsByStep(profile), total, order, decimals);
  total.cells = {"TOTAL", std::to_string(total.steps)};
  const std::string by_type =
      TimeTable({{"Op type"}, {"Steps", kRight}}, RowsByType(profile), total, order, decimals);
  return std::string(kReportTitle) + by_step +
         "\nWall time of a run: " + Fixed(profile.run_ms, decimals) + " ms, the mean of " +
         std::to_string(profile.runs) + (profile.runs == 1 ? " run.\n\n" : " runs.\n\n") + by_type +
         PhaseTable(profile, decimals);
}

}  // namespace weir
