#include "executor/profiler/report_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "executor/profiler/report.h"
#include "platform/counted.h"
#include "platform/strings.h"
#include "platform/text_table.h"

namespace weir {
namespace {

constexpr auto kRight = TextTable::Align::kRight;
// The JSON has all of them.
constexpr size_t kMostListed = 10;

std::string Fixed(double value, int decimals) { return fmt::format("{:.{}f}", value, decimals); }

std::string Percent(double part, double whole) {
  return Fixed(whole > 0 ? 100 * part / whole : 0, 2);
}

std::string Mebibytes(int64_t bytes) { return Fixed(static_cast<double>(bytes) / (1 << 20), 2); }

std::string OverheadSection(const Profile& profile, int decimals) {
  if (profile.overheads.empty()) return "";
  const auto ms = [&](double value) { return Fixed(value, decimals); };
  TextTable table({{"Part of a run"}, {"Avg (ms)", kRight}, {"% Run", kRight}});
  const auto add = [&](const std::string& name, double avg_ms) {
    table.AddRow({name, ms(avg_ms), Percent(avg_ms, profile.run_ms)});
  };
  double steps_ms = 0;
  for (const OpTiming& op : profile.ops) steps_ms += op.avg_ms;
  add("steps", steps_ms);
  for (const OverheadTiming& overhead : profile.overheads) add(overhead.name, overhead.avg_ms);

  const PreparationCost& before = profile.preparation;
  std::string text = fmt::format(
      "\n{}\nPercentiles of a run: p50 {} ms, p90 {} ms, p99 {} ms. Profiling adds about {} ms.\n",
      table.Text(), ms(profile.p50_ms), ms(profile.p90_ms), ms(profile.p99_ms),
      ms(profile.profiler_ms));
  if (profile.load_ms) text += fmt::format("Loading: {:.3f} ms. ", *profile.load_ms);
  return text + fmt::format("Plans: {}, in {:.3f} ms. Binds: {}, in {:.3f} ms. Rebinds: {}.\n",
                            before.plans, before.plan_ms, before.binds, before.bind_ms,
                            before.rebinds);
}

std::string LimitsSection(const Profile& profile, int decimals) {
  const MachineLimits limits = profile.Limits();
  if (limits.gflops <= 0 || profile.ops.empty()) return "";
  std::vector<const OpTiming*> slowest;
  slowest.reserve(profile.ops.size());
  for (const OpTiming& op : profile.ops) slowest.push_back(&op);
  std::ranges::stable_sort(slowest, std::greater(), &OpTiming::avg_ms);
  TextTable table({{"Slowest steps"},
                   {"p50 (ms)", kRight},
                   {"p99 (ms)", kRight},
                   {"GFLOP/s", kRight},
                   {"GB/s", kRight},
                   {"Bound"},
                   {"% Limit", kRight}});
  for (const OpTiming* op : slowest | std::views::take(kMostListed)) {
    table.AddRow({op->step.name, Fixed(op->p50_ms, decimals), Fixed(op->p99_ms, decimals),
                  Fixed(BillionsPerSecond(op->avg_flops, op->avg_ms), 1),
                  Fixed(BillionsPerSecond(op->avg_bytes, op->avg_ms), 1),
                  std::string(limits.BoundOf(*op)), Fixed(100 * limits.ShareOf(*op), 0)});
  }
  return fmt::format("\n{}\nLimits on {}: {:.1f} GFLOP/s ({}), {:.1f} GB/s.\n", table.Text(),
                     Counted(profile.threads, "thread"), limits.gflops,
                     Printable(limits.instruction_set), limits.gbytes_per_s);
}

std::string UserSection(const Profile& profile, int decimals) {
  if (profile.user_timings.empty()) return "";
  TextTable table({{"Your events"}, {"Calls", kRight}, {"Total (ms)", kRight}});
  for (const auto& [name, calls, total_ms] : profile.user_timings) {
    table.AddRow({name, std::to_string(calls), Fixed(total_ms, decimals)});
  }
  return "\n" + table.Text();
}

std::string CategoryTable(const MemoryProfile& memory) {
  decltype(MemoryMoment::bytes) totals{};
  for (const TensorVersion& tensor : memory.live_at_peak) {
    totals.at(static_cast<size_t>(tensor.category)) += tensor.bytes;
  }
  TextTable table({{"Category"}, {"Bytes", kRight}, {"MiB", kRight}, {"% Peak", kRight}});
  for (size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] == 0) continue;
    table.AddRow({std::string(kMemoryCategoryNames[i]), std::to_string(totals[i]),
                  Mebibytes(totals[i]),
                  Percent(static_cast<double>(totals[i]), static_cast<double>(memory.peak_bytes))});
  }
  return table.Text();
}

std::string LargestTable(const MemoryProfile& memory) {
  TextTable table({{"Largest at the peak"},
                   {"Category"},
                   {"Bytes", kRight},
                   {"Tensor", kRight},
                   {"Version", kRight},
                   {"Allocation", kRight}});
  for (const TensorVersion& tensor : memory.live_at_peak | std::views::take(kMostListed)) {
    table.AddRow({tensor.name, std::string(NameOf(tensor.category)), std::to_string(tensor.bytes),
                  std::to_string(static_cast<int64_t>(tensor.tensor_id)),
                  std::to_string(tensor.version),
                  std::to_string(static_cast<int64_t>(tensor.allocation_id))});
  }
  if (memory.live_at_peak.size() > kMostListed) {
    table.AddNote(fmt::format("and {} more", memory.live_at_peak.size() - kMostListed));
  }
  return table.Text();
}

std::string MemorySection(const Profile& profile) {
  if (!profile.memory) return "";
  const MemoryProfile& memory = *profile.memory;
  const std::string when = memory.peak_op < 0
                               ? "outside the steps"
                               : "in " + Quoted(profile.ops.at(memory.peak_op).step.name);
  std::string text = fmt::format(
      "\nPeak memory: {} bytes ({} MiB), {}. The allocator counted {} in the process.\n",
      memory.peak_bytes, Mebibytes(memory.peak_bytes), when, memory.allocator_peak_bytes);
  if (memory.dropped_moments > 0) {
    text +=
        fmt::format("The peak covers the whole run, but its timeline lacks the last {} moments.\n",
                    memory.dropped_moments);
  }
  return fmt::format("{}\n{}\n{}", text, CategoryTable(memory), LargestTable(memory));
}

std::string FindingsSection(const Profile& profile, int decimals) {
  if (profile.findings.empty()) return "";
  std::string text = "\nFindings\n";
  int number = 0;
  for (const Finding& finding : profile.findings) {
    text += fmt::format("\n{}. {}\n   Cost: {} ms, {}% of a run.\n   Remedy: {}\n", ++number,
                        Printable(finding.text), Fixed(finding.cost_ms, decimals),
                        Percent(finding.cost_ms, profile.run_ms), Printable(finding.remedy));
  }
  return text;
}

}  // namespace

std::string FurtherSections(const Profile& profile, int decimals) {
  return OverheadSection(profile, decimals) + LimitsSection(profile, decimals) +
         UserSection(profile, decimals) + MemorySection(profile) +
         FindingsSection(profile, decimals);
}

}  // namespace weir
