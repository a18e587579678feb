#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "framework/formats/npy.h"
#include "platform/runtime/convert.h"
#include "platform/strings.h"
#include "tools/cli/commands.h"
#include "tools/cli/job.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_options.h"

namespace weir::cli {
namespace {

constexpr size_t kValuesShown = 8;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The first three leave NaNs out, and are NaN if nothing remains.
struct Summary {
  double min = kNan;
  double max = kNan;
  double mean = kNan;
  int64_t nan_count = 0;
  std::string first_values;
};

template <typename T>
std::string FormatElement(T value) {
  if constexpr (std::is_integral_v<T>) {
    return fmt::format("{}", value);
  } else {
    return fmt::format("{:.6g}", ConvertElement<double>(value));
  }
}

template <typename T>
Summary Summarize(std::span<const T> values) {
  Summary summary;
  // Wide enough that a sum of doubles does not overflow.
  long double sum = 0;
  for (const T element : values) {
    const auto value = ConvertElement<double>(element);
    if (std::isnan(value)) {
      ++summary.nan_count;
      continue;
    }
    summary.min = std::fmin(summary.min, value);
    summary.max = std::fmax(summary.max, value);
    sum += value;
  }
  const int64_t numbers = std::ssize(values) - summary.nan_count;
  if (numbers > 0) summary.mean = static_cast<double>(sum / numbers);
  for (const T element : values.first(std::min(values.size(), kValuesShown))) {
    summary.first_values += (summary.first_values.empty() ? "" : ", ") + FormatElement(element);
  }
  if (values.size() > kValuesShown) summary.first_values += ", ...";
  return summary;
}

std::string SummaryText(const Tensor& tensor, const Summary& summary) {
  if (tensor.size() == 0) return "  no elements\n";
  const int digits = IsFloat(tensor.dtype()) ? 6 : 15;
  return fmt::format("  min {:.{}g}, max {:.{}g}, mean {:.6g}, NaNs {}\n  [{}]\n", summary.min,
                     digits, summary.max, digits, summary.mean, summary.nan_count,
                     summary.first_values);
}

std::string OutputPath(const std::filesystem::path& folder, size_t index) {
  return (folder / fmt::format("output_{}.npy", index)).string();
}

void RunModel(const Options& options) {
  const bool saves = !options.output_dir.empty();
  // Before the reports' paths are checked, since they may lie in this folder.
  if (saves) {
    MakeFolder(options.output_dir, "--output-dir");
    CheckWritable(OutputPath(options.output_dir, 0));
  }
  const Job job(options);
  for (size_t i = 1; saves && i < job.fetch_names().size(); ++i) {
    CheckWritable(OutputPath(options.output_dir, i));
  }
  const std::vector<Tensor> outputs = job.Run();
  job.CheckOverrides();

  std::string text;
  std::vector<JsonObject> reports;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    const std::string& name = job.fetch_names()[i];
    const Summary summary =
        VisitDType(output.dtype(), [&]<typename T>() { return Summarize(output.values<T>()); });
    text += fmt::format("output {}: {} {}\n{}", i, Quoted(name), ToString(output),
                        SummaryText(output, summary));
    reports.push_back(TensorJson(name, output)
                          .Set("min", summary.min)
                          .Set("max", summary.max)
                          .Set("mean", summary.mean)
                          .Set("nan_count", summary.nan_count));
    if (!saves) continue;
    const std::string path = OutputPath(options.output_dir, i);
    WriteNpy(path, output);
    text += fmt::format("  written to {}{}\n", Printable(path),
                        output.dtype() == DType::kBF16 ? " as f32, since NumPy has no bf16" : "");
    reports.back().Set("file", path);
  }
  if (job.executor().profiling()) text += "\n" + job.executor().profile().Table();
  Publish(options, text, job.Describe(JsonObject().Set("outputs", reports)));
}

void DeclareRunOptions(Arguments& arguments, Options& options) {
  DeclareJobOptions(arguments, options);
  arguments.AddPath("--output-dir", options.output_dir,
                    "Write output_0.npy, output_1.npy, ... here", "DIR");
}

}  // namespace

Command RunCommand() {
  return {.name = "run",
          .summary = "Run a model once and summarise its outputs",
          .examples = {"weir run resnet.onnx --input x=image.npy --output-dir out",
                       "weir run bert.onnx --input tokens.npz --fetch pooled"},
          .declare = DeclareRunOptions,
          .run = RunModel};
}

}  // namespace weir::cli
