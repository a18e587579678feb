#include <fmt/ranges.h>

#include "executor/profiler/report.h"
#include "platform/atomic_file.h"
#include "platform/text_table.h"
#include "tools/cli/commands.h"
#include "tools/cli/dot.h"
#include "tools/cli/job.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_options.h"

namespace weir::cli {
namespace {

constexpr size_t kLineWidth = 100;

// One bar for each block around this one.
std::string NestingMark(const Program& program, int block) {
  std::string mark;
  for (; block > 0; block = program.block(block).parent) mark += "| ";
  return mark;
}

// Writes a labelled list under a step, breaking lines only between items.
void AddDetail(TextTable& table, const std::string& indent, std::string_view label,
               const std::vector<std::string>& items) {
  if (items.empty()) return;
  std::string line = fmt::format("{}{:<10}{}", indent, label, items[0]);
  for (size_t i = 1; i < items.size(); ++i) {
    if (line.size() + items[i].size() + 2 < kLineWidth) {
      line += ", " + items[i];
    } else {
      table.AddNote(line + ",");
      line = fmt::format("{}{:<10}{}", indent, "", items[i]);
    }
  }
  table.AddNote(line);
}

// Names can be very long, so they have lines of their own and leave the columns narrow.
std::string PlanText(const Program& program, const std::vector<StepInfo>& steps) {
  TextTable table(
      {{"Step", TextTable::Align::kRight}, {"Type"}, {"Library"}, {"Kernel"}, {"Output"}});
  int block = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepInfo& step = steps[i];
    const std::string mark = NestingMark(program, step.block);
    if (step.block != block && step.block != 0) {
      table.AddNote(fmt::format("      {}block {}:", mark, step.block));
    }
    block = step.block;
    table.AddRow({std::to_string(i), mark + step.type, step.library, step.kernel,
                  fmt::format("{}", fmt::join(step.output_types, ", "))});
    const std::string indent = "      " + mark + "  ";
    AddDetail(table, indent, "name", {step.name});
    if (step.sources != std::vector{step.name}) AddDetail(table, indent, "sources", step.sources);
    AddDetail(table, indent, "why",
              {step.reason + (step.override_unmet ? " (override not honoured)" : "")});
    for (const std::string& refusal : step.declined)
      AddDetail(table, indent, "declined", {refusal});
    for (const std::string& miss : step.near_misses) AddDetail(table, indent, "not fused", {miss});
  }
  return fmt::format("{}\n{}: {}\n", table.Text(), Counted(std::ssize(steps), "step"),
                     CountByLibrary(steps));
}

void ExplainPlan(const Options& options) {
  const Job job(options);
  const std::vector<StepInfo> steps = job.Explain();
  if (!options.dot.empty()) WriteFileAtomically(options.dot, PlanAsDot(job, steps));
  Publish(options, PlanText(job.program(), steps),
          job.Describe(JsonObject().Set("steps", StepsJson(steps))));
}

void DeclareExplainOptions(Arguments& arguments, Options& options) {
  DeclareJobOptions(arguments, options);
  arguments.AddPath("--dot", options.dot, "Write the plan as a Graphviz graph");
}

}  // namespace

Command ExplainCommand() {
  return {.name = "explain",
          .summary = "Show each step's kernel, and why",
          .examples = {"weir explain resnet.onnx --override type:Conv=onednn",
                       "weir explain resnet.onnx --dot plan.dot"},
          .declare = DeclareExplainOptions,
          .run = ExplainPlan};
}

}  // namespace weir::cli
