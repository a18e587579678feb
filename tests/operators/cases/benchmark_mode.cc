#include <benchmark/benchmark.h>

#include "tests/operators/cases/case_program.h"
#include "tests/operators/cases/modes.h"
#include "tests/operators/cases/table.h"
#include "weir/error.h"

namespace weir::cases {
namespace {

// Times whole warm runs, with the reorders and casts that the kernel needs. The label lists them.
void Time(const OpCase& op_case, const Settings& settings, benchmark::State& state) {
  const CaseProgram program =
      BuildProgram(ParseCall(op_case.call), op_case.output_count(), Operands::kWeights);
  const PreparedProgram prepared =
      program.Prepare(Executor(settings.place, {.threads = settings.threads}));
  std::string kernels;
  double flops = 0;
  int64_t bytes = 0;
  for (const StepInfo& step : prepared.Explain(program.feeds)) {
    kernels += (kernels.empty() ? "" : " ") + step.library + ":" + step.kernel;
    flops += static_cast<double>(step.flops);
    bytes += step.bytes;
  }
  std::vector<Tensor> outputs = prepared.Run(program.feeds);
  while (state.KeepRunning()) prepared.Run(program.feeds, outputs);
  state.SetLabel(kernels);
  state.SetBytesProcessed(bytes * static_cast<int64_t>(state.iterations()));
  state.counters["FLOP"] = {flops, benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace

bool RunBenchmarks(const Settings& settings) {
  bool failed = false;
  for (const OpCase& op_case : AllCases()) {
    if (!op_case.error.empty()) continue;
    const auto time = [&](benchmark::State& state) {
      try {
        Time(op_case, settings, state);
      } catch (const Error& error) {
        failed = true;
        state.SkipWithError(error.what());
      }
    };
    // NOLINTNEXTLINE(readability-redundant-string-cstr): Google Benchmark 1.7 takes no string.
    benchmark::RegisterBenchmark(op_case.name.c_str(), time)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  const size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched > 0 && !failed;
}

}  // namespace weir::cases
