// A profile as JSON. docs/profile-format.md lists the keys.

#include <algorithm>
#include <utility>

#include "executor/profiler/report.h"

namespace weir {
namespace {

template <typename T, typename Convert>
std::vector<JsonObject> ListOf(const std::vector<T>& items, const Convert& convert) {
  std::vector<JsonObject> objects(items.size());
  std::ranges::transform(items, objects.begin(), convert);
  return objects;
}

JsonObject OpJson(const OpTiming& op, const MachineLimits& limits) {
  return StepJson(op.step)
      .Set("label", op.label)
      .Set("phase", op.phase)
      .Set("calls", op.calls)
      .Set("avg_ms", op.avg_ms)
      .Set("min_ms", op.min_ms)
      .Set("max_ms", op.max_ms)
      .Set("p50_ms", op.p50_ms)
      .Set("p90_ms", op.p90_ms)
      .Set("p99_ms", op.p99_ms)
      .Set("avg_flops", op.avg_flops)
      .Set("avg_bytes", op.avg_bytes)
      .Set("gflops", BillionsPerSecond(op.avg_flops, op.avg_ms))
      .Set("gbytes_per_s", BillionsPerSecond(op.avg_bytes, op.avg_ms))
      .Set("bound", std::string(limits.BoundOf(op)))
      .Set("limit_share", limits.ShareOf(op));
}

JsonObject TypeJson(const TimeRow& row) {
  return JsonObject()
      .Set("type", row.name)
      .Set("steps", row.steps)
      .Set("avg_ms", row.avg_ms)
      .Set("min_ms", row.min_ms)
      .Set("max_ms", row.max_ms);
}

JsonObject PreparationJson(const PreparationCost& preparation) {
  return JsonObject()
      .Set("plans", preparation.plans)
      .Set("plan_ms", preparation.plan_ms)
      .Set("binds", preparation.binds)
      .Set("rebinds", preparation.rebinds)
      .Set("bind_ms", preparation.bind_ms)
      .Set("unprepared_runs", preparation.unprepared_runs);
}

JsonObject LimitsJson(const MachineLimits& limits) {
  return JsonObject()
      .Set("gflops", limits.gflops)
      .Set("gbytes_per_s", limits.gbytes_per_s)
      .Set("instruction_set", limits.instruction_set);
}

JsonObject UserJson(const UserTiming& timing) {
  return JsonObject()
      .Set("name", timing.name)
      .Set("calls", timing.calls)
      .Set("total_ms", timing.total_ms);
}

JsonObject FindingJson(const Finding& finding, const Profile& profile) {
  std::vector<std::string> ops;
  ops.reserve(finding.ops.size());
  for (const int op : finding.ops) ops.push_back(profile.ops.at(op).step.name);
  return JsonObject()
      .Set("kind", finding.kind)
      .Set("text", finding.text)
      .Set("cost_ms", finding.cost_ms)
      .Set("remedy", finding.remedy)
      .Set("ops", std::move(ops));
}

JsonObject VersionJson(const TensorVersion& tensor) {
  return JsonObject()
      .Set("name", tensor.name)
      .Set("bytes", tensor.bytes)
      .Set("tensor_id", static_cast<int64_t>(tensor.tensor_id))
      .Set("allocation_id", static_cast<int64_t>(tensor.allocation_id))
      .Set("version", tensor.version)
      .Set("category", std::string(NameOf(tensor.category)))
      .Set("first", tensor.first)
      .Set("last", tensor.last)
      .Set("producer", tensor.producer)
      .Set("readers", tensor.readers)
      .Set("aliases", tensor.aliases);
}

JsonObject MomentJson(const MemoryMoment& moment) {
  return JsonObject()
      .Set("op", moment.op)
      .Set("start_ns", moment.start_ns)
      .Set("duration_ns", moment.duration_ns)
      .Set("bytes", std::vector<int64_t>(moment.bytes.begin(), moment.bytes.end()));
}

JsonObject MemoryJson(const MemoryProfile& memory) {
  JsonObject json;
  json.Set("peak_bytes", memory.peak_bytes)
      .Set("allocator_peak_bytes", memory.allocator_peak_bytes)
      .Set("peak_moment", memory.peak_moment)
      .Set("peak_op", memory.peak_op)
      .Set("live_at_peak", ListOf(memory.live_at_peak, VersionJson))
      .Set("categories",
           std::vector<std::string>(kMemoryCategoryNames.begin(), kMemoryCategoryNames.end()))
      .Set("timeline", ListOf(memory.timeline, MomentJson))
      .Set("dropped_moments", memory.dropped_moments)
      .Set("tensors", ListOf(memory.tensors, VersionJson));
  return json;
}

}  // namespace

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
      .Set("forward_op", step.forward_op)
      .Set("near_misses", step.near_misses);
}

std::vector<JsonObject> StepsJson(const std::vector<StepInfo>& steps) {
  return ListOf(steps, StepJson);
}

JsonObject ProfileJson(const Profile& profile) {
  const MachineLimits limits = profile.Limits();
  double flops = 0;
  double bytes = 0;
  for (const OpTiming& op : profile.ops) {
    flops += op.avg_flops;
    bytes += op.avg_bytes;
  }
  const auto op_json = [&](const OpTiming& op) { return OpJson(op, limits); };
  const auto finding_json = [&](const Finding& finding) { return FindingJson(finding, profile); };
  const auto part_json = [](const auto& part) {
    return JsonObject().Set("name", part.name).Set("avg_ms", part.avg_ms);
  };
  JsonObject json;
  json.Set("runs", profile.runs)
      .Set("run_ms", profile.run_ms)
      .Set("p50_ms", profile.p50_ms)
      .Set("p90_ms", profile.p90_ms)
      .Set("p99_ms", profile.p99_ms)
      .Set("flops", flops)
      .Set("bytes", bytes)
      .Set("threads", profile.threads)
      .Set("ops", ListOf(profile.ops, op_json))
      .Set("op_types", ListOf(RowsByType(profile), TypeJson))
      .Set("phases", ListOf(profile.phases, part_json))
      .Set("overheads", ListOf(profile.overheads, part_json))
      .Set("profiler_ms", profile.profiler_ms)
      .SetObject("preparation", PreparationJson(profile.preparation))
      .SetObject("limits", LimitsJson(limits))
      .Set("user_timings", ListOf(profile.user_timings, UserJson))
      .Set("dropped_events", profile.dropped_events)
      .Set("findings", ListOf(profile.findings, finding_json));
  if (profile.load_ms) json.Set("load_ms", *profile.load_ms);
  if (profile.memory) json.SetObject("memory", MemoryJson(*profile.memory));
  return json;
}

std::string Profile::Json() const { return ProfileJson(*this).Text(); }

}  // namespace weir
